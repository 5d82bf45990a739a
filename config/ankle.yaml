# The defaults. For a real robot, start from ankle_robot.yaml. Keep the names the same for both nodes.
/**/ankle_command:
  ros__parameters:
    joint_names: [left_ankle_pitch, left_ankle_roll, right_ankle_pitch, right_ankle_roll]
    motor_names: [left_ankle_motor_a, left_ankle_motor_b, right_ankle_motor_a, right_ankle_motor_b]
    mode: position           # or velocity, effort, pd, impedance
    command_timeout: 0.1     # s
    state_timeout: 0.05      # s
    fallback_damping: 0.2    # N m s/rad at each motor, when a torque can't be trusted
    forward_commands: false  # also publish arrays for forward command controllers

/**/ankle_state:
  ros__parameters:
    joint_names: [left_ankle_pitch, left_ankle_roll, right_ankle_pitch, right_ankle_roll]
    motor_names: [left_ankle_motor_a, left_ankle_motor_b, right_ankle_motor_a, right_ankle_motor_b]
