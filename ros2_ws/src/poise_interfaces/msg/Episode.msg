# The robot runs an episode of this many steps of dt seconds, from header.stamp on. Once it has
# passed, the fitter publishes the condition's local models. A zero stamp stands for its arrival.
std_msgs/Header header
string robot

# Episodes of one condition start alike, and have the same steps and dt.
uint32 condition
uint32 steps
float64 dt

# How many of the condition's last episodes its models are fitted to. Zero stands for the task's
# learning.samples, or else for 5.
uint32 samples
# True if more episodes of a round follow. The models then wait for its last, and profit from all.
bool more
