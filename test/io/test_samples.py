"""Small invented files, in the forms that real tools write."""

from pathlib import Path

import numpy as np
import pytest
from bag_helpers import result_for

from fs_pcseg_ros import InputError
from fs_pcseg_ros.io.files import read_cloud
from fs_pcseg_ros.io.frames import open_frames
from fs_pcseg_ros.io.writers import check_writable, write_cloud

SAMPLES = Path(__file__).parent / "samples"
FIRST = (1.5, 2.25, 0.75)
SURVEYED = (1.5, 2.5, 0.5)
ORANGE = (200, 100, 50)

# Each file's shape, its first point, and that point's colour
CLOUDS = {
    "accented.ply": ((120,), FIRST, None),
    "bom.ply": ((120,), FIRST, None),
    "mesh.ply": ((120,), FIRST, None),
    "pcl_camera.ply": ((10, 12), FIRST, None),
    "splat.ply": ((120,), FIRST, ORANGE),
    "commas.pcd": ((120,), FIRST, None),
    "count_zero.pcd": ((10, 12), FIRST, None),
    "padded.pcd": ((120,), FIRST, None),
    "version5.pcd": ((120,), FIRST, None),
    "viewpoint.pcd": ((120,), FIRST, None),
    "array_dim.las": ((120,), FIRST, None),
    "colour16.las": ((120,), FIRST, ORANGE),
    "copc.laz": ((120,), FIRST, None),
    "version_1_1.las": ((120,), FIRST, None),
    "cloud.xyzrgb": ((120,), FIRST, ORANGE),
    "float_colours.txt": ((120,), FIRST, ORANGE),
    "csv_quoted_text.csv": ((2,), SURVEYED, None),
    "csv_semicolon_in_note.csv": ((2,), SURVEYED, None),
    "csv_survey.csv": ((2,), SURVEYED, None),
    "csv_unknown_heading.csv": ((2,), SURVEYED, None),
    "csv_x_mm.csv": ((2,), SURVEYED, None),
    "sweep.pcd.bin": ((120,), (1.5, -2.25, -0.75), None),
    "uint64_field.mcap": ((120,), FIRST, None),
    "false_bigendian.mcap": ((2000,), (2.305697, -0.248559, -0.998006), None),
}
WRITTEN_AS = {".xyzrgb": ".xyz", ".bin": ".pcd", ".mcap": ".pcd"}


@pytest.mark.parametrize("name", CLOUDS)
def test_a_file_is_read_and_written_back_with_every_field(name, tmp_path):
    shape, first, colour = CLOUDS[name]
    file = next(open_frames(SAMPLES / name).read()).file
    assert file.cloud.shape == shape
    np.testing.assert_allclose(file.cloud.xyz.reshape(-1, 3)[0], first, atol=1e-5)
    assert colour == (None if file.cloud.rgb is None else tuple(file.cloud.rgb.reshape(-1, 3)[0]))

    suffix = Path(name).suffix
    path = tmp_path / f"out{WRITTEN_AS.get(suffix, suffix)}"
    check_writable(path, file)
    write_cloud(path, file, result_for(shape))
    back = read_cloud(path)
    assert np.array_equal(back.cloud.xyz, file.cloud.xyz)
    for field, values in file.fields.items():
        assert np.array_equal(back.fields[field], values) and back.fields[field].dtype == values.dtype, field
    colours = {"rgb", "r", "g", "b", "red", "green", "blue"} if colour is None else set()
    assert back.fields.keys() - file.fields.keys() <= {"label", "confidence", "instance", *colours}


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("viewpoint.pcd", b"VIEWPOINT 1 2 3 0.5 0.5 0.5 0.5\n"),
        ("accented.ply", "comment Saved 2024/5/1 下午 3:04\n".encode()),
        ("mesh.ply", b"element face 1\nproperty list uchar int vertex_indices\n"),
        ("mesh.ply", (SAMPLES / "mesh.ply").read_bytes()[-13:]),
        ("csv_survey.csv", b"Point,Easting,Northing,Elevation,"),
        ("feet.las", b'UNIT["foot",0.3048]'),
    ],
)
def test_what_is_not_a_point_is_written_back_too(name, kept, tmp_path):
    file = read_cloud(SAMPLES / name)
    write_cloud(tmp_path / name, file, result_for(file.cloud.shape))
    assert kept in (tmp_path / name).read_bytes()


def test_feet_nanoseconds_and_a_second_robot():
    np.testing.assert_allclose(np.ptp(read_cloud(SAMPLES / "feet.las").cloud.xyz, axis=0), (6, 4, 2.4), atol=0.1)
    assert next(open_frames(SAMPLES / "uint64_field.mcap").read()).file.fields["stamp"][0] == 1700000000000000001
    assert next(open_frames(SAMPLES / "two_robots.mcap").read()).file.cloud.pose[2, 2] == 1


@pytest.mark.parametrize("name", ["nan_tf.mcap", "no_metadata", "reindexed", "unfinished.mcap"])
def test_a_recording_that_ended_badly_gives_its_clouds(name):
    assert len(list(open_frames(SAMPLES / name).read())) == 3


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no_vertex.ply", "no vertex element"),
        ("no_header.pcd", "no PCD header"),
        ("old_compressor.laz", "LASzip 1"),
        ("packets.mcap", "play it through the lidar's driver"),
    ],
)
def test_a_file_that_is_of_no_use_is_refused_with_the_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        list(open_frames(SAMPLES / name).read())
