# Give `model` and `tasks` here or as launch arguments. docs/nodes.md explains each parameter.
/**/marker_ik:
  ros__parameters:
    marker_type: markers  # or mocap4r2, pose_array, points
    marker_units: m
    # marker_map: [RHip=RASI, RKnee=7]  # the stream's name, index or topic
    # markers: [RHip, RKnee, RAnkle]
    # joint_map: [knee_angle_r=right_knee]
    # unclamp: [pelvis_rotation]
    up_axis: model  # or auto, or the stream's own: z, "y", -y, ...
    floating_base: false
    steadiness: 0.0
    lag: 0.0  # 0.1 smooths markerless keypoints
    newest_only: true
    keep_zeros: false
    silence_timeout: 3.0
    check_size: true
    poor_fit: 0.06
    torques: false
    torque_delay: 0.05
    loads: none  # predict gives ground reactions, and torques under them
    # floor_height: 0.0
    # belt_speed: 1.2
    # contact: [pelvis@0.52]
    activations: false  # of the muscles; those of a leg that stands need loads: predict
    reserves: 0.0
