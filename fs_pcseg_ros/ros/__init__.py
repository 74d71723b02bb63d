"""The ROS 2 node. This is the only package that imports rclpy."""
