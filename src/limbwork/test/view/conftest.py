import numpy as np
import pytest

from limbwork import Series, load_model
from limbwork.formats import write_markers, write_motion
from limbwork.kinematics import marker_positions

PENDULUM = """version 4
gravity 0 -9.81 0
segment upper
    rt 0 0 0 xyz 0 1 0
    rotations z
    mass 1
    com 0 -0.2 0
endsegment
segment lower
    parent upper
    rt 0 0 0 xyz 0 -0.4 0
    rotations z
    mass 1
    com 0 -0.15 0
endsegment
marker knee
    parent upper
    position 0.02 -0.4 0
endmarker
marker toe
    parent lower
    position 0 -0.3 0.01
endmarker
marker shin
    parent lower
    position 0.03 -0.1 0
endmarker
"""


@pytest.fixture
def swing(tmp_path):
    """A model, a motion of it, and markers at twice the rate of which the toe's is 5 mm off."""
    paths = [tmp_path / name for name in ("pendulum.bioMod", "swing.mot", "swing.trc")]
    paths[0].write_text(PENDULUM)
    model, times = load_model(paths[0]), np.arange(21) / 20
    q = np.column_stack([np.sin(times), -times])
    write_motion(paths[1], Series(times[::2], model.coordinate_names, q[::2], "rad"), degrees=True)
    points = marker_positions(model, q) + np.outer([0, 1, 0], [0, 0, 0.005])
    write_markers(paths[2], Series(times, model.marker_names, points, "m"))
    return *paths, marker_positions(model, q)
