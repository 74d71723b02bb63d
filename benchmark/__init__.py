"""Speed and memory: `python -m benchmark` from the checkout. It needs no ROS and no installation."""
