# How the episode is going, judged on the simulator's true state, or on a real robot's estimates.
std_msgs/Header header
string robot
string[] joint_names

# Seconds since the first command took full effect.
float64 elapsed
# Metres from the goal: the frame's, or the worst prismatic joint's.
float64 distance
# Radians from the goal: the frame's, or the worst revolute joint's.
float64 angle

string GUARD_WAITING="waiting"
string GUARD_ACTIVE="active"
string GUARD_LIMITING="limiting"
string GUARD_TRIPPED="tripped"
# A real robot obeys no command while its motors are off, while they give the safe action without
# a latch, or in shadow mode.
string GUARD_DISARMED="disarmed"
string GUARD_HOLDING="holding"
string GUARD_SHADOW="shadow"
string guard

# Running until the task's duration has passed; it does not change after that.
string VERDICT_RUNNING="running"
string VERDICT_SUCCESS="success"
string VERDICT_FAILURE="failure"
string verdict

# Why the guard tripped or the episode failed; otherwise empty.
string reason
