"""Objects as vision_msgs has them. This module is imported only where that package is installed."""

from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray, ObjectHypothesis, ObjectHypothesisWithPose

from ..msg import ObjectList


def detections(found: ObjectList) -> Detection3DArray:
    array = Detection3DArray(header=found.header)
    for thing in found.objects:
        result = ObjectHypothesisWithPose(hypothesis=ObjectHypothesis(class_id=thing.class_name, score=thing.score))
        result.pose.pose = thing.pose
        box = BoundingBox3D(center=thing.pose, size=thing.size)
        array.detections.append(Detection3D(header=found.header, results=[result], bbox=box, id=str(thing.id)))
    return array
