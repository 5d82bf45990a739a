# A plain figure, parents first: X is forward, Y up and Z to the right, in round metres and kg.
# A segment joins its parent `at` a point, and has the inertia of a solid `box`.
trunk:
  pelvis: {parent: ground, at: [0, 0, 0], mass: 10, centre: [-0.02, 0, 0], box: [0.18, 0.18, 0.3],
    turns: {pelvis_tilt: [0, 0, 1], pelvis_list: [1, 0, 0], pelvis_rotation: [0, 1, 0]},
    markers: {ASIS_r: [0.08, 0.02, 0.13], ASIS_l: [0.08, 0.02, -0.13], sacrum: [-0.12, 0.03, 0]}}
  torso: {parent: pelvis, at: [-0.02, 0.09, 0], mass: 30, centre: [0, 0.29, 0], box: [0.2, 0.62, 0.32],
    turns: {lumbar_extension: [0, 0, 1], lumbar_bending: [1, 0, 0], lumbar_rotation: [0, 1, 0]},
    markers: {sternum: [0.11, 0.3, 0], C7: [-0.07, 0.46, 0], head: [0.02, 0.68, 0],
      acromion_r: [0, 0.43, 0.19], acromion_l: [0, 0.43, -0.19]}}
right:  # the left side is its mirror image; `above` helps to measure a segment whose markers are close
  thigh: {parent: pelvis, at: [0, -0.08, 0.09], mass: 7.5, centre: [0, -0.18, 0], box: [0.13, 0.42, 0.13],
    turns: {hip_flexion: [0, 0, 1], hip_adduction: [1, 0, 0], hip_rotation: [0, 1, 0]},
    markers: {thigh: [0.09, -0.15, 0.04], knee: [0, -0.42, 0.06], knee_inner: [0, -0.42, -0.05]}}
  shank: {parent: thigh, at: [0, -0.42, 0], mass: 3.2, centre: [0, -0.18, 0], box: [0.09, 0.41, 0.09],
    turns: {knee_flexion: [0, 0, -1]}, above: [knee],
    markers: {shin: [0.05, -0.12, 0.01], ankle: [0, -0.41, 0.045]}}
  foot: {parent: shank, at: [0, -0.41, 0], mass: 1, centre: [0.05, -0.04, 0], box: [0.24, 0.06, 0.09],
    turns: {ankle_flexion: [0, 0, 1]}, markers: {heel: [-0.07, -0.04, 0], toe: [0.17, -0.04, 0]}}
  upper_arm: {parent: torso, at: [0, 0.39, 0.2], mass: 1.9, centre: [0, -0.13, 0], box: [0.08, 0.29, 0.08],
    turns: {shoulder_flexion: [0, 0, 1], shoulder_abduction: [-1, 0, 0]},
    markers: {arm: [0.04, -0.1, 0.04], elbow: [0, -0.29, 0.04]}}
  forearm: {parent: upper_arm, at: [0, -0.29, 0], mass: 1.4, centre: [0, -0.17, 0], box: [0.06, 0.4, 0.06],
    turns: {elbow_flexion: [0, 0, 1]}, above: [elbow],
    markers: {wrist: [0, -0.25, 0.03], knuckle: [0, -0.35, 0.02]}}
muscles:  # the right leg's, in the gait example: newtons, the fibres' length, and the points of the path
  iliopsoas: [2500, 0.12, [pelvis, 0.03, 0.03, 0.07], [pelvis, 0.045, -0.08, 0.09], [thigh, 0.01, -0.08, 0]]
  gluteus_maximus: [2500, 0.16, [pelvis, -0.09, 0, 0.07], [pelvis, -0.07, -0.1, 0.09], [thigh, -0.02, -0.14, 0.01]]
  abductor_front: [1500, 0.08, [pelvis, 0.04, 0.04, 0.13], [thigh, 0, -0.02, 0.06]]
  abductor_back: [1500, 0.08, [pelvis, -0.06, 0.02, 0.11], [thigh, 0, -0.02, 0.06]]
  adductors: [2000, 0.13, [pelvis, 0, -0.11, 0.02], [thigh, 0, -0.22, 0]]
  hamstrings: [2500, 0.14, [pelvis, -0.06, -0.12, 0.08], [shank, -0.03, -0.05, 0]]
  rectus_femoris: [1200, 0.12, [pelvis, 0.045, -0.04, 0.1], [thigh, 0.05, -0.42, 0], [shank, 0.045, -0.03, 0]]
  vasti: [5000, 0.12, [thigh, 0.03, -0.2, 0], [thigh, 0.05, -0.42, 0], [shank, 0.045, -0.03, 0]]
  gastrocnemius: [2000, 0.08, [thigh, -0.025, -0.39, 0], [foot, -0.05, -0.03, 0]]
  soleus: [5000, 0.1, [shank, -0.02, -0.15, 0], [foot, -0.05, -0.03, 0]]
  tibialis_anterior: [2000, 0.1, [shank, 0.02, -0.16, 0], [shank, 0.035, -0.39, 0], [foot, 0.1, -0.03, 0]]
