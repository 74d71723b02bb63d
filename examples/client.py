#!/usr/bin/env python3
"""Prints where the nearest object of a class is, and how many points the class has: python3 client.py mug"""

import sys

import numpy as np
import rclpy
from sensor_msgs_py.point_cloud2 import read_points

from fs_pcseg_ros.srv import Segment

wanted = sys.argv[1]
rclpy.init()
node = rclpy.create_node("fs_pcseg_client")
client = node.create_client(Segment, "segment")
client.wait_for_service()
future = client.call_async(Segment.Request())  # With no cloud, the sensor's next frame is labelled.
rclpy.spin_until_future_complete(node, future)
answer = future.result()
if not answer.success:
    sys.exit(answer.message)
things = [thing for thing in answer.objects.objects if thing.class_name == wanted]
if not things:
    sys.exit(f"no {wanted} is in view")

positions = np.array([(thing.pose.position.x, thing.pose.position.y, thing.pose.position.z) for thing in things])
nearest = int(np.linalg.norm(positions, axis=1).argmin())
points = read_points(answer.labelled, field_names=["x", "y", "z", "label"], skip_nans=True)
points = points[points["label"] == things[nearest].class_id]
print(f"{wanted} {things[nearest].id} at {positions[nearest].round(3)} in {answer.labelled.header.frame_id}")
print(f"{len(points)} points of {wanted} in all")
