"""The demo over ROS: a simulated camera, and a client that teaches the node and scores its labels."""
