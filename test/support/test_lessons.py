"""One lesson does not spoil another, and a frame never pays for a lesson."""

import numpy as np
import pytest
from helpers import colourless, iou
from staged_scenes import BLUE, GREEN, can, packet, table_with

from fs_pcseg_ros import Cloud, InputError
from fs_pcseg_ros.models import DefaultModel
from fs_pcseg_ros.models.default.regression import Regression
from fs_pcseg_ros.stream import Stream
from fs_pcseg_ros.support.store import Store


@pytest.fixture(scope="module")
def table():
    return table_with(can(-0.12, 0), packet(0.12, 0.05, BLUE))


def test_a_floor_and_a_can_are_each_found_as_if_taught_alone(segmenter, table, lesson):
    segmenter.teach("can", table.cloud, mask=table.mask("can"))
    alone = segmenter.segment(table.cloud).mask("can")
    segmenter.teach("floor", lesson.cloud, mask=lesson.mask("floor"))
    stream = Stream(segmenter, "camera")
    assert iou(stream.segment(lesson.cloud)[0].mask("floor"), lesson.mask("floor")) > 0.9
    assert iou(stream.segment(table.cloud)[0].mask("can"), alone) > 0.95


def test_a_thing_with_three_names_gets_one_of_them_and_the_reply_says_so(segmenter, table):
    encoded = segmenter.encode(table.cloud)
    replies = [segmenter.teach(name, encoded, mask=table.mask("can")) for name in ("tin", "Tin", "can")]
    assert replies[0].note == "" and replies[1].overlaps["tin"] > 0.9 and "'tin'" in replies[1].note
    assert iou(segmenter.segment(encoded).labels > 0, table.mask("can")) > 0.85


def test_a_further_example_keeps_what_the_first_one_found(segmenter, lesson, query):
    encoded = segmenter.encode(colourless(query))
    segmenter.teach("thing", colourless(lesson), mask=lesson.mask("chair"))
    before = segmenter.segment(encoded).mask("thing") & query.mask("chair")
    assert before.sum() > 0.5 * query.mask("chair").sum()
    # Its cloud has the chairs too, unmarked, which makes them negatives of the class.
    segmenter.teach("thing", colourless(lesson), mask=lesson.mask("person"))
    after = segmenter.segment(encoded).mask("thing")
    assert after[before].mean() > 0.9 and after[query.mask("person")].mean() > 0.3


def test_an_example_of_a_few_points_is_refused(segmenter, lesson):
    mask = np.zeros(lesson.cloud.shape, bool)
    mask[tuple(np.argwhere(lesson.mask("floor"))[:2].T)] = True
    with pytest.raises(InputError, match="too small"):
        segmenter.teach("speck", colourless(lesson), mask=mask)
    assert segmenter.list_supports() == []


def test_the_dark_half_of_a_frame_is_labelled_by_shape(segmenter, table):
    segmenter.teach("can", table.cloud, mask=table.mask("can"))
    scene = table_with(can(-0.12, 0), packet(0.12, 0.05, GREEN), seed=1)
    rgb = scene.cloud.rgb.copy()
    rgb[:, :160] = np.random.default_rng(0).integers(0, 4, rgb[:, :160].shape)
    assert (
        iou(segmenter.segment(Cloud(scene.cloud.xyz, rgb, pose=scene.cloud.pose)).mask("can"), scene.mask("can")) > 0.8
    )


def test_no_frame_reads_the_store_encodes_an_example_or_solves(segmenter, table, lesson, monkeypatch):
    segmenter.teach("can", table.cloud, mask=table.mask("can"))
    segmenter.teach("chair", colourless(lesson), mask=lesson.mask("chair"))
    for owner, method in ((Store, "_transaction"), (DefaultModel, "summarise"), (Regression, "_solve")):
        monkeypatch.setattr(owner, method, lambda *_, method=method: pytest.fail(f"a frame called {method}"))
    stream = Stream(segmenter, "camera")
    for cloud in (table.cloud, lesson.cloud, colourless(table), Cloud(lesson.cloud.xyz * 4)):
        assert stream.segment(cloud)[0].labels.shape == cloud.shape
