# For a real robot: copy it, and give it to ankle.launch.xml as `params`. See docs/robot.md.
# Nothing moves until ankle_command/enable is called. After a fault, call reset and enable.
/**/ankle_command:
  ros__parameters:
    joint_names: [left_ankle_pitch, left_ankle_roll, right_ankle_pitch, right_ankle_roll]
    motor_names: [left_ankle_motor_a, left_ankle_motor_b, right_ankle_motor_a, right_ankle_motor_b]
    mode: position           # or velocity, effort, pd, impedance
    latch_faults: true       # a bad or stale input stops both ankles, also once it is good again
    start_enabled: false     # or a respawn would clear the fault
    command_timeout: 0.1     # s; several periods of your controller
    state_timeout: 0.05      # s; several periods of your driver
    fallback_damping: 0.2    # N m s/rad at each motor, when a torque can't be trusted
    forward_commands: false  # also publish arrays for forward command controllers

/**/ankle_state:
  ros__parameters:
    joint_names: [left_ankle_pitch, left_ankle_roll, right_ankle_pitch, right_ankle_roll]
    motor_names: [left_ankle_motor_a, left_ankle_motor_b, right_ankle_motor_a, right_ankle_motor_b]
    state_timeout: 0.05
