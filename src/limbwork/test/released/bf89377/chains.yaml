version: 1
RF:
  keypoints: [RF_Coxa, RF_Femur, RF_Tibia, RF_Tarsus, RF_Claw]
  length_unit: mm
  template:
    RF_Coxa: [0.35, -0.27, 0.4]
    RF_Femur: [0.35, -0.27, -0.025]
    RF_Tibia: [0.35, -0.27, -0.731]
    RF_Tarsus: [0.35, -0.27, -1.249]
    RF_Claw: [0.35, -0.27, -1.912]
  angle_unit: deg
  joints:
    - {name: RF_ThC_yaw, axis: x, stage: 1, lower: -180, upper: 180, initial: 26}
    - {name: RF_ThC_pitch, axis: y, stage: 1, lower: -90, upper: 90, initial: -4}
    - {name: RF_ThC_roll, axis: z, stage: 2, lower: -180, upper: 180, initial: -18}
    - {name: RF_CTr_pitch, axis: y, stage: 2, lower: -180, upper: 180, initial: -123}
    - {name: RF_CTr_roll, axis: z, stage: 3, lower: -180, upper: 180, initial: -72}
    - {name: RF_FTi_pitch, axis: y, stage: 3, lower: -180, upper: 180, initial: 85}
    - {name: RF_TiTa_pitch, axis: y, stage: 4, lower: -180, upper: 0, initial: 0}
L_arm:
  keypoints: [L_shoulder, L_elbow, L_wrist]
  segment_lengths: estimate
  angle_unit: deg
  hold_within: 3  # or marker noise would spin a straight arm
  joints:
    - {name: L_shoulder_flexion, axis: -y, stage: 1, lower: -90, upper: 200}
    - {name: L_shoulder_abduction, axis: x, stage: 1, lower: -90, upper: 180}
    - {name: L_shoulder_rotation, axis: -z, stage: 2, lower: -200, upper: 200}
    - {name: L_elbow_flexion, axis: -y, stage: 2, lower: 0, upper: 170, initial: 10}
  body_frame: {left: L_shoulder, right: R_shoulder, below: pelvis}
