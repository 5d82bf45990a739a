# The muscle arm after a step. Points are in header.frame_id, whose origin is the shoulder.
# An arm of two links has zeros in the wrist's places.

uint8 RELAXED=0    # no fresh command
uint8 EXCITED=1    # driven by the excitations topic
uint8 REACHING=2   # driven by the controller, towards the target
uint8 PAUSED=3
uint8 WRITING=4    # driven by the controller, along strokes

std_msgs/Header header
uint8 mode
uint64 steps                # taken since the last reset
float64[3] angles           # rad: shoulder, elbow, wrist
float64[3] speeds           # rad/s
float64[3] link_lengths     # m

string[] muscle_names
float64[] moment_arms       # m: three for each muscle, about shoulder, elbow and wrist
float64[] excitations       # of the last step, before noise
float64[] activations       # 0..1
float64[] forces            # N
float64[] fatigue           # the share of strength that is lost

float64 pressure_command    # of the last step, before noise
float64 pressure            # 0..1
geometry_msgs/Point tip     # m
geometry_msgs/Point target  # m; meaningful while REACHING or WRITING
