# The six legs of Drosophila melanogaster. The dimensions are NeuroMechFly's (Lobato-Rios et al.,
# Nature Methods 19, 620), with the limits and first pose that SeqIKPy takes for walking (Özdil et
# al., JOSS 11(117), 8557), except that CTr_pitch and FTi_pitch bend one way only, as a fly's do.
# x is forward, y left and z up; at zero the legs hang along -z.
# A keypoint is named for the segment that starts there. The template gives the segment lengths.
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
    - {name: RF_CTr_pitch, axis: y, stage: 2, lower: -180, upper: 0, initial: -123}
    - {name: RF_CTr_roll, axis: z, stage: 3, lower: -180, upper: 180, initial: -72}
    - {name: RF_FTi_pitch, axis: y, stage: 3, lower: 0, upper: 180, initial: 85}
    - {name: RF_TiTa_pitch, axis: y, stage: 4, lower: -180, upper: 0, initial: 0}
RM:
  keypoints: [RM_Coxa, RM_Femur, RM_Tibia, RM_Tarsus, RM_Claw]
  length_unit: mm
  template:
    RM_Coxa: [0.0, -0.125, 0.0]
    RM_Femur: [0.0, -0.125, -0.182]
    RM_Tibia: [0.0, -0.125, -0.965]
    RM_Tarsus: [0.0, -0.125, -1.633]
    RM_Claw: [0.0, -0.125, -2.328]
  angle_unit: deg
  joints:
    - {name: RM_ThC_yaw, axis: x, stage: 1, lower: -50, upper: 50, initial: 26}
    - {name: RM_ThC_pitch, axis: y, stage: 1, lower: -180, upper: 180, initial: 21}
    - {name: RM_ThC_roll, axis: z, stage: 2, lower: -180, upper: 0, initial: -18}
    - {name: RM_CTr_pitch, axis: y, stage: 2, lower: -180, upper: 0, initial: -123}
    - {name: RM_CTr_roll, axis: z, stage: 3, lower: -180, upper: 180, initial: -72}
    - {name: RM_FTi_pitch, axis: y, stage: 3, lower: 0, upper: 180, initial: 85}
    - {name: RM_TiTa_pitch, axis: y, stage: 4, lower: -180, upper: 0, initial: 0}
RH:
  keypoints: [RH_Coxa, RH_Femur, RH_Tibia, RH_Tarsus, RH_Claw]
  length_unit: mm
  template:
    RH_Coxa: [-0.215, -0.087, -0.073]
    RH_Femur: [-0.215, -0.087, -0.272]
    RH_Tibia: [-0.215, -0.087, -1.108]
    RH_Tarsus: [-0.215, -0.087, -1.793]
    RH_Claw: [-0.215, -0.087, -2.588]
  angle_unit: deg
  joints:
    - {name: RH_ThC_yaw, axis: x, stage: 1, lower: -50, upper: 50, initial: 26}
    - {name: RH_ThC_pitch, axis: y, stage: 1, lower: -50, upper: 50, initial: 4}
    - {name: RH_ThC_roll, axis: z, stage: 2, lower: -180, upper: 0, initial: -18}
    - {name: RH_CTr_pitch, axis: y, stage: 2, lower: -180, upper: 0, initial: -123}
    - {name: RH_CTr_roll, axis: z, stage: 3, lower: -180, upper: 180, initial: -72}
    - {name: RH_FTi_pitch, axis: y, stage: 3, lower: 0, upper: 180, initial: 85}
    - {name: RH_TiTa_pitch, axis: y, stage: 4, lower: -180, upper: 0, initial: 0}
LF:
  keypoints: [LF_Coxa, LF_Femur, LF_Tibia, LF_Tarsus, LF_Claw]
  length_unit: mm
  template:
    LF_Coxa: [0.35, 0.27, 0.4]
    LF_Femur: [0.35, 0.27, -0.025]
    LF_Tibia: [0.35, 0.27, -0.731]
    LF_Tarsus: [0.35, 0.27, -1.249]
    LF_Claw: [0.35, 0.27, -1.912]
  angle_unit: deg
  joints:
    - {name: LF_ThC_yaw, axis: x, stage: 1, lower: -180, upper: 180, initial: -26}
    - {name: LF_ThC_pitch, axis: y, stage: 1, lower: -90, upper: 90, initial: -4}
    - {name: LF_ThC_roll, axis: z, stage: 2, lower: -180, upper: 180, initial: 18}
    - {name: LF_CTr_pitch, axis: y, stage: 2, lower: -180, upper: 0, initial: -123}
    - {name: LF_CTr_roll, axis: z, stage: 3, lower: -180, upper: 180, initial: 72}
    - {name: LF_FTi_pitch, axis: y, stage: 3, lower: 0, upper: 180, initial: 85}
    - {name: LF_TiTa_pitch, axis: y, stage: 4, lower: -180, upper: 0, initial: 0}
LM:
  keypoints: [LM_Coxa, LM_Femur, LM_Tibia, LM_Tarsus, LM_Claw]
  length_unit: mm
  template:
    LM_Coxa: [0.0, 0.125, 0.0]
    LM_Femur: [0.0, 0.125, -0.182]
    LM_Tibia: [0.0, 0.125, -0.965]
    LM_Tarsus: [0.0, 0.125, -1.633]
    LM_Claw: [0.0, 0.125, -2.328]
  angle_unit: deg
  joints:
    - {name: LM_ThC_yaw, axis: x, stage: 1, lower: -50, upper: 50, initial: -26}
    - {name: LM_ThC_pitch, axis: y, stage: 1, lower: -180, upper: 180, initial: 21}
    - {name: LM_ThC_roll, axis: z, stage: 2, lower: 0, upper: 180, initial: 18}
    - {name: LM_CTr_pitch, axis: y, stage: 2, lower: -180, upper: 0, initial: -123}
    - {name: LM_CTr_roll, axis: z, stage: 3, lower: -180, upper: 180, initial: 72}
    - {name: LM_FTi_pitch, axis: y, stage: 3, lower: 0, upper: 180, initial: 85}
    - {name: LM_TiTa_pitch, axis: y, stage: 4, lower: -180, upper: 0, initial: 0}
LH:
  keypoints: [LH_Coxa, LH_Femur, LH_Tibia, LH_Tarsus, LH_Claw]
  length_unit: mm
  template:
    LH_Coxa: [-0.215, 0.087, -0.073]
    LH_Femur: [-0.215, 0.087, -0.272]
    LH_Tibia: [-0.215, 0.087, -1.108]
    LH_Tarsus: [-0.215, 0.087, -1.793]
    LH_Claw: [-0.215, 0.087, -2.588]
  angle_unit: deg
  joints:
    - {name: LH_ThC_yaw, axis: x, stage: 1, lower: -50, upper: 50, initial: -26}
    - {name: LH_ThC_pitch, axis: y, stage: 1, lower: -50, upper: 50, initial: 4}
    - {name: LH_ThC_roll, axis: z, stage: 2, lower: 0, upper: 180, initial: 18}
    - {name: LH_CTr_pitch, axis: y, stage: 2, lower: -180, upper: 0, initial: -123}
    - {name: LH_CTr_roll, axis: z, stage: 3, lower: -180, upper: 180, initial: 72}
    - {name: LH_FTi_pitch, axis: y, stage: 3, lower: 0, upper: 180, initial: 85}
    - {name: LH_TiTa_pitch, axis: y, stage: 4, lower: -180, upper: 0, initial: 0}
