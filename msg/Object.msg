# Connected points of one class, in an upright box around what is visible of them.

uint32 id                    # stays the same while the object is in view
uint32 class_id
string class_name
float32 score                # the mean confidence of its points
uint32 num_points
geometry_msgs/Pose pose      # of the box's centre; z is up, and x runs along the longer side
geometry_msgs/Vector3 size   # metres
