"""Linkages with gears, with folds near their workspace, or with rounded angles; and slips."""

import numpy as np
import pytest
import torch
from exported_c import Exported
from mechanism_samples import EXAMPLE, example, four_bar, mjcf, names, parallel, poses
from numpy.testing import assert_allclose
from torch.autograd import forward_ad

from limbwork import LimbworkError
from limbwork.mechanism import c_header, check_mechanism, clamp, joint_grid, load_mechanism

KNEE = {"joints": "knee", "motors": "motor"}
ANKLE = EXAMPLE.parents[1] / "geometry" / "reference.yaml"

# A wrist on two cylinders and a crank. Near its edge, a stride can land past a fold.
FOLDING = mjcf(
    """<body pos="-0.049 0.048 0.15"><joint axis="1 0 0"/><joint pos="0 0 -0.01"/><geom/>
      <body name="r0"><joint name="m0" type="slide" axis="-0.00073 -0.016 -0.16"/><geom/></body>
    </body>
    <body name="c1" pos="-0.0068 -0.06 0.2"><joint name="m1" axis="0.048 0.99 -0.086"/><geom/>
    </body>
    <body pos="0.055 0.11 0.25"><joint type="ball"/><geom/>
      <body name="r2"><joint name="m2" type="slide" axis="-0.0051 -0.1 -0.27"/><geom/></body></body>
    <body name="foot"><joint name="j0" axis="1 0 0" pos="0.0051 0.0075 0.0012" range="-0.6 0.4"/>
      <joint name="j1" pos="-0.0079 0.0013 -0.0078" range="-0.6 0.4"/>
      <joint name="j2" axis="0 0 1" pos="0.00016 -0.0038 0.011" range="-0.6 0.4"/><geom/>
      <body name="r1" pos="-0.047 -0.046 -0.011"><joint type="ball"/><geom/></body></body>""",
    """<connect body1="r0" body2="foot" anchor="-0.001 -0.015 -0.166"/>
    <connect body1="c1" body2="r1" anchor="-0.046 0.0091 0.0051"/>
    <connect body1="r2" body2="foot" anchor="-0.0051 -0.1 -0.27"/>""",
)


@pytest.fixture
def made(tmp_path):
    def load(text, named=KNEE, keys=""):
        (tmp_path / "robot.xml").write_text(text)
        (path := tmp_path / "robot.yaml").write_text(f"model: robot.xml\n{keys}")
        return load_mechanism(path, **named)

    return load


def geared(text, kind, ratio):
    """With m0 behind a transmission, which moves the loop by ``ratio`` for each unit of it."""
    rotor = f'<body><joint name="m0" type="{kind}"/><geom/></body><body name="foot">'
    gear = f'<joint joint1="output" joint2="m0" polycoef="0 {ratio}"/></equality>'
    text = text.replace('name="m0"', 'name="output"')
    return text.replace('<body name="foot">', rotor).replace("</equality>", gear)


GEARS = pytest.mark.parametrize(
    ("drive", "kind", "ratio"),
    [
        ("crank", "hinge", 0.01),
        ("crank", "slide", 1),
        ("slider", "hinge", -0.0008),
        ("slider", "slide", 0.05),
        ("cylinder", "hinge", 0.0004),
    ],
)


@GEARS
def test_a_gear_a_screw_or_a_rack_only_scales_its_motor(made, drive, kind, ratio):
    text = parallel(2, drive=drive)
    plain, mechanism = made(text, names(2)), made(geared(text, kind, ratio), names(2))
    theta = mechanism.joint_to_motor(q := poses(plain))
    assert_allclose(theta * [ratio, 1], plain.joint_to_motor(q), atol=1e-10)
    assert_allclose(mechanism.motor_to_joint(theta), q, atol=1e-10)
    assert_allclose(clamp(mechanism, q)[0], q)
    assert not check_mechanism(mechanism).problems


@pytest.mark.slow
@GEARS
def test_a_geared_motor_is_exported(made, tmp_path, drive, kind, ratio):
    mechanism = made(geared(parallel(1, drive=drive), kind, ratio), names(1))
    exported, q = Exported(tmp_path, c_header(mechanism, "it")), poses(mechanism)
    assert_allclose(theta := exported("joint_to_motor", q), mechanism.joint_to_motor(q), 0, 1e-10)
    assert_allclose(exported("motor_to_joint", theta), q, 0, 1e-10)


@pytest.mark.slow
def test_every_legal_pose_is_found_from_cold_beside_a_fold(made, tmp_path):
    mechanism = made(FOLDING, names(3))
    q = clamp(mechanism, joint_grid(mechanism).reshape(-1, 3))[0]
    theta, exported = mechanism.joint_to_motor(q), Exported(tmp_path, c_header(mechanism, "it"))
    for guess in (np.nan, q[::-1], 0.8 * q):
        assert_allclose(
            mechanism.motor_to_joint(theta, np.broadcast_to(guess, q.shape)), q, 0, 1e-10
        )
        assert_allclose(exported("motor_to_joint", theta, last=guess), q, 0, 1e-10)
    assert int(check_mechanism(mechanism).findings["round trip"].split()[-2]) >= len(q)


