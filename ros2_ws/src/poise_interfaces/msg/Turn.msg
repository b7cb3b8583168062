# The policy node's claim on the robot, made at header.stamp. The estimator grants it from its next
# estimate on, and each estimate says who is in charge.
std_msgs/Header header
string robot

# Zero leaves the robot to the planner, and infinity takes it until further notice.
float64 seconds
# The stamp of the Policy that the node holds.
builtin_interfaces/Time policy_stamp
# Why the policy could not take over now. Empty if it could.
string obstacle
