#!/usr/bin/env python3
"""Adds the nearest object of a class to MoveIt's planning scene, as a box: python3 moveit_target.py mug

MoveIt then keeps the box's points out of its octomap, and a grasp can allow the gripper to touch "target".
"""

import math
import sys

import rclpy
from geometry_msgs.msg import Pose
from moveit_msgs.msg import CollisionObject
from rclpy.duration import Duration
from shape_msgs.msg import SolidPrimitive

from fs_pcseg_ros.msg import Object
from fs_pcseg_ros.srv import Segment


def distance(thing: Object) -> float:
    return math.hypot(thing.pose.position.x, thing.pose.position.y, thing.pose.position.z)


wanted = sys.argv[1]
rclpy.init()
node = rclpy.create_node("fs_pcseg_moveit_target")
publisher = node.create_publisher(CollisionObject, "collision_object", 1)
client = node.create_client(Segment, "segment")
client.wait_for_service()
while not publisher.get_subscription_count():
    node.get_logger().info("waiting for move_group", once=True)
    rclpy.spin_once(node, timeout_sec=0.1)

future = client.call_async(Segment.Request())  # With no cloud, the sensor's next frame is labelled.
rclpy.spin_until_future_complete(node, future)
answer = future.result()
things = [thing for thing in answer.objects.objects if thing.class_name == wanted]
if not things:
    sys.exit(f"no {wanted} is in view" if answer.success else answer.message)

nearest = min(things, key=distance)
box = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=[nearest.size.x, nearest.size.y, nearest.size.z])
target = CollisionObject(
    header=answer.objects.header,
    id="target",
    pose=nearest.pose,
    primitives=[box],
    primitive_poses=[Pose()],
    operation=CollisionObject.ADD,  # This replaces any earlier target.
)
publisher.publish(target)
publisher.wait_for_all_acked(Duration(seconds=5))
print(f"{wanted} {nearest.id} is now the planning scene's {target.id!r}")
