import laspy
import numpy as np
import pytest
from helpers import packed, recorded_message
from plyfile import PlyData, PlyElement
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from fs_pcseg_ros.io.bags import read_bag
from fs_pcseg_ros.io.files import read_cloud
from fs_pcseg_ros.io.pointcloud2 import decode

RNG = np.random.default_rng(0)
XYZ = RNG.normal(size=(12, 3)).round(3).astype(np.float32)
RGB = RNG.integers(0, 256, (12, 3), np.uint8)


def write_pcd(path, height=1, end="\n", colour_type="U"):
    """As PCL writes text: colour as an unsigned integer."""
    header = f"# .PCD für\nVERSION 0.7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F {colour_type}\nCOUNT 1 1 1 1\n"
    header += f"WIDTH {12 // height}\nHEIGHT {height}\nVIEWPOINT 1 2 3 1 0 0 0\nPOINTS 12\nDATA ascii\n"
    rows = "".join(f"{x} {y} {z} {colour}\n" for (x, y, z), colour in zip(XYZ, packed(RGB) & 0xFFFFFF, strict=True))
    path.write_bytes((header + rows).replace("\n", end).encode())


def write_ply(path, **options):
    vertices = np.rec.fromarrays([*XYZ.T, *RGB.T], names="x,y,z,red,green,blue")
    PlyData([PlyElement.describe(vertices, "vertex")], **options).write(path)


def write_las(path):
    file = laspy.create(point_format=2)
    file.header.scales = [0.001] * 3
    file.x, file.y, file.z = XYZ.T
    file.red, file.green, file.blue = RGB.T * np.uint16(257)
    file.write(path)


WRITERS = {
    "text.pcd": write_pcd,
    "WINDOWS.PCD": lambda path: write_pcd(path, end="\r\n"),
    "untidy.pcd": lambda path: write_pcd(path, end=" \t\n\n"),
    "float-colour.pcd": lambda path: write_pcd(path, colour_type="F"),
    "binary.ply": write_ply,
    "big.ply": lambda path: write_ply(path, byte_order=">"),
    "text.ply": lambda path: write_ply(path, text=True),
    "plain.las": write_las,
    "packed.laz": write_las,
    "columns.npy": lambda path: np.save(path, np.hstack([XYZ, RGB])),
    "arrays.npz": lambda path: np.savez(path, xyz=XYZ, rgb=RGB),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_cloud_and_none_can_be_cut_short(name, tmp_path):
    path = tmp_path / name
    WRITERS[name](path)
    cloud = read_cloud(path).cloud
    assert np.allclose(cloud.xyz, XYZ, atol=1e-6)
    assert np.array_equal(cloud.rgb, RGB)
    path.write_bytes(path.read_bytes()[:-78])
    with pytest.raises(ValueError, match=name):
        read_cloud(path)


def test_a_pcd_keeps_its_rows_and_its_viewpoint(tmp_path):
    write_pcd(tmp_path / "frame.pcd", height=3)
    cloud = read_cloud(tmp_path / "frame.pcd").cloud
    assert cloud.shape == (3, 4)
    assert cloud.viewpoint.tolist() == [1, 2, 3]


def test_unknown_and_missing_files(tmp_path):
    with pytest.raises(ValueError, match=r"can be read: \.pcd"):
        read_cloud(tmp_path / "cloud.e57")
    with pytest.raises(FileNotFoundError):
        read_cloud(tmp_path / "cloud.pcd")


def write_bag(path, kind, topics):
    types = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.ROS2_HUMBLE)
    make = {name.split("/")[-1]: cls for name, cls in types.types.items()}
    header = make["Header"](*[0] * (kind == "ros1"), types.types["builtin_interfaces/msg/Time"](1, 0), "lidar")
    fields = [make["PointField"](name, 4 * i, 7, 1) for i, name in enumerate("xyz")]
    message = make["PointCloud2"](header, 1, 12, fields, False, 12, 144, XYZ.view(np.uint8).ravel(), True)
    data = (types.serialize_ros1 if kind == "ros1" else types.serialize_cdr)(message, message.__msgtype__)
    plugin = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
    with rosbag1.Writer(path) if kind == "ros1" else rosbag2.Writer(path, version=8, storage_plugin=plugin) as writer:
        for topic in topics:
            writer.write(writer.add_connection(topic, message.__msgtype__, typestore=types), 1, data)


@pytest.mark.parametrize("kind", ["ros1", "sqlite3", "mcap"])
def test_bags(kind, tmp_path):
    bag = tmp_path / ("drive.bag" if kind == "ros1" else "drive")
    write_bag(bag, kind, ["/front", "/rear"])
    for path in [bag, *bag.glob("*.mcap"), *bag.glob("*.db3")]:
        (message,) = read_bag(path, "/rear")
        assert np.array_equal(decode(message).xyz, XYZ)
        for topic in (None, "/side"):
            with pytest.raises(ValueError, match="topics are: /front, /rear"):
                next(read_bag(path, topic))


def test_real_recordings(data):
    clouds = {path.name: decode(recorded_message(path)) for path in (data / "recordings").iterdir()}
    assert clouds["moveit_perception_tutorial.bag"].rgb.shape == (480, 640, 3)
    assert clouds["pointcloudset_test.mcap"].valid.mean() == pytest.approx(0.35, abs=0.02)
    for path in (data / "recordings").glob("*.pcd"):
        assert np.array_equal(read_cloud(path).cloud.xyz, clouds[path.name].xyz, equal_nan=True)
    scan = read_cloud(data / "native/scene0000_00/scene0000_00_vh_clean_2.labels.ply")
    assert scan.fields["label"].shape == scan.cloud.shape
