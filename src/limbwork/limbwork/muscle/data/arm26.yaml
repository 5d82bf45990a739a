# The common arm of two joints and six muscles, in a horizontal plane, in SI units. Its links follow
# Nijhof and Kouwenhoven (2000) and its muscles Kistemaker, Wong and Gribble (2010), with the numbers
# of MotorNet's RigidTendonArm26. The shoulder is the origin; angles turn anticlockwise.
version: 1

links:  # centre: m from the joint to the centre of mass; inertia: kg m² about that centre
  - {joint: shoulder, length: 0.309, mass: 1.82, centre: 0.135, inertia: 0.051,
     damping: 0, stiffness: 0, rest: 0.8, lower: 0, upper: 2.356}
  - {joint: elbow, length: 0.333, mass: 1.43, centre: 0.165, inertia: 0.057,
     damping: 0, stiffness: 0, rest: 1.6, lower: 0, upper: 2.705}
limit_stiffness: 400.0  # N m/rad beyond a joint limit
gravity: [0, 0]  # m/s² in the plane; [0, -9.81] stands it upright

muscle_model: kistemaker
# moment_arms: m, at the rest posture; moment_arm_slopes: m/rad, how each grows with its joint's angle
# rest_length, optimal_length: m, of the fibres at the rest posture, and where they are strongest
# max_speed: m/s, the unit of speed in Hill's curve
muscles:
  - {name: pectoralis, max_force: 838, moment_arms: [0.03, 0],
     rest_length: 0.13512389, optimal_length: 0.134, max_speed: 1.34}
  - {name: deltoid, max_force: 1207, moment_arms: [-0.03, 0],
     rest_length: 0.14307611, optimal_length: 0.140, max_speed: 1.40}
  - {name: brachioradialis, max_force: 1422, moment_arms: [0, 0.0268], moment_arm_slopes: [0, 0.008],
     rest_length: 0.08126, optimal_length: 0.092, max_speed: 0.92}
  - {name: triceps_lateral, max_force: 1549, moment_arms: [0, -0.01796], moment_arm_slopes: [0, 0.0044],
     rest_length: 0.082868, optimal_length: 0.093, max_speed: 0.93}
  - {name: biceps, max_force: 414, moment_arms: [0.03, 0.03424], moment_arm_slopes: [0, 0.0114],
     rest_length: 0.11183189, optimal_length: 0.137, max_speed: 1.37}
  - {name: triceps_long, max_force: 603, moment_arms: [-0.03, -0.01976], moment_arm_slopes: [0, 0.0064],
     rest_length: 0.09858411, optimal_length: 0.127, max_speed: 1.27}

every_muscle:  # a muscle may give any of these a value of its own
  slack_length: 1.4  # optimal lengths, beyond which a fibre pulls passively
  rise_time: 0.015  # s, at a third of full activation
  fall_time: 0.050  # s, likewise
  fatigue_rate: 0  # 1/s
  recovery_rate: 0  # 1/s
  excitation_noise: 0.05  # standard deviation, relative to the excitation

pressure_time: 0.015  # s, the lag of the pen's pressure
pressure_noise: 0.06  # standard deviation, relative to the command
noise_time: 0.015  # s, how long the noise stays correlated
