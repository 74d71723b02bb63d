"""Between ROS messages and the library's types."""

from array import array
from collections import Counter
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header

from .. import msg
from ..cloud import Cloud
from ..geometry.rigid import quaternion_of, rigid
from ..io.palette import class_colour
from ..io.pointcloud2 import LABELLED_FIELDS, pack_labelled
from ..segmentation import Segmentation
from ..support.example import SupportInfo


def cloud_message(header: Header, shape: tuple[int, int], fields: Sequence[tuple[str, int]]) -> PointCloud2:
    """With no data yet. Each of `fields` takes four bytes."""
    message = PointCloud2(header=header, height=shape[0], width=shape[1], point_step=4 * len(fields), is_dense=False)
    message.fields = [PointField(name=n, offset=4 * i, datatype=kind, count=1) for i, (n, kind) in enumerate(fields)]
    message.row_step = message.point_step * message.width
    return message


def labelled_message(source: PointCloud2, cloud: Cloud, result: Segmentation) -> PointCloud2:
    message = cloud_message(source.header, (source.height, source.width), LABELLED_FIELDS)
    pack_labelled(cloud, result, message.data)
    return message


def as_bytes(values: np.ndarray) -> array:
    """rclpy takes an `array` as it is, and anything else element by element."""
    data = array("B")
    data.frombytes(values.reshape(-1).view(np.uint8).data)
    return data


def is_absent(cloud: PointCloud2) -> bool:
    """Whether a request left its cloud out, as opposed to giving an empty or a broken one."""
    return not (cloud.width or cloud.fields or len(cloud.data))


def class_messages(supports: list[SupportInfo]) -> list[msg.ClassInfo]:
    counts = sorted(Counter((s.class_id, s.class_name) for s in supports).items())
    return [msg.ClassInfo(id=i, name=name, color=colour_message(i), num_supports=count) for (i, name), count in counts]


def colour_message(class_id: int) -> ColorRGBA:
    r, g, b = (channel / 255 for channel in class_colour(class_id))
    return ColorRGBA(r=r, g=g, b=b, a=1.0)


def support_message(support: SupportInfo) -> msg.SupportInfo:
    return msg.SupportInfo(**{name: getattr(support, name) for name in msg.SupportInfo.get_fields_and_field_types()})


def vector(xyz: Point | Vector3) -> np.ndarray:
    return np.array([xyz.x, xyz.y, xyz.z])


def matrix(position: Point | Vector3, orientation: Quaternion) -> np.ndarray:
    return rigid(vector(position), (orientation.x, orientation.y, orientation.z, orientation.w))


def point_message(xyz: np.ndarray) -> Point:
    x, y, z = xyz.tolist()
    return Point(x=x, y=y, z=z)


def pose_message(transform: np.ndarray) -> Pose:
    x, y, z, w = quaternion_of(transform).tolist()
    return Pose(position=point_message(transform[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))
