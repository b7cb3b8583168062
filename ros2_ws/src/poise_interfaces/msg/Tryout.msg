# Lets the policy run for this many of its steps, at once. Then the planner takes over again.
# With no steps, it ends the tryout that is running.
std_msgs/Header header
string robot
string[] joint_names

# The stamp of the Policy that is meant. The node refuses unless it holds that one.
builtin_interfaces/Time policy_stamp
uint32 steps
# The policy's goal, one position for each of joint_names. The planner never heads for it.
float64[] goal
