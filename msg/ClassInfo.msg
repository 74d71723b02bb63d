# A taught class.

uint32 id                  # Its value in the `label` field. It is never 0, and never reused.
string name
std_msgs/ColorRGBA color   # Its colour in the `rgb` field.
uint32 num_supports        # The number of its examples, including corrections.
