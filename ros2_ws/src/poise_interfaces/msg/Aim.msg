# A goal that has been checked and completed, and counts from header.stamp on.
std_msgs/Header header
string robot
string[] joint_names

# Says which of the fields below are filled.
string JOINTS="joints"
string POSE="pose"
string TRAJECTORY="trajectory"
string kind

# Joints: one entry for each of joint_names. Trajectory: [times][joint_names], row-major.
float64[] position

# Pose: the goal frame's place in the root link's frame.
float64[] xyz
# A row-major 3 x 3 matrix. Empty leaves the orientation free.
float64[] rotation

# Trajectory: cubics through position and velocity at times, which are seconds after start.
builtin_interfaces/Time start
float64[] times
float64[] velocity
