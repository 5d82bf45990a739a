# What the muscle arm is to write: four arrays of one length. A stroke is a run of samples with pressure.

std_msgs/Header header  # its frame is the arm's, or empty
float64[] times         # s, increasing, from any start
float64[] x             # m from the shoulder
float64[] y
float64[] pressure      # 0 is in the air, up to 1
