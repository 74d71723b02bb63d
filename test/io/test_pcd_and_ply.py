import struct

import lzf
import numpy as np
import pytest
from bag_helpers import result_for
from plyfile import PlyData

from fs_pcseg_ros import InputError
from fs_pcseg_ros.io.files import read_cloud
from fs_pcseg_ros.io.writers import write_cloud

XYZ = np.array([[1.5, 2, 3], [4, 5.25, 6]], np.float32)
PCD = b"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 2\nHEIGHT 1\nPOINTS 2\n"
PLY = b"ply\nformat %s 1.0\nelement vertex 2\nproperty float x\nproperty float y\nproperty float z\nend_header\n"
BINARY_PLY = PLY % b"binary_little_endian"
TEXT = b"1.5 2 3\n4 5.25 6\n"

FILES = {
    "oldest.pcd": b"# .PCD v.5\nCOLUMNS x y z\nPOINTS 2\nDATA ascii\n" + TEXT,
    "no_points.pcd": PCD.replace(b"POINTS 2\n", b"").lower() + b"data ascii\n" + TEXT,
    "decimal_commas.pcd": PCD + b"DATA ascii\n" + TEXT.replace(b".", b","),
    "semicolons.pcd": PCD + b"DATA ascii\n" + TEXT.replace(b" ", b";"),
    "count_zero.pcd": PCD.replace(b"1 1 1", b"0 0 0") + b"DATA binary\n" + XYZ.tobytes(),
    "page_padding.pcd": PCD + b"DATA binary\n" + XYZ.tobytes() + bytes(4000),
    "windows.pcd": b"\xef\xbb\xbf# \xe9\r\n" + (PCD + b"DATA binary\n").replace(b"\n", b"\r\n") + XYZ.tobytes(),
    "millimetres.pcd": b"# units: mm\n" + PCD + b"DATA binary\n" + (XYZ * 1000).tobytes(),
    "decimal_commas.ply": PLY % b"ascii" + TEXT.replace(b".", b","),
    "windows.ply": b"\xef\xbb\xbf" + BINARY_PLY.replace(b"\n", b" \r\n") + XYZ.tobytes(),
    "latin1.ply": BINARY_PLY.replace(b"element", b"obj_info caf\xe9\ncomment\n\nelement") + XYZ.tobytes(),
    "no_faces.ply": BINARY_PLY.replace(b"end_", b"element face 0\nend_") + XYZ.tobytes(),
    "inches.ply": BINARY_PLY.replace(b"element", b"comment Units are in inches\nelement") + (XYZ / 0.0254).tobytes(),
}


@pytest.fixture
def pypcd4():
    """An independent reader and writer."""
    return pytest.importorskip("pypcd4")


@pytest.mark.parametrize("name", FILES)
def test_old_and_odd_headers_are_read_and_written_back(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    write_cloud(tmp_path / f"out_{name}", read_cloud(tmp_path / name), result_for(2))
    np.testing.assert_allclose(read_cloud(tmp_path / f"out_{name}").cloud.xyz, XYZ, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.pcd", PCD.replace(b"S 2", b"S 60000000") + b"DATA ascii\n"),
        ("a.ply", BINARY_PLY.replace(b"x 2", b"x 60000000")),
    ],
)
def test_too_many_points_are_refused_from_the_header(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="the limit is 50,000,000"):
        read_cloud(tmp_path / name)


def test_a_compressed_array_field_stays_with_its_points(pypcd4, tmp_path):
    histogram = np.arange(64, dtype=np.uint16).reshape(2, 32) // 9
    data = XYZ.T.tobytes() + histogram.tobytes()
    compressed = lzf.compress(data, 999)
    header = b"FIELDS x y z h\nSIZE 4 4 4 2\nTYPE F F F U\nCOUNT 1 1 1 32\nPOINTS 2\nDATA binary_compressed\n"
    (tmp_path / "in.pcd").write_bytes(header + struct.pack("<II", len(compressed), len(data)) + compressed)
    write_cloud(tmp_path / "out.pcd", read_cloud(tmp_path / "in.pcd"), result_for(2))
    written = pypcd4.PointCloud.from_path(tmp_path / "out.pcd")
    assert written.metadata.count[3] == 32 and np.array_equal(written.pc_data["h__0031"], histogram[:, 31])


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_what_pypcd4_writes_is_read(encoding, pypcd4, tmp_path):
    values = np.random.default_rng(0).integers(0, 4, (500, 5))
    types = (np.float32, np.float32, np.float64, np.uint8, np.int64)
    cloud = pypcd4.PointCloud.from_points(values, ("x", "y", "z", "ring", "t"), types)
    cloud.save(tmp_path / "a.pcd", pypcd4.Encoding(encoding))
    fields = read_cloud(tmp_path / "a.pcd").fields
    assert np.array_equal(np.stack(list(fields.values()), -1), values)
    assert tuple(column.dtype for column in fields.values()) == types


@pytest.mark.parametrize(("origin", "size"), [(100, 4), (5e6, 8)])
def test_coordinates_are_single_precision_for_pcl_unless_that_moves_them(origin, size, pypcd4, tmp_path):
    np.savetxt(tmp_path / "in.xyz", XYZ.astype(float) + origin + 0.013)
    write_cloud(tmp_path / "out.pcd", read_cloud(tmp_path / "in.xyz"), result_for(2))
    assert pypcd4.PointCloud.from_path(tmp_path / "out.pcd").metadata.size[:3] == (size,) * 3


def test_a_ply_keeps_its_vertex_lists_and_alpha(tmp_path):
    extra = b"".join(b"property uchar %s\n" % name for name in b"red green blue alpha".split())
    header = (PLY % b"ascii").replace(b"end_", extra + b"property list uchar int seen_by\nend_")
    (tmp_path / "in.ply").write_bytes(header + b"1 2 3 9 8 7 6 2 4 5\n4 5 6 1 2 3 4 1 9\n")
    write_cloud(tmp_path / "out.ply", read_cloud(tmp_path / "in.ply"), result_for(2))
    vertices = PlyData.read(tmp_path / "out.ply")["vertex"]
    assert vertices["alpha"].tolist() == [6, 4] and [list(each) for each in vertices["seen_by"]] == [[4, 5], [9]]
