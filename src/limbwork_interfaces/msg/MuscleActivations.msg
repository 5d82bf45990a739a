# Which muscles make the joint forces, by static optimisation.
std_msgs/Header header

string[] muscles
float64[] activation  # from 0 to 1
float64[] force  # N

# One entry for each independent degree of freedom, in N m or N. The three add up to what it needs.
string[] joints
float64[] muscle_effort
float64[] actuator_effort  # of the model's actuators, reserves and the root's residuals
float64[] shortfall  # what nothing makes; where it is not 0, the activations miss the moment
