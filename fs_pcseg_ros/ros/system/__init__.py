"""The process around a node: signals, logging, DDS profiles, bag replay and RViz.

`ros2 launch` runs profile.py, replay.py and tf_topics.py on the system's Python, so they import no NumPy or torch.
"""

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
