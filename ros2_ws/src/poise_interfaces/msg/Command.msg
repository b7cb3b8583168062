# The whole effort wanted, gravity included, for the estimate that has the same header.stamp.
std_msgs/Header header
string robot
string[] driven_names

# One entry for each of driven_names, in N m or N.
float64[] effort

# Where a plan of a moment ago has each moving joint at header.stamp, for the guard's limit on the
# tracking error. Empty without such a plan or limit.
float64[] expected
