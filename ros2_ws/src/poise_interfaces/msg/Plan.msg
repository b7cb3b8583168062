# A trajectory with feedback. Knot k is at header.stamp + k * dt, and there the effort is
#   effort[k] + position_gain[k] (q - position[k]) + velocity_gain[k] (v - velocity[k]).
std_msgs/Header header
string robot
string[] joint_names
string[] driven_names

uint32 horizon
float64 dt

# Tables are row-major. A message for each knot would take longer to convert than to plan.
# [horizon + 1][joint_names]
float64[] position
float64[] velocity
# [horizon][driven_names]
float64[] effort
# [horizon][driven_names][joint_names]
float64[] position_gain
float64[] velocity_gain

float64 cost
# Accepted steps of the solver.
uint32 iterations

string CONVERGED="converged"
string MAX_ITERATIONS="max_iterations"
string STALLED="stalled"
# Such a plan must not be followed.
string FAILED="failed"
string status

# The stamp of the Model that it was made with. Zero stands for the task's own.
builtin_interfaces/Time model_stamp
