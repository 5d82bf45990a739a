"""What URDF, xacro and bioMod files mean."""

import math

import numpy as np
import pytest
from model_samples import BIOMOD, URDF
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from limbwork import LimbworkError, LimbworkWarning, dynamics, kinematics, load_model
from limbwork.formats import parse_model


def test_urdf_limits_mimics_and_what_is_passed_over():
    model = parse_model(URDF)
    shoulder, elbow = model.coordinates
    assert (shoulder.clamped, shoulder.lower) == (False, -math.inf)
    assert (elbow.clamped, elbow.lower, elbow.upper, elbow.default) == (True, 0.1, 2, 0.1)
    assert [(each.kind, each.name) for each in model.passed_over] == [("visual", "upper")]
    assert_allclose(model.expand([[0.2], [0.5]]), [[0.2, 0.5], [0.5, 1.1]])

    lever, motion = np.array([1, 2]), ([0.2], [0.7], [-1.0])
    full = dynamics.inverse_dynamics(model, [0.2, 0.5], 0.7 * lever, -1.0 * lever, damping=True)
    assert_allclose(dynamics.inverse_dynamics(model.reduced(), *motion, damping=True), full @ lever)


@pytest.mark.parametrize(
    ("normal", "position"), [("0 0 1", (1.2, 0.3, 0)), ("1 0 0", (1, 0.2, 0.3))]
)
def test_a_planar_joint_slides_in_its_plane_and_turns_about_the_normal(normal, position):
    text = URDF.replace('"revolute">', f'"planar"><axis xyz="{normal}"/>').replace("<mimic", "<x")
    model = parse_model(text)
    assert model.coordinate_names == ("shoulder", "elbow_x", "elbow_y", "elbow_angle")
    pose = kinematics.body_poses(model, [0, 0.2, 0.3, 0.4], "lower")
    assert_allclose(pose[:3, 3], position, atol=1e-15)
    turn = Rotation.from_rotvec(0.4 * np.array(normal.split(), dtype=float))
    assert_allclose(pose[:3, :3], turn.as_matrix(), atol=1e-15)


@pytest.mark.parametrize("angle", [1e-9, 3.0, math.pi, -1234.5, 1e7])
def test_a_pendulum_is_right_at_any_angle(angle):
    model = parse_model("version 4 segment rod rotations x mass 2 com 0 0 -1.5 endsegment")
    expected = 2 * 9.81 * 1.5 * math.sin(angle)
    assert_allclose(dynamics.gravity_forces(model, [angle]), expected, rtol=1e-14, atol=3e-14)
    assert np.isnan(dynamics.gravity_forces(model, [1e300])).all()


def test_a_massless_joint_has_no_forward_dynamics():
    model = parse_model("version 4 segment rod rotations x mass 0 endsegment")
    with pytest.raises(LimbworkError, match="'rod_RotX' moves no mass"):
        dynamics.forward_dynamics(model, [0], [0], [1])


def test_biomod_poses_names_and_damping():
    model = parse_model(BIOMOD)
    quaternion = [f"lower_Quat{letter}" for letter in "XYZW"]
    assert model.coordinate_names == ("upper_TransX", "upper_RotZ", "upper_RotY", *quaternion)
    assert [(each.kind, each.name) for each in model.passed_over] == [
        ("mesh", "upper"),
        ("muscle", "biceps"),
    ]
    mount, ball = Rotation.from_euler("ZXY", [0.1, math.pi / 2, 0.3]), [1, 2, 3, 4]
    upper = mount * Rotation.from_euler("ZY", [0.5, 0.6])
    lower = upper * Rotation.from_euler("z", math.pi / 2) * Rotation.from_quat(ball)
    tip = (
        np.array([0, 0.2, 1])
        + mount.apply([0.7, 0, 0])
        + upper.apply([0.4, 0, 0])
        + lower.apply([0.3, 0, 0.2])
    )
    assert_allclose(kinematics.marker_positions(model, [0.7, 0.5, 0.6, *ball]), [tip])

    state = model.default_q, np.full(6, 2.0), np.zeros(6)
    friction = dynamics.inverse_dynamics(model, *state, damping=True) - dynamics.inverse_dynamics(
        model, *state
    )
    assert_allclose(friction, [0, 1, 0, 0, 0, 0], atol=1e-14)


@pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")
@pytest.mark.parametrize(
    ("word", "value"),
    [
        *[("10-2+3", 11), ("1E-3", 0.001), ("1e-25", 1e-25), ("(3)-1", 2), ("8/4/2", 1)],
        *[("$a-1", 1), ("$ab*$a", 12), ("2*-PI*-1", math.tau), ("1+2*(3-1)", 5), ("2//c\n", 2)],
    ],
)
def test_biomod_numbers_follow_ordinary_arithmetic(word, value):
    text = f"version 4 variables $a 2 $ab 3*$a endvariables segment s mass {word} endsegment"
    assert parse_model(text).total_mass == value


