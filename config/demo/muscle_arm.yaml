# Large enough to read from where the demo's camera stands.
/**/muscle_arm:
  ros__parameters:
    font: script
    text_height: 0.05
    text_width: 0.4
    text_origin: [-0.18, 0.45]
