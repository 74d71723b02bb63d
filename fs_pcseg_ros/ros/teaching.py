"""From an AddSupport request to a stored example."""

import numpy as np
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ..errors import InputError
from ..geometry.rigid import moved, quaternion_of
from ..segmenter import Segmenter
from ..srv import AddSupport
from ..stream.stream import upright_pose
from ..support.example import SupportInfo, check_class_name
from ..support.selection import Box
from .intake import Intake
from .messages import is_absent, matrix, vector


def teach(
    request: AddSupport.Request,
    latest: PointCloud2 | None,
    last_up: np.ndarray | None,
    segmenter: Segmenter,
    intake: Intake,
) -> tuple[SupportInfo, Header, np.ndarray]:
    """`latest` is the stream's newest frame, and `last_up` the direction that the stream takes as up.

    Returns the example, and its cloud's header and marked points.
    """
    check_class_name(request.class_name)
    kind = _kind_of_selection(request)
    message = latest if is_absent(request.cloud) else request.cloud
    if message is None:
        raise InputError("the request has no cloud, and none has been received yet")
    # A mask is for this frame's points alone. A cut-out is not a view from the sensor, so no range applies to it.
    transforms, header = intake.transforms, message.header
    cloud = transforms.posed(message) if kind == "cut-out" else intake.take(message, context=kind != "mask")[1]
    same_sensor = latest is not None and latest.header.frame_id == header.frame_id

    mask, box, clicks, frame = None, None, None, request.frame_id or header.frame_id
    if kind == "mask":
        mask = np.frombuffer(request.mask, np.uint8)
    elif kind == "box":
        pose = transforms.lookup(header.frame_id, frame, header) @ matrix(request.box_center, request.box_orientation)
        box = Box(pose[:3, 3], vector(request.box_size), quaternion_of(pose))
    elif kind == "cut-out" and same_sensor and cloud.pose is None:
        # A cut-out has no floor to be levelled by, so it borrows "up" from its sensor's view of the whole scene.
        up = segmenter.encode(intake.take(latest, context=False)[1]).up if last_up is None else last_up
        cloud.pose = None if up is None else upright_pose(up)

    encoded = segmenter.encode(cloud, last_up=last_up if same_sensor else None)
    if kind == "clicks":
        pose = transforms.lookup(header.frame_id, frame, header)
        clicks = moved(pose, [*map(vector, request.clicks)])
    example = segmenter.teach(
        request.class_name,
        encoded,
        clicks=clicks,
        mask=mask,
        box=box,
        exhaustive=request.exhaustive,
        negative=request.negative,
        source=header.frame_id,
    )
    return example, header, cloud.xyz[example.mask]


def _kind_of_selection(request: AddSupport.Request) -> str:
    boxed = vector(request.box_size).any() or vector(request.box_center).any()
    given = [kind for kind, used in (("mask", request.mask), ("clicks", request.clicks), ("box", boxed)) if used]
    if len(given) > 1:
        raise InputError(f"give one selection, not {' and '.join(given)}")
    if not given and is_absent(request.cloud):
        raise InputError("say what to learn: give a mask, clicks or a box, or a cloud that holds only the object")
    return given[0] if given else "cut-out"
