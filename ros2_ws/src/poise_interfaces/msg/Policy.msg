# A law that gives the effort to hold for each dt seconds. header.stamp names it in a Tryout.
std_msgs/Header header
string robot
string[] joint_names
string[] driven_names

# The period of the loop that it was learned in. dt is a whole number of them.
float64 period
float64 dt
# The link that its goals were for.
string frame
# Whether its efforts are sampled. Otherwise each is the likeliest.
bool explores
# The range of each input in training. A schedule's inputs are the state's distance from its own,
# and the goal's positions.
float64[] lowest
float64[] highest

# Says which of the fields below are filled. Tables are row-major, and units are SI.
string NETWORK="network"
string SCHEDULE="schedule"
string kind

# Both: the effort is its mean plus noise times standard normal numbers.
# [driven_names][driven_names], and for a schedule that for each step.
float64[] noise

# Network: with z = (inputs - mean) / scale, each hidden layer is tanh(h W + b) of the one before,
# from h = z on. The outputs are [z, h1, h2, ...] output_weights + output_biases.
# What it sees of the state and the goal; poise/policies/inputs.py defines each.
string ERRORS="errors"
string WAVES="waves"
string FRAME="frame"
string inputs
float64[] mean
float64[] scale
# The units of each hidden layer.
uint32[] widths
# One layer after another: W as [units before][units], and b as [units].
float64[] hidden_weights
float64[] hidden_biases
# [inputs and all hidden units][outputs]
float64[] output_weights
float64[] output_biases
# Empty if the outputs are the mean effort. Otherwise [choices][driven_names]: each joint takes one
# of its levels. The first has the logit 0, and the outputs hold the others', level by level.
float64[] levels
# Whether the effort that holds the model's weight is added.
bool supported

# Schedule: at each step the mean is
#   effort + position_gain (q - position) + velocity_gain (v - velocity). The last step lasts.
uint32 steps
# [steps][joint_names]
float64[] position
float64[] velocity
# [steps][driven_names]
float64[] effort
# [steps][driven_names][joint_names]
float64[] position_gain
float64[] velocity_gain
