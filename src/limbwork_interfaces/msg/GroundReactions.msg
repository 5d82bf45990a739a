# The loads that a motion implies. They are predicted, and not measured.

std_msgs/Header header  # the moment that they are for; the markers' frame, which is their "world"
Load[] loads            # on each foot, through its centre of pressure; then on each other contact
bool valid              # false while no contact explains the motion, or the feet slide
float64 floor_height    # m along the up axis, as given or as found
float64 belt_speed      # m/s; 0 overground
