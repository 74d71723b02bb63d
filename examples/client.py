#!/usr/bin/env python3
"""Prints where the nearest thing of a class is, and how many points it has: python3 client.py mug"""

import sys

import numpy as np
import rclpy
from sensor_msgs_py.point_cloud2 import read_points

from fs_pcseg_ros.srv import Segment

rclpy.init()
node, wanted = rclpy.create_node("fs_pcseg_client"), sys.argv[1]
client = node.create_client(Segment, "segment")
client.wait_for_service()
future = client.call_async(Segment.Request())  # with no cloud, the sensor's next frame is labelled
rclpy.spin_until_future_complete(node, future)
answer = future.result()
if not answer.success:
    sys.exit(answer.message)
if not (things := [thing for thing in answer.objects.objects if thing.class_name == wanted]):
    sys.exit(f"no {wanted} is in view")

positions = np.array([(t.pose.position.x, t.pose.position.y, t.pose.position.z) for t in things])
nearest = int(np.linalg.norm(positions, axis=1).argmin())
points = read_points(answer.labelled, field_names=["x", "y", "z", "label"], skip_nans=True)
points = points[points["label"] == things[nearest].class_id]
print(f"{wanted} {things[nearest].id} at {positions[nearest].round(3)} in {answer.labelled.header.frame_id}")
print(f"{len(points)} points of {wanted} in all")
