"""A fly's head and antennae, posed by known turns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from seqik_kinematics import place

from limbwork import LimbworkError, Series
from limbwork.formats import read_motion, write_markers
from limbwork.seqik import BodyFrame, head_angles, load_chains

TURNS = np.linspace(-0.5, 0.5, 21)
NAMES = [f"{side}_Antenna_{end}" for side in "LR" for end in ("base", "edge")]
NAMES += ["Neck", "L_wing", "R_wing"]
NECK, WINGS = np.array([0.53, 0, 1.3]), [[0.08, 0.4, 1.43], [0.08, -0.4, 1.43]]
BASES, ANTENNA = np.array([[1.01, 0.1, 1.41], [1.01, -0.1, 1.41]]), [0.05, 0, -0.27]
REST = np.array([0, 0, 0, np.pi / 2, 0, np.pi / 2, 0])


def fly(head=(0, 0, 0), antennae=(0, 0, 0)):
    """Turned about these axes by each of `TURNS`."""
    skull, feeler = (Rotation.from_rotvec(np.outer(TURNS, axis)) for axis in (head, antennae))
    ends = [skull.apply(x - NECK + k * feeler.apply(ANTENNA)) + NECK for x in BASES for k in (0, 1)]
    points = np.stack(np.broadcast_arrays(*ends, NECK, *WINGS), axis=1)
    return Series(np.arange(len(TURNS)) / 100, NAMES, points, "mm")


@pytest.mark.parametrize(
    ("pose", "changes"),
    [
        ({"head": (1, 0, 0)}, [1, None, 0, 0, 0, 0, 0]),
        ({"head": (0, 1, 0)}, [0, 1, 0, None, 0, None, 0]),
        ({"head": (0, 0, 1)}, [0, None, 1, None, None, None, None]),
        ({"antennae": (0, 1, 0)}, [0, 0, 0, 0, 1, 0, 1]),
        ({"antennae": (1, 0, 0)}, [0, 0, 0, -1, None, 1, None]),
    ],
)
def test_a_turn_about_one_axis_is_that_angle(pose, changes):
    angles = head_angles(fly(**pose)).values - REST
    for column, change in zip(angles.T, changes, strict=True):
        if change is not None:
            assert_allclose(column, change * TURNS, atol=1e-12)


def test_alignment_needs_no_neck_and_takes_any_size_and_place():
    posed = fly(antennae=(1, 1, 0))
    raw = Series(posed.times, NAMES, 37 * posed.values + 5).select([*NAMES[:4], *NAMES[5:]])
    assert_allclose(head_angles(raw, align=True).values, head_angles(posed).values, atol=1e-12)
    with pytest.raises(LimbworkError, match=r"unknown marker 'Neck'.*--align"):
        head_angles(raw)
    raw.values[:, 4] = np.nan
    with pytest.raises(LimbworkError, match="size is unknown"):
        head_angles(raw, align=True)


def test_the_lab_s_axes_do_not_matter_and_a_gap_costs_only_its_angles():
    posed = fly((1, 2, 1), (1, 1, 0))
    posed.values[3, 1] = np.nan
    expected = head_angles(posed).values
    assert np.argwhere(np.isnan(expected)).tolist() == [[3, 3], [3, 4]]
    y_up = Series(posed.times, NAMES, posed.values[..., [0, 2, 1]] * [1, 1, -1])
    assert_allclose(head_angles(y_up, up_axis="y").values, expected, atol=1e-12)
    nose = np.broadcast_to([[1.0, 0, 1.43]], (len(TURNS), 1, 3))
    turns = Rotation.from_rotvec(np.outer(TURNS, [3, 2, 5])).as_matrix()
    points = np.einsum("fij,fkj->fki", turns, np.hstack([posed.values, nose]))
    trunk = BodyFrame("L_wing", "R_wing", "front", "front")
    tumbling = head_angles(Series(posed.times, [*NAMES, "front"], points), body_frame=trunk)
    assert_allclose(tumbling.values, expected, atol=1e-12)


def test_the_command_writes_them_beside_the_legs(call_limbwork):
    head, leg = fly((1, 0, 0)), load_chains("fly")["RF"]
    points = place(leg, [[joint.initial for joint in leg.joints]] * len(TURNS))
    names = ["base_anten_L", *NAMES[1:], *leg.keypoints]
    write_markers("fly.trc", Series(head.times, names, np.hstack([head.values, points]), "mm"))
    line = "seqik fly fly.trc -o a.mot --degrees --head"
    assert "the head needs an unknown marker 'L_Antenna_base'" in call_limbwork(line, 2)
    call_limbwork(f"{line} --map L_Antenna_base=base_anten_L")
    assert_allclose(read_motion("a_head.mot")["head_roll"], TURNS, atol=1e-9)
