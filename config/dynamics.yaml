/**/dynamics:
  ros__parameters:
    floating_base: false  # true adds root_x ... root_qw ahead of the model's own coordinates
    reduced: false  # true folds mimic joints, couplers and locks into the independent joints
    damping: false  # true adds the joints' viscous friction to inverse dynamics
    # gravity: [0.0, 0.0, -9.81]  # left out, it is the model's own
    # xacro_args: "legs:=2 hands:=false"  # for a xacro model
    # armature: 0.01  # rotor inertia at every driven joint, kg·m²; left out, the model's own
    # armature.left_knee: 0.025  # and at one joint
    # joints: [left_hip, left_knee]  # of joint_efforts and of requests with no names; left out, all
    other_joints: default  # joints that aren't named are held at their default, as measured, or refuse
    state_timeout: 0.5  # seconds for which a measured position holds
    publish_efforts: false  # true publishes joint_efforts for the poses on joint_states
    effort_delay: 0.05  # seconds by which they lag; more smooths more
