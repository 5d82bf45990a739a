# Give the files `controller` and `arm` here or as launch arguments.
/**/muscle_arm:
  ros__parameters:
    joint_names: [arm_shoulder, arm_elbow, arm_wrist]
    frame_id: arm_base
    rate: 125.0  # states a second; 1 / dt publishes every step
    command_timeout: 0.5  # seconds after the last excitations until the muscles relax
    dt: 0.004
    substeps: 2
    force_velocity: hill
    noise: true
    fatigue: true
    seed: 0
    font: print  # or script
    text_height: 0.012  # m, of a capital
    text_width: 0.2  # m, of a line
    text_speed: 1.0
