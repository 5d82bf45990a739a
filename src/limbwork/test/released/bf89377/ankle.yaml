version: 1
pitch_axis: [0, 1, 0]
roll_axis: [1, 0, 0]
max_tilt_deg: 30
pitch_limits_deg: [-25, 20]
roll_limits_deg: [-15, 15]
motors:
  a:  # the upper motor, whose rod goes to the left of the heel
    shaft_point: [-0.04, 0, 0.24]
    shaft_axis: [-1, 0, 0]
    crank_tip: [-0.04, 0.05, 0.24]
    foot_anchor: [-0.05, 0.052, -0.011]
    rod_length: 0.25120708588732127
    limits_deg: [-70, 70]
    sign: -1          # if the drive counts against shaft_axis
    zero_offset: 0.1  # rad that the drive reads at neutral
    max_speed: 20     # rad/s
    max_torque: 25    # N m
  b:  # the lower motor, whose rod goes to the right
    shaft_point: [-0.04, 0, 0.17]
    shaft_axis: [-1, 0, 0]
    crank_tip: [-0.04, -0.05, 0.17]
    foot_anchor: [-0.05, -0.052, -0.011]
    rod_length: 0.181287065175649
    limits_deg: [-70, 70]
