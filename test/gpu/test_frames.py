"""The CUDA path's labels and costs, on the stand-in GPU. It fails any test that does what a GPU would refuse."""

import numpy as np
import pytest
import torch
from helpers import colourless, iou
from stand_ins.gpu import stand_in_gpu

from fs_pcseg_ros import Cloud, Segmenter, find_objects
from fs_pcseg_ros.geometry import columns, voxels
from fs_pcseg_ros.geometry.chunks import capacities
from fs_pcseg_ros.scenes.generate import generate
from fs_pcseg_ros.scenes.showroom import circle, showroom
from fs_pcseg_ros.stream import Stream

CLASSES = ("chair", "table", "person")


def taught(device, lesson, classes=CLASSES, coloured=True, **options):
    segmenter = Segmenter(device=device, **options)
    encoded = segmenter.encode(lesson.cloud if coloured else colourless(lesson))
    for name in classes:
        segmenter.teach(name, encoded, mask=lesson.mask(name))
    return segmenter


def test_a_key_frame_its_objects_and_a_click_keep_to_their_budgets(monkeypatch):
    lesson = circle(showroom(0), 0.25, width=160)
    scene = circle(showroom(1), 0.5, width=640)
    moved = Cloud(
        scene.cloud.xyz[:, ::-1] * np.float32([-1, 1, 1]), scene.cloud.rgb[:, ::-1]
    )  # It is mirrored, and has no pose.
    monkeypatch.setenv("FS_PCSEG_DISABLE", "int8 half")
    expected = taught("cpu", lesson).segment(moved)
    with stand_in_gpu() as gpu:
        segmenter = taught("cuda:1", lesson)
        for _ in range(2):  # A graph is captured when its shapes come a second time.
            segmenter.segment(Cloud(scene.cloud.xyz, scene.cloud.rgb))
        assert not gpu.cost.narrow_rows

        stream = Stream(segmenter, "camera")
        for _ in ("a new view", "a still one"):
            with gpu.counting() as frame:
                result, encoded = stream.segment(moved)
            assert frame.syncs.total() <= 3, frame.syncs
            assert frame.operators.total() <= 150, frame.operators
            assert iou(result.labels > 0, expected.labels > 0) > 0.97

        with gpu.counting() as objects:
            assert len(find_objects(encoded, result)) == len(expected.scores) > 0
        assert objects.syncs.total() == objects.operators.total() == 0

        for name in ("chair", "floor"):
            click = moved.xyz[scene.mask(name)[:, ::-1]][[1000]]
            with gpu.counting() as clicking:
                assert segmenter.select(encoded, click).sum() > 1000
            assert clicking.syncs.total() <= 2, clicking.syncs
            assert clicking.operators.total() <= 30, clicking.operators


def test_every_kind_of_cloud_gets_the_labels_that_the_cpu_gives(monkeypatch):
    lesson = circle(showroom(0), 0.25, width=160)
    xyz, rgb = lesson.cloud.xyz.reshape(-1, 3), lesson.cloud.rgb.reshape(-1, 3)
    in_map = xyz @ lesson.cloud.pose[:3, :3].T + 100
    clouds = {
        "unorganised": Cloud(xyz, rgb),
        "scan": Cloud(in_map, rgb),
        "few points": Cloud(xyz[::9], pose=lesson.cloud.pose),
        "empty": Cloud(np.full((5, 3), np.nan)),
    }

    def use(device):
        segmenter = taught(device, lesson, ["chair"], voxel_size=0.08)
        segmenter.teach("table", Cloud(in_map[lesson.mask("table").ravel()]))
        segmenter.teach("chair", clouds["few points"], mask=lesson.mask("sofa").ravel()[::9], negative=True)
        labels = {kind: segmenter.segment(cloud).labels for kind, cloud in clouds.items()}
        with monkeypatch.context() as patch:
            patch.setattr(
                "fs_pcseg_ros.geometry.tiles.MOST_VOXELS", len(segmenter.encode(Cloud(in_map)).at().voxels) - 1
            )
            assert segmenter.encode(Cloud(in_map)).is_tiled()
            return labels | {"tiled": segmenter.segment(Cloud(in_map)).labels}

    monkeypatch.setenv("FS_PCSEG_DISABLE", "int8 half")
    expected = use("cpu")
    with stand_in_gpu():
        found = use("cuda")
    for kind, labels in expected.items():
        assert labels.any() or kind == "empty", kind
        # Each tile is aligned anew from few points, so rounding alone moves its grid.
        assert (found[kind] == labels).mean() > (0.97 if kind == "tiled" else 0.99), kind


