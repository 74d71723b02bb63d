# A taught class.

uint32 id                  # its value in the `label` field; never 0, and never reused
string name
std_msgs/ColorRGBA color   # its colour in the `rgb` field
uint32 num_supports        # examples and corrections
