# A foot on the ground, or any other body that rests on something or grips it.

string body                    # a body (a URDF's link) or frame of the model
geometry_msgs/Point[] points   # m in its frame: the corners of a sole, or one point for a point foot
float64 friction 0.7           # the largest ratio of sideways to pressing force
geometry_msgs/Vector3 normal   # the way the ground pushes, in the world's axes; zeros for square to
                               # the sole, or upwards if the points span no plane
bool fixed                     # it can pull and twist without limit, and needs no points
