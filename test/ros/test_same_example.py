"""The library, the command line, the viewer and the node store the same example for the same click."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from warehouse_helpers import aisle, best_seen

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.cli.main import main
from fs_pcseg_ros.geometry.region import Region
from fs_pcseg_ros.io.files import CloudFile
from fs_pcseg_ros.io.frames import Frame
from fs_pcseg_ros.ros.demo.camera import FRAME, camera_message
from fs_pcseg_ros.support.store import Store
from fs_pcseg_ros.viewer.session import Session


def stored(folder):
    """Return what a model learns from: each example's record, points and selection."""
    with closing(Store(folder)) as store:
        return [(replace(info, source=""), store.read(info)) for info in store.supports()]


def test_the_same_clicks_store_the_same_examples(configured, tmp_path):
    """A person in a hall needs a finer voxel size than the scene's, which must not carry over to the floor."""
    scene = aisle(0)
    cloud = Cloud(scene.cloud.xyz.astype(np.float32))
    clicks = {}
    for name, mask in (("person", best_seen(scene, "person")), ("floor", scene.mask("floor"))):
        points = cloud.xyz[mask & cloud.valid]
        clicks[name] = points[np.linalg.norm(points - np.median(points, 0), axis=1).argmin()]

    with closing(Segmenter(device="cpu", store=tmp_path / "library")) as segmenter:
        for name, click in clicks.items():
            segmenter.teach(name, cloud, clicks=[click])

    np.savez(tmp_path / "hall.npz", xyz=cloud.xyz)
    for name, click in clicks.items():
        options = ["--click", *(f"{value:.9f}" for value in click), "--store", str(tmp_path / "command")]
        assert main(["teach", name, str(tmp_path / "hall.npz"), *options, "--device", "cpu"]) == 0

    with closing(Segmenter(device="cpu", store=tmp_path / "viewer")) as segmenter:
        session = Session(segmenter, iter([Frame(Path("hall"), CloudFile(cloud, {}))]), Region())
        picture = session.next_cloud()
        for name, click in clicks.items():
            row = np.linalg.norm(picture.xyz + picture.view.target - click, axis=1).argmin()
            session.teach(name, row, negative=False, specific=False)

    robot = configured(store=str(tmp_path / "node"), device="cpu")
    robot.label(camera_message(cloud))
    for count, (name, click) in enumerate(clicks.items(), 1):
        assert robot.set(teach_class=name).successful
        robot.click(click, FRAME)
        robot.wait_for(lambda count=count: len(robot.supports()) == count)

    expected = stored(tmp_path / "library")
    (person, _), (floor, _) = expected
    assert person.voxel_size < floor.voxel_size
    for interface in ("command", "viewer", "node"):
        for (info, example), (wanted_info, wanted) in zip(stored(tmp_path / interface), expected, strict=True):
            assert info == wanted_info, interface
            assert np.array_equal(example.mask, wanted.mask), interface
            assert np.array_equal(example.cloud.xyz, wanted.cloud.xyz, equal_nan=True), interface
