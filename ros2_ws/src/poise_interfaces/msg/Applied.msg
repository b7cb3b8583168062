# The whole effort that acts from header.stamp on, after the guard.
std_msgs/Header header
string robot
string[] driven_names

# One entry for each of driven_names, in N m or N. Empty while a real robot's motors are off.
float64[] effort
