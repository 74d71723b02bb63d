"""Generated frames as a depth camera's driver sends them."""

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from ...cloud import Cloud
from ..messages import as_bytes, cloud_message

FRAME = "demo_camera"


def camera_message(cloud: Cloud) -> PointCloud2:
    """Return a message with the fields `x y z`, and packed `rgb` if the cloud has colour."""
    columns = [cloud.xyz.astype("<f4").reshape(-1, 3).view("<u4")]
    if cloud.rgb is not None:
        columns.append(cloud.rgb.reshape(-1, 3) @ np.array([[1 << 16], [1 << 8], [1]], "<u4"))
    words = np.hstack(columns)
    fields = [(name, PointField.FLOAT32) for name in ("x", "y", "z", "rgb")[: words.shape[1]]]
    height, width = (1, *cloud.shape)[-2:]
    message = cloud_message(Header(frame_id=FRAME), (height, width), fields)
    message.data = as_bytes(words)
    return message
