# Give `file`, `rate`, `units` and `loop` here or as launch arguments.
/**/marker_player:
  ros__parameters:
    frame_id: world
    speed: 1.0
    subscribers: 1     # wait for so many, so that the first frames are not lost
    start_delay: 0.5   # seconds more, for them to finish connecting
    subject: ""        # whose markers, where names read "NAME:marker"
    topic: ""  # of a bag that has several
    fill_gaps: 0.0     # seconds
    keep_zeros: false  # (0, 0, 0) is a hidden marker
