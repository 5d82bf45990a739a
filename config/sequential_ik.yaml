# Give `chains` here or as a launch argument. docs/nodes.md explains each parameter.
/**/sequential_ik:
  ros__parameters:
    marker_type: markers  # or mocap4r2, pose_array, points
    marker_units: m
    up_axis: z  # or "y", -y, ...
    # marker_map: [L_shoulder=LSHO, L_elbow=7]  # the stream's name, index or topic
    # limbs: [L_arm]
    keep_zeros: false
    newest_only: false
    silence_timeout: 3.0
    estimate_lengths: false
    calibration_frames: 100
    poor_fit: 0.5