@pytest.mark.parametrize(
    "word", ["2deg", "0x1", "pi2", "1/0", "(1", "1e999", "nan", "abs(1)", "2*"]
)
def test_biomod_refuses_other_arithmetic(word):
    with pytest.raises(LimbworkError, match="line 2: mass takes 1 number"):
        parse_model(f"version 4 segment s\nmass {word} endsegment")


def test_biomod_versions_differ_in_their_rt():
    matrix, euler = "1 0 0 1  0 1 0 2  0 0 1 3  0 0 0 1", "0 0 0 xyz 1 2 3"
    for version, rt in enumerate([matrix, matrix, euler, euler], start=1):
        model = parse_model(f"version {version} segment s RT {rt} rotations zxz endsegment")
        assert_allclose(kinematics.body_poses(model, [0, 0, 0], "s")[:3, 3], [1, 2, 3])
    assert model.coordinate_names == ("s_RotZ", "s_RotX", "s_RotZ_2")


def test_biomod_warns_where_biorbd_would_say_nothing():
    with pytest.warns(LimbworkWarning, match="unknown words 'colour' .line 1., 'red'"):
        parse_model("version 4 segment s colour red endsegment")
    with pytest.warns(LimbworkWarning, match="biorbd does not close"):
        assert parse_model("version 4 segment s /*heavy*/ mass 3 endsegment").total_mass == 3


def test_info_describes_a_model(run_limbwork, tmp_path):
    path = tmp_path / "arm.urdf"
    path.write_text(URDF, encoding="utf-8")
    lines = [" ".join(line.split()) for line in run_limbwork("info", path).stdout.splitlines()]
    assert {
        "format URDF",
        "mass 3 kg in 3 bodies",
        "base 0 welded to the world",
        "lower 1 elbow",
        "elbow rad 0.1 0.1 to 2 clamped, follows shoulder, damping 0.25",
        "visual 1 upper",
    } <= set(lines)
    path.write_text("<robot/>")
    assert "no <link>" in run_limbwork("info", path, status=2).stderr


@pytest.fixture
def xacro_file(tmp_path):
    pytest.importorskip("xacro")

    def write(name, inside):
        path = tmp_path / "my_robot" / name
        path.parent.mkdir(exist_ok=True)
        start = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">'
        path.write_text(start + inside + "</robot>")
        return path

    return write


def test_xacro_with_arguments_and_an_include_from_its_package(xacro_file):
    xacro_file(
        "parts.xacro",
        """<xacro:macro name="ball" params="mass"><link name="ball"><inertial>
        <mass value="${2 * mass}"/><inertia ixx="1" iyy="1" izz="1"/>
        </inertial></link></xacro:macro>""",
    )
    path = xacro_file(
        "robot.urdf.xacro",
        """<xacro:arg name="mass" default="1.5"/>
        <xacro:include filename="$(find my_robot)/parts.xacro"/><xacro:ball mass="$(arg mass)"/>""",
    )
    assert load_model(path).total_mass == 3
    assert load_model(path, xacro_arguments={"mass": 4}).total_mass == 8
    with pytest.warns(LimbworkWarning, match="argument 'mas'. Did you mean 'mass'") as caught:
        assert load_model(path, xacro_arguments="mas:=4").total_mass == 3
    assert caught[0].message.code == "xacro-argument-unused"


@pytest.mark.filterwarnings("error")
def test_xacro_arguments_as_typed_on_its_command_line(xacro_file):
    path = xacro_file("robot.xacro", """<link name="$(arg a)|$(arg b)|${xacro.arg('c')}"/>""")
    model = load_model(path, xacro_arguments=" a:='left leg'\n b:= c:=x=y ")
    assert model.body_names == ("left leg||x=y",)
    for typed, reason in [
        (None, "'a' has no value. Use the URDF that `xacro .*robot.xacro a:=VALUE > robot.urdf`"),
        ("a:=1", "'b' has no value. Add b:=VALUE to the xacro arguments"),
        ("a:=1 b:=2", "'c' has no value"),
        ("a=1", "`a=1` is not a xacro argument; write name:=value"),
        ("a:='1", "No closing quotation"),
    ]:
        with pytest.raises(LimbworkError, match=reason):
            load_model(path, xacro_arguments=typed)


@pytest.mark.slow
def test_info_takes_xacro_arguments(xacro_file, run_limbwork):
    path = xacro_file("robot.xacro", '<link name="$(arg side)_foot"/>')
    assert "left_foot" in run_limbwork("info", path, "--xacro-args", "side:=left").stdout
    assert "Give side:=VALUE in --xacro-args" in run_limbwork("info", path, status=2).stderr
    stray = run_limbwork("info", "walk.trc", "--xacro-args", "side:=left", status=2)
    assert "--xacro-args is for a model" in stray.stderr


@pytest.mark.parametrize(
    ("inside", "reason"),
    [
        ('<xacro:include filename="robot.xacro"/>', "form a loop"),
        ('<xacro:include filename="$(find absent)/a.xacro"/>', "package 'absent' was not found"),
        ('<link name="${typo}"/>', "typo"),
    ],
)
def test_bad_xacro_gets_a_message(xacro_file, inside, reason):
    with pytest.raises(LimbworkError, match=reason):
        load_model(xacro_file("robot.xacro", inside))
