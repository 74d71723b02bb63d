# The objects in one cloud.

std_msgs/Header header   # The cloud's header.
Object[] objects         # The largest comes first.