@pytest.mark.slow
def test_a_crank_keeps_its_branch_beside_its_dead_centre(made, tmp_path):
    text = mjcf(
        """<body pos="-0.116 0.0358 0.154"><joint name="m0" axis="0.0727 1.13 -0.156"/><geom/>
          <body name="r0" pos="0.0578 0.0107 -0.00696"><joint type="ball"/><geom/></body></body>
        <body name="c1" pos="0.0221 -0.044 0.186"><joint name="m1" axis="-0.178 0.842 -0.164"/>
          <geom/></body>
        <body name="foot"><joint name="j0" pos="0.00186 -0.00993 -0.00107"/>
          <joint name="j1" axis="1 0 0" pos="-0.00891 0.0102 0.0104"/><geom/>
          <body name="r1" pos="-0.055 -0.0371 0.000835"><joint axis="1 0 0"/>
            <joint pos="0 0 -0.01"/><geom/></body></body>""",
        """<connect body1="r0" body2="foot" anchor="0.0076 -0.0014 -0.16564"/>
        <connect body1="c1" body2="r1" anchor="-0.0613 -0.0014 0.00313"/>""",
    )
    mechanism, q = made(text, names(2)), [[0.786, -0.534], [0.317, -1.161]]
    # By MuJoCo, in 200 steps from the drawn pose.
    theta = [[-0.55758637822938, 1.64614181864835], [0.06558988235618, 1.70717617719065]]
    assert_allclose(mechanism.joint_to_motor(q), theta, 0, 1e-10)
    exported = Exported(tmp_path, c_header(mechanism, "it"))
    assert_allclose(exported("joint_to_motor", q), theta, 0, 1e-10)


@pytest.mark.parametrize("askew", [4e-8, 3.7e-6, 8e-4])
@pytest.mark.parametrize("hinge", ["rod", "knee"])
def test_hinges_that_nearly_line_up_are_refused_with_a_remedy_that_works(made, hinge, askew):
    text = four_bar().replace(f'<joint name="{hinge}"', f'<joint name="{hinge}" axis="{askew} 1 0"')
    with pytest.raises(LimbworkError, match=r"'rod' binds.*`ball`"):
        made(text)
    knee = made(text, keys="joint_types: {rod: ball}")
    assert knee.joint_to_motor([1.5]) == pytest.approx(1.5, abs=1e-5)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("drives: {knee: {sign: -1}}", "'knee' is under `drives`, but is no motor"),
        ("drives: {rod: {sign: -1}}", "'rod' is under `drives`"),
        ("rods: [{name: rod, from: crank, to: shin}]", "two loops are named 'rod'"),
    ],
)
def test_a_key_that_would_miss_its_aim_is_refused(made, keys, cause):
    with pytest.raises(LimbworkError, match=cause):
        made(four_bar(), keys=keys)


def test_two_rods_between_the_same_bodies_get_a_name_each(made):
    rods = "rods: [{from: base, to: shin}, {from: base, to: shin}]"
    loops = [each.name for each in made(four_bar(), keys=rods).model.closures]
    assert loops == ["rod", "base to shin", "base to shin 2"]


@pytest.mark.parametrize(
    ("ranges", "unit"), [("j0: [-20, 20]", "radians"), ("m0: [-30, 30]", "metres")]
)
def test_a_range_in_degrees_or_mm_fails_the_check(made, ranges, unit):
    mechanism = made(parallel(1, drive="cylinder"), names(1), f"ranges: {{{ranges}}}")
    assert check_mechanism(mechanism).problems[0].endswith(f"give it in {unit}")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"motors": "ankle_motor"}, "moves in 2 ways"),
        ({"motors": {"knee_motor"}}, "not a set"),
        ({"motors": 3}, "expected a list"),
        ({"motors": "knee_motor", "rods": [{"from": "world", "to": "shin"}]}, "singular"),
    ],
)
def test_a_slip_in_the_arguments_is_named(arguments, cause):
    with pytest.raises(LimbworkError, match=cause):
        load_mechanism(EXAMPLE, joints="knee", **arguments)


def test_names_come_in_an_array_or_with_a_last_comma():
    joints = np.array(["ankle_roll", "ankle_pitch"])
    ankle = load_mechanism(EXAMPLE, joints=joints, motors="ankle_roll, ankle_motor,")
    assert (ankle.joints, ankle.motors) == (example()["ankle"].joints, example()["ankle"].motors)


def test_an_ankles_geometry_is_checked_as_one(call_limbwork):
    assert call_limbwork(f"mechanism check {ANKLE}") == call_limbwork(f"ankle check {ANKLE}")
    with pytest.raises(LimbworkError, match="an ankle's geometry file"):
        load_mechanism(ANKLE)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_forward_mode_is_exact_and_torch_func_is_refused():
    knee, q = example()["knee"], torch.tensor([0.5], dtype=torch.float64)
    with forward_ad.dual_level():
        theta = knee.joint_to_motor(forward_ad.make_dual(q, torch.ones_like(q)))
        assert_allclose(forward_ad.unpack_dual(theta).tangent, knee.jacobian([0.5])[0], atol=1e-12)
    with pytest.raises(LimbworkError, match=r"torch\.func"):
        torch.func.jacrev(knee.joint_to_motor)(q)
    assert knee.margin(q.requires_grad_()) == knee.margin([0.5])
