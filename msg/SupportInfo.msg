# One stored example.

uint32 id
uint32 class_id
string class_name
uint32 num_points   # marked points
bool exhaustive
bool negative
