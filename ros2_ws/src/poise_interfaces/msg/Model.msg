# A model of the robot's motion, fitted to what was measured up to header.stamp. The stamp also
# names it, so it is not zero and differs from that of the model before.
std_msgs/Header header
string robot
string[] joint_names
string[] driven_names

# Says which of the fields below are filled. Tables are row-major, and units are SI.
string RIGID_BODY="rigid_body"
string LOCAL="local"
string kind

# Rigid body: numbers that replace the task's. An empty field stands for the task's own.
# A body is all that one joint moves rigidly, in the frame of that joint's child link. There is one
# for each of joint_names and for each mimic joint, depth first.
# [bodies]
float64[] mass
# Mass times the centre of mass, [bodies][x, y, z].
float64[] moment
# About the body's origin, [bodies][xx, yy, zz, xy, xz, yz].
float64[] inertia
# Of the joint that moves the body, [bodies].
float64[] armature
float64[] damping
float64[] friction
# The weights of further efforts, [joint_names][1, sin q, cos q, v |v|].
# A prismatic joint has q and q * q in place of the sine and the cosine.
float64[] residual

# Local: for each step of an Episode, with the state x = [positions, velocities] and the effort u,
#   the next x is Gaussian with the mean state_matrix x + effort_matrix u + offset.
uint32 condition
uint32 steps
float64 dt
# [steps][states][states]
float64[] state_matrix
# [steps][states][driven_names]
float64[] effort_matrix
# [steps][states]
float64[] offset
# [steps][states][states]
float64[] covariance
# The episodes' mean x, [steps][states]. Take a continuous joint's angle within half a turn of it.
float64[] mean_state
