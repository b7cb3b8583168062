# The robot's state at header.stamp, predicted over the sensors' delay.
std_msgs/Header header
string robot
string[] joint_names

# One entry for each of joint_names, in SI units.
float64[] position
float64[] velocity
# The effort that the model does not explain.
float64[] disturbance

# The time by which every joint's position had last been measured.
builtin_interfaces/Time measured_at
# True until the first effort is applied: the robot has not been let go yet.
bool held
