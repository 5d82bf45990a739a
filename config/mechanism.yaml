# The defaults. For a real robot, set latch_faults to true and start_enabled to false.
# `mechanisms`, `names`, `joints` and `motors` may stand here too: keep them the same for both nodes.
/**/mechanism_command:
  ros__parameters:
    mode: position                # or velocity, effort, pd, impedance
    latch_faults: false           # true: a bad or stale input stops all, until reset and enabled
    start_enabled: true
    command_timeout: 0.1          # s
    state_timeout: 0.05           # s
    fallback_damping: 0.2         # N m s/rad at each motor that turns, when a torque can't be trusted
    fallback_slide_damping: 20.0  # N s/m at each that slides
    forward_commands: false       # also publish arrays for forward command controllers

/**/mechanism_state:
  ros__parameters:
    state_timeout: 0.05
