#!/usr/bin/env python3
"""Asks the object map for the nearest thing of a class, and sends Nav2 there: python3 nearest.py mug"""

import math
import sys

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from rclpy.time import Time
from tf2_ros import Buffer, TransformListener

from fs_pcseg_ros.srv import FindObjects

ROBOT = "base_link"
CLEARANCE = 0.6  # The robot stops so many metres from the thing's box.

rclpy.init()
node = rclpy.create_node("fs_pcseg_nearest")
transforms = Buffer()
listener = TransformListener(transforms, node)
goals = node.create_publisher(PoseStamped, "goal_pose", 1)
client = node.create_client(FindObjects, "find_objects")
client.wait_for_service()

future = client.call_async(FindObjects.Request(class_name=sys.argv[1], frame_id=ROBOT))
rclpy.spin_until_future_complete(node, future)
answer = future.result()
if not answer.objects.objects:
    sys.exit(answer.message)
thing = answer.objects.objects[0]
frame = answer.objects.header.frame_id
print(f"{thing.class_name} {thing.id} is at ({thing.pose.position.x:.2f}, {thing.pose.position.y:.2f}) in {frame}")

while not (transforms.can_transform(frame, ROBOT, Time()) and goals.get_subscription_count()):
    rclpy.spin_once(node, timeout_sec=0.1)
robot = transforms.lookup_transform(frame, ROBOT, Time()).transform.translation
heading = math.atan2(thing.pose.position.y - robot.y, thing.pose.position.x - robot.x)
distance = CLEARANCE + math.hypot(thing.size.x, thing.size.y) / 2

goal = PoseStamped()
goal.header.frame_id = frame
goal.pose.position.x = thing.pose.position.x - distance * math.cos(heading)
goal.pose.position.y = thing.pose.position.y - distance * math.sin(heading)
goal.pose.orientation.z = math.sin(heading / 2)
goal.pose.orientation.w = math.cos(heading / 2)
goals.publish(goal)
goals.wait_for_all_acked(Duration(seconds=5))
