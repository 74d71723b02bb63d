import numpy as np
import pytest
from helpers import iou
from warehouse_helpers import aisle, best_seen

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.region import Region
from fs_pcseg_ros.geometry.rigid import moved, rigid
from fs_pcseg_ros.geometry.scene import VOXEL_SIZES
from fs_pcseg_ros.pipeline.matchers import TaughtClass
from fs_pcseg_ros.scale import fitted_to
from fs_pcseg_ros.stream import Stream


def test_a_pallet_gets_finer_voxels_than_a_wall_and_leaves_the_wall_as_it_was(segmenter):
    lesson, query = aisle(0), aisle(1)
    encoded, pallet = segmenter.encode(lesson.cloud), best_seen(lesson, "pallet")
    assert segmenter.teach("wall", encoded, mask=lesson.mask("wall")).voxel_size == 0.16
    alone = segmenter.segment(query.cloud).mask("wall")
    assert segmenter.teach("pallet", encoded, mask=pallet).voxel_size == 0.04
    assert fitted_to(segmenter, encoded, pallet).voxel_size == 0.04
    result = segmenter.segment(query.cloud)
    assert iou(result.mask("pallet"), query.mask("pallet")) > 0.5 and iou(result.mask("wall"), query.mask("wall")) > 0.7
    assert iou(result.mask("wall"), alone) > 0.95
    assert np.array_equal(Stream(segmenter, "lidar").segment(query.cloud)[0].labels, result.labels)


@pytest.mark.parametrize(
    ("sizes", "coarsest", "by_scene"),
    [
        ((0.01, 0.02, 0.04), 0.01, [0.01, 0.01, 0.02, 0.04, 0.04]),
        ((0.01, 0.02, 0.04), 0.04, [0.01, 0.02, 0.04, 0.04, 0.04]),
        ((0.04, 0.08, 0.16), 0.16, [0.04, 0.04, 0.04, 0.08, 0.16]),
        ((0.16,), 0.16, [0.16] * 5),
    ],
    ids=["a thimble", "a carton", "a sofa", "a car"],
)
def test_a_class_is_looked_for_at_a_size_that_shows_it_and_that_the_scene_affords(sizes, coarsest, by_scene):
    assert [TaughtClass("it", sizes, coarsest).voxel_size_in(scene) for scene in VOXEL_SIZES] == by_scene


def test_a_click_tells_a_pallet_from_the_floor_of_a_large_scene(segmenter):
    scene = aisle(0)
    encoded, pallet = segmenter.encode(scene.cloud), best_seen(scene, "pallet")
    points = scene.cloud.xyz[pallet]
    assert iou(segmenter.select(encoded, [points[len(points) // 2]]), pallet) > 0.4
    floor = segmenter.select(encoded, [scene.cloud.xyz[-1][scene.mask("floor")[-1]][0]])
    assert iou(floor, scene.mask("floor")) > 0.4


@pytest.mark.parametrize("negative", [False, True])
def test_a_region_keeps_what_it_says(negative):
    xyz, to_box = np.random.default_rng(0).uniform(-4, 4, (20, 30, 3)), rigid((1, 0, 0), (1, 2, 3, 4))
    kept = Region(1, 3.5, (-2, -2, -2), (2, 3, 2), negative).apply(Cloud(xyz, viewpoint=(0, 1, 0)), to_box)
    ranges, boxed = np.linalg.norm(xyz - (0, 1, 0), axis=2), moved(to_box, xyz)
    inside = ((boxed >= -2) & (boxed <= (2, 3, 2))).all(2)
    assert (kept.valid == ((ranges >= 1) & (ranges <= 3.5) & (inside != negative))).all()
    assert (kept.xyz[kept.valid] == xyz[kept.valid]).all() and np.isfinite(xyz).all()


@pytest.mark.parametrize("values", [(2, 1), (-1, 0), (0, 0, (0, 0, 0), (1, 1, 0))])
def test_an_empty_region_is_refused(values):
    with pytest.raises(ValueError, match="must be"):
        Region(*values)
