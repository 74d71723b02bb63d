"""Converts objects to vision_msgs detections. This module is imported only where that package is installed."""

from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray, ObjectHypothesis, ObjectHypothesisWithPose

from ..msg import ObjectList


def detections(found: ObjectList) -> Detection3DArray:
    array = Detection3DArray(header=found.header)
    for each in found.objects:
        result = ObjectHypothesisWithPose(hypothesis=ObjectHypothesis(class_id=each.class_name, score=each.score))
        result.pose.pose = each.pose
        box = BoundingBox3D(center=each.pose, size=each.size)
        array.detections.append(Detection3D(header=found.header, results=[result], bbox=box, id=str(each.id)))
    return array
