# A right arm that writes on a desk: three links in a horizontal plane, eight muscles, SI units.
# The shoulder is the origin, +x is to the right, +y away from the body; angles turn anticlockwise.
version: 1

links:  # uniform thin rods, each with the joint that it starts at
  - {joint: shoulder, length: 0.30, mass: 2.0, damping: 0.35, stiffness: 3.0, rest: 0.5, lower: -0.2, upper: 2.2}
  - {joint: elbow, length: 0.27, mass: 1.3, damping: 0.25, stiffness: 3.0, rest: 1.6, lower: 0.25, upper: 2.7}
  - {joint: wrist, length: 0.10, mass: 0.5, damping: 0.06, stiffness: 0.6, rest: 0.25, lower: -1.1, upper: 1.1}
limit_stiffness: 40.0  # N m/rad beyond a joint limit

muscles:  # moment arms about the shoulder, elbow and wrist
  - {name: shoulder_flexor, max_force: 800, moment_arms: [0.030, 0, 0]}
  - {name: shoulder_extensor, max_force: 800, moment_arms: [-0.030, 0, 0]}
  - {name: elbow_flexor, max_force: 600, moment_arms: [0, 0.025, 0]}
  - {name: elbow_extensor, max_force: 600, moment_arms: [0, -0.025, 0]}
  - {name: biarticular_flexor, max_force: 500, moment_arms: [0.020, 0.020, 0]}
  - {name: biarticular_extensor, max_force: 500, moment_arms: [-0.020, -0.020, 0]}
  - {name: wrist_flexor, max_force: 220, moment_arms: [0, 0, 0.012]}
  - {name: wrist_extensor, max_force: 220, moment_arms: [0, 0, -0.012]}

every_muscle:  # a muscle may give any of these a value of its own
  max_speed: 1.0  # m/s, the fastest shortening that still makes force
  optimal_length: 0.10  # m
  length_slope: 2.0  # relative force gained per optimal length of stretch
  rise_time: 0.030  # s
  fall_time: 0.050  # s
  fatigue_rate: 0.006  # 1/s
  recovery_rate: 0.0012  # 1/s
  excitation_noise: 0.05  # standard deviation, relative to the excitation

pressure_time: 0.015  # s, the lag of the pen's pressure
pressure_noise: 0.06  # standard deviation, relative to the command
noise_time: 0.015  # s, how long the noise stays correlated
