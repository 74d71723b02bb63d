"""Speed and memory, measured from the checkout. `library` needs no ROS and no installation; `node` needs both."""
