import numpy as np
import pytest
from helpers import iou
from warehouse_helpers import aisle, best_seen

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.region import Region
from fs_pcseg_ros.geometry.rigid import moved, rigid
from fs_pcseg_ros.scale import fitted_to, select_any_size
from fs_pcseg_ros.stream import Stream


def test_a_pallet_keeps_a_large_scenes_scale_fine_and_a_wall_does_not(segmenter):
    lesson, query = aisle(0), aisle(1)
    encoded = segmenter.encode(lesson.cloud)
    segmenter.add_support("wall", fitted_to(segmenter, encoded, lesson.mask("wall")), lesson.mask("wall"))
    assert encoded.voxel_size == Stream(segmenter, "lidar").encode(query.cloud).voxel_size == 0.16

    pallet = best_seen(lesson, "pallet")
    segmenter.add_support("pallet", fitted_to(segmenter, encoded, pallet), pallet)
    result, seen = Stream(segmenter, "lidar").segment(query.cloud)
    assert seen.voxel_size == 0.04
    assert iou(result.mask("pallet"), query.mask("pallet")) > 0.5 and iou(result.mask("wall"), query.mask("wall")) > 0.7


def test_a_click_tells_a_pallet_from_the_floor_of_a_large_scene(segmenter):
    scene = aisle(0)
    encoded, pallet = segmenter.encode(scene.cloud), best_seen(scene, "pallet")
    points = scene.cloud.xyz[pallet]
    assert iou(select_any_size(segmenter, encoded, [points[len(points) // 2]]), pallet) > 0.4
    floor = select_any_size(segmenter, encoded, [scene.cloud.xyz[-1][scene.mask("floor")[-1]][0]])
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
