# One instance of a class, with an upright bounding box around what is visible of it.

uint32 id                    # Its points' value in the `instance` field. It stays the same while the object is tracked.
uint32 class_id
string class_name
float32 score                # The mean confidence of its points.
uint32 num_points
geometry_msgs/Pose pose      # The box's centre and axes. Its z is up, and its x runs along the longer side.
geometry_msgs/Vector3 size   # In metres.
