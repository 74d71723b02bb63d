# One stored example. AddSupport explains the three flags.

uint32 id
uint32 class_id
string class_name
uint32 num_points   # The number of marked points.
bool exhaustive
bool negative
bool specific
