# The robot's state at header.stamp, predicted over the sensors' delay.
std_msgs/Header header
string robot
string[] joint_names
string[] driven_names

# One entry for each of joint_names, in SI units.
float64[] position
float64[] velocity
# The effort that the model does not explain.
float64[] disturbance
# For each of driven_names: the effect of its effort, as a multiple of the effect in the model.
float64[] strength

# The time by which every joint's position had last been measured.
builtin_interfaces/Time measured_at
# True while no effort is applied: the robot has not been let go, or its motors are off.
bool held
# The stamp of the last Applied that the estimator had received; zero before the first.
builtin_interfaces/Time applied_at
# The stamp of the Model that disturbance and strength correct. Zero stands for the task's own.
builtin_interfaces/Time model_stamp

# When the policy's Turn began, unless the planner is in charge.
builtin_interfaces/Time turn_began
# Who answers this estimate with a command: the tracker from the planner's plan, or the policy node,
# until further notice or for a Tryout.
string PLANNER="planner"
string POLICY="policy"
string TRYOUT="tryout"
string in_charge "planner"