def test_a_table_is_divided_into_the_same_objects_as_on_the_cpu(monkeypatch):
    scene = generate("tabletop", "camera", 3, width=160)
    sizes = np.bincount(scene.instance[scene.cloud.valid])
    thing = scene.instance == np.flatnonzero(sizes > 150)[-1]

    def use(device):
        segmenter = Segmenter(device=device, voxel_size=0.02)
        encoded = segmenter.encode(scene.cloud)
        segmenter.teach("thing", encoded, clicks=[np.median(scene.cloud.xyz[thing], 0)], specific=True)
        return segmenter.segment(encoded).instances > 0

    monkeypatch.setenv("FS_PCSEG_DISABLE", "int8 half")
    expected = use("cpu")
    with stand_in_gpu():
        assert iou(use("cuda"), expected) > 0.9


@pytest.mark.parametrize("model", ["protonet", "attmpti", "capsule", "scat"])
def test_the_papers_models_give_the_labels_that_the_cpu_gives(model, monkeypatch):
    rng = np.random.default_rng(0)
    floor, ball = rng.random((900, 3)) * (0.9, 0.9, 0), rng.normal(size=(500, 3))
    cloud = Cloud(np.vstack([floor, 0.2 * ball / np.linalg.norm(ball, axis=1)[:, None] + 0.45]), pose=np.eye(4))

    def use(device):
        segmenter = Segmenter(model, device, voxel_size=0.04)
        encoded = segmenter.encode(cloud)
        segmenter.teach("ball", encoded, mask=np.arange(1400) >= 900, exhaustive=True)
        return segmenter.segment(encoded).mask("ball")

    monkeypatch.setenv("FS_PCSEG_DISABLE", "half")
    expected = use("cpu")
    with stand_in_gpu():
        assert iou(use("cuda"), expected) > 0.95


@pytest.mark.parametrize("model", ["attmpti", "scat"])
def test_the_papers_batches_are_limited_by_their_bytes(model, gpu, monkeypatch):
    monkeypatch.setattr(columns, "_MOST_BYTES", 32 << 20)
    xyz = np.random.default_rng(0).random((900, 3)) * (2.9, 2.9, 0.5)
    segmenter = Segmenter(model, "cuda", voxel_size=0.04)
    encoded = segmenter.encode(Cloud(xyz, pose=np.eye(4)))
    for number in range(3):
        segmenter.teach(str(number), encoded, mask=xyz[:, 0].astype(int) == number, exhaustive=True)
    before = gpu.peak_bytes = gpu.live_bytes
    segmenter.segment(encoded)
    assert gpu.peak_bytes - before < 1.2 * columns._MOST_BYTES


def test_tf32_moves_no_point_to_another_voxel(gpu, lesson):
    segmenter, found = Segmenter(device="cuda"), []
    for gpu.tf32 in (False, True):
        encoded = segmenter.encode(Cloud(lesson.cloud.xyz), voxel_size=0.08)
        found.append((encoded.at().voxels.of_point.cpu(), encoded.features[0.08].parts[0].cpu()))
    assert all(map(torch.equal, *found))


def test_a_frame_with_more_voxels_than_there_is_room_for_loses_none(lesson, monkeypatch):
    monkeypatch.setattr(voxels, "_GRAPHED_VOXELS", 1000)
    expected = Segmenter(device="cpu").pipeline.prepare(lesson.cloud).at().voxels
    with stand_in_gpu():
        found = Segmenter(device="cuda").pipeline.prepare(lesson.cloud).at().voxels
        assert len(found) == pytest.approx(len(expected), abs=10)


@pytest.mark.parametrize(
    "sizes", [(11_575, 2_573, 618, 170, 41, 12), (39_683, 19_015, 7_898, 2_972, 1_036, 290)], ids=["camera", "lidar"]
)
def test_padding_less_than_doubles_the_rows(sizes):
    assert all(rows >= size for rows, size in zip(capacities(sizes), sizes, strict=True))
    assert sum(capacities(sizes)) < 2 * sum(sizes)
