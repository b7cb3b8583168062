# How the episode is going, judged on the simulator's true state.
std_msgs/Header header
string robot
string[] joint_names

# Seconds since the first command.
float64 elapsed
# Metres from the goal: the frame's, or the worst prismatic joint's.
float64 distance
# Radians from the goal: the frame's, or the worst revolute joint's.
float64 angle

string GUARD_WAITING="waiting"
string GUARD_ACTIVE="active"
string GUARD_LIMITING="limiting"
string GUARD_TRIPPED="tripped"
string guard

# Running until the task's duration has passed; it does not change after that.
string VERDICT_RUNNING="running"
string VERDICT_SUCCESS="success"
string VERDICT_FAILURE="failure"
string verdict

# Why the guard tripped or the episode failed; otherwise empty.
string reason
