# The planner's settings that may change while it runs. They are set through its parameters.
string robot

string MPC="mpc"
string LQR="lqr"
string POLICY="policy"
string controller

# For each of the cost's terms named here, a factor on the task's weight.
string[] terms
float64[] factors
