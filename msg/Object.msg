# One instance of a class, with a bounding box around what has been seen of it. Floors and walls give no objects.

uint32 id                           # Its points' value in the `instance` field. The object map has ids of its own.
uint32 class_id
string class_name
float32 score                       # The probability that the whole object is right.
uint32 num_points
geometry_msgs/Pose pose             # The box's centre and axes. On a table top they follow a tilted object.
                                    # Its z is the axis nearest to up, and its x runs along the longer other side.
                                    # In the object map, every box is upright.
geometry_msgs/Vector3 size          # In metres.
geometry_msgs/Vector3 velocity      # Over the ground, in metres a second along the axes of the header's frame.
builtin_interfaces/Time last_seen   # In the object map, when it was last seen. Elsewhere it is zero.
