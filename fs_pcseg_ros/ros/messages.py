"""Converts between ROS messages and the library's types."""

from array import array
from collections import Counter
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header

from .. import msg
from ..cloud import Cloud
from ..geometry.rigid import quaternion_of, rigid
from ..io.palette import class_colour
from ..io.pointcloud2 import LABELLED_FIELDS, pack_labelled
from ..segmentation import Object, Segmentation
from ..stream.mapping import MappedObject
from ..support.example import SupportInfo


def cloud_message(header: Header, shape: tuple[int, int], fields: Sequence[tuple[str, int]]) -> PointCloud2:
    """Return a message that has its layout but no data yet. Each of `fields` is a name and a 4-byte datatype."""
    message = PointCloud2(header=header, height=shape[0], width=shape[1], point_step=4 * len(fields), is_dense=False)
    message.fields = [
        PointField(name=name, offset=4 * index, datatype=datatype, count=1)
        for index, (name, datatype) in enumerate(fields)
    ]
    message.row_step = message.point_step * message.width
    return message


def labelled_message(source: PointCloud2, cloud: Cloud, result: Segmentation) -> PointCloud2:
    message = cloud_message(source.header, (source.height, source.width), LABELLED_FIELDS)
    pack_labelled(cloud, result, message.data)
    return message


def as_bytes(values: np.ndarray) -> array:
    """Return the values' bytes as an `array`, which rclpy copies in one piece and not element by element."""
    data = array("B")
    data.frombytes(values.reshape(-1).view(np.uint8).data)
    return data


def is_absent(cloud: PointCloud2) -> bool:
    """Return whether a request left its cloud out, as opposed to giving an empty or a broken one."""
    return not (cloud.width or cloud.fields or len(cloud.data))


def class_messages(supports: list[SupportInfo]) -> list[msg.ClassInfo]:
    counts = Counter((support.class_id, support.class_name) for support in supports)
    return [
        msg.ClassInfo(id=class_id, name=name, color=colour_message(class_id), num_supports=count)
        for (class_id, name), count in sorted(counts.items())
    ]


def colour_message(class_id: int) -> ColorRGBA:
    r, g, b = (channel / 255 for channel in class_colour(class_id))
    return ColorRGBA(r=r, g=g, b=b, a=1.0)


def support_message(support: SupportInfo) -> msg.SupportInfo:
    return msg.SupportInfo(**{name: getattr(support, name) for name in msg.SupportInfo.get_fields_and_field_types()})


def object_message(found: Object) -> msg.Object:
    return msg.Object(
        id=found.id,
        class_id=found.class_id,
        class_name=found.class_name,
        score=found.score,
        num_points=found.num_points,
        pose=pose_message(found.pose),
        size=vector_message(found.size),
        velocity=vector_message(found.velocity),
    )


def mapped_object_message(found: MappedObject) -> msg.Object:
    message = object_message(found)
    message.last_seen = Time(seconds=max(found.last_seen or 0.0, 0.0)).to_msg()
    return message


def vector(xyz: Point | Vector3) -> np.ndarray:
    return np.array([xyz.x, xyz.y, xyz.z])


def matrix(position: Point | Vector3, orientation: Quaternion) -> np.ndarray:
    return rigid(vector(position), (orientation.x, orientation.y, orientation.z, orientation.w))


def point_message(xyz: np.ndarray) -> Point:
    x, y, z = xyz.tolist()
    return Point(x=x, y=y, z=z)


def vector_message(xyz: np.ndarray) -> Vector3:
    x, y, z = xyz.tolist()
    return Vector3(x=x, y=y, z=z)


def pose_message(transform: np.ndarray) -> Pose:
    x, y, z, w = quaternion_of(transform).tolist()
    return Pose(position=point_message(transform[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))
