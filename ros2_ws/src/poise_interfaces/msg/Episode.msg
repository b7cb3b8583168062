# The robot runs an episode of this many steps of dt seconds, from header.stamp on. Once it has
# passed, the fitter publishes the condition's local models. A zero stamp stands for its arrival.
std_msgs/Header header
string robot

# Episodes of one condition start alike, and have the same steps and dt.
uint32 condition
uint32 steps
float64 dt
