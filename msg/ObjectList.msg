std_msgs/Header header   # the cloud's
Object[] objects         # largest first
