import numpy as np
from helpers import colourless, degrees_between

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.scenes import generate
from fs_pcseg_ros.stream import PATIENCE, Stream, upright_pose


def shrunk(scene, factor):
    return Cloud(scene.cloud.xyz[::3, ::3] * factor)


def test_the_scale_changes_only_when_the_scene_has(segmenter, lesson):
    stream, room, close = Stream(segmenter, "camera"), shrunk(lesson, 1), shrunk(lesson, 0.1)
    sizes = [stream.encode(cloud).voxel_size for cloud in [room, close, room] + [close] * (PATIENCE + 1)]
    assert sizes == [0.04] * (3 + PATIENCE) + [0.01]


def test_the_scale_is_that_at_which_this_sensor_was_taught(segmenter, lesson):
    taught = segmenter.encode(colourless(lesson), voxel_size=0.02)
    segmenter.add_support("chair", taught, lesson.mask("chair"), source="camera")
    assert Stream(segmenter, "camera").encode(shrunk(lesson, 1)).voxel_size == 0.02
    assert Stream(segmenter, "lidar").encode(shrunk(lesson, 1)).voxel_size == 0.04


def test_up_does_not_flip_when_a_camera_comes_to_look_straight_down(segmenter):
    grid = np.stack([*np.meshgrid(*[np.linspace(-0.5, 0.5, 80)] * 2), np.zeros((80, 80))], -1)
    stream = Stream(segmenter, "camera")
    for pitch in np.radians([50, 70, 88]):
        up = np.array([0, -np.cos(pitch), -np.sin(pitch)])
        table = Cloud(grid @ upright_pose(up)[:3, :3] + (0, 0, 1))
        assert degrees_between(stream.encode(table).up, up) < 1
    assert degrees_between(segmenter.encode(table).up, up) > 45  # alone, that frame is a wall


def test_earlier_frames_leave_no_trace_on_a_clear_one(segmenter):
    first, second = (Cloud(generate("tabletop", "camera", seed, width=160).cloud.xyz) for seed in (0, 1))
    stream = Stream(segmenter, "camera")
    stream.encode(first)
    assert np.array_equal(stream.encode(second).up, segmenter.encode(second).up)
