"""MJCF: names, limits, equalities and meshes against MuJoCo, and its use in the commands."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from limbwork import Series, dynamics, kinematics, load_model
from limbwork._core import watching_inputs
from limbwork.formats import parse_model, read_motion, write_markers
from limbwork.formats.models import read_visuals
from limbwork.view._model import ModelFigure

mujoco = pytest.importorskip("mujoco")

from mujoco_peer import errors  # noqa: E402

ARM = """<mujoco model="arm">
  <default><geom type="capsule" size="0.02" fromto="0 0 0 0.3 0 0"/><joint axis="0 1 0"/></default>
  <worldbody>
    <site name="post" pos="0.2 0 1.3"/>
    <body name="upper" pos="0 0 1">
      <joint name="shoulder" ref="20" range="30 120"/><geom/><site name="upper" pos="0.2 0 0"/>
      <body name="fore" pos="0.3 0 0">
        <joint name="elbow" ref="-10"/><geom rgba="1 0 0 1"/>
        <site name="tip" pos="0.3 0 0" euler="0 0 90"/><site name="side" pos="0.1 0.1 0.1"/>
      </body>
    </body>
  </worldbody>
</mujoco>"""


def arm(sections=""):
    return ARM.replace("</mujoco>", f"{sections}</mujoco>")


def both(text):
    return parse_model(text), mujoco.MjModel.from_xml_string(text)


def violations(peer, q):
    data = mujoco.MjData(peer)
    data.qpos = q
    mujoco.mj_fwdPosition(peer, data)
    return data.efc_pos[: data.ne]


def test_the_default_is_ref_even_outside_the_range():
    shoulder, elbow = parse_model(ARM).coordinates
    assert_allclose([shoulder.default, shoulder.lower, shoulder.upper], np.radians([20, 30, 120]))
    assert shoulder.clamped and not elbow.clamped


def test_sites_are_markers_and_frames_unless_a_body_has_the_name():
    model = parse_model(ARM)
    assert model.marker_names == ("post", "upper", "tip", "side")
    assert model.frame_names == ("upper", "fore", "post", "tip", "side")


def test_what_has_no_name_gets_a_new_one():
    model = parse_model(
        '<mujoco><worldbody><body><freejoint/><body name="body_1"><joint/><joint type="ball"/>'
        "</body></body></worldbody></mujoco>"
    )
    assert model.body_names == ("body_1_2", "body_1")
    assert model.coordinate_names[::7] == ("body_1_2_x", "body_1")
    assert model.dof_names[-1] == "body_1_3_wz"


@pytest.mark.parametrize("polycoef", ["0.1 -2", "0.1 0.5 0.3 -0.2 0.1", "0.3"])
def test_a_joint_equality_is_a_coupler(polycoef):
    equality = (
        f'<equality><joint joint1="elbow" joint2="shoulder" polycoef="{polycoef}"/></equality>'
    )
    model, peer = both(arm(equality))
    assert model.reduced().coordinate_names == ("shoulder",) and not model.unenforced
    assert_allclose(violations(peer, model.expand([0.9])), [0], atol=1e-15)


@pytest.mark.parametrize(
    "equalities, free, unenforced",
    [
        ('<joint joint1="elbow"/>', 1, ()),
        ('<joint joint1="elbow" active="false"/>', 2, ()),
        ('<joint joint1="elbow" polycoef="0.1"/>', 2, ("elbow (joint equality)",)),
        (
            '<joint joint1="elbow" joint2="shoulder"/><joint joint1="shoulder" joint2="elbow"/>',
            1,
            ("shoulder-elbow (joint equality)",),
        ),
        ('<connect body1="fore" anchor="0 0 0"/>', 2, ("fore-world (connect)",)),
    ],
)
def test_an_equality_is_applied_or_named(equalities, free, unenforced):
    model = parse_model(arm(f"<equality>{equalities}</equality>"))
    assert (len(model.reduced().coordinates), model.unenforced) == (free, unenforced)


def test_a_held_tendon_between_two_sites_is_a_rod():
    model, peer = both(
        arm(
            '<tendon><spatial name="t"><site site="post"/><site site="tip"/></spatial></tendon>'
            '<equality><tendon name="rod" tendon1="t" polycoef="0.05"/></equality>'
        )
    )
    (rod,), q = model.closures, [0.7, 0.4]
    assert (rod.name, rod.kind, rod.first, rod.second) == ("rod", "rod", None, "fore")
    gap = (rod.first_pose - kinematics.body_poses(model, q, "fore") @ rod.second_pose)[:3, 3]
    assert_allclose(violations(peer, q), [np.linalg.norm(gap) - rod.length], atol=1e-15)


def test_flags_switch_things_off():
    flags = '<option><flag gravity="disable"/></option><option><flag equality="disable"/></option>'
    model = parse_model(arm(f'{flags}<equality><weld body1="fore"/></equality>'))
    assert not model.gravity.any() and not model.closures and not model.unenforced


@pytest.mark.parametrize(
    "own, actuators, effort",
    [
        ("", "", np.inf),
        ('actuatorfrcrange="-7 7"', "", 7),
        ("", '<motor gear="-50" ctrlrange="-2 2"/>', 100),
        ("", '<motor gear="50" ctrlrange="-2 2" forcerange="-1 1.5"/>', 50),
        ('actuatorfrcrange="-7 7"', '<motor gear="50" ctrlrange="-2 2"/>', 7),
        ("", '<motor ctrlrange="-2 2" ctrllimited="false"/>', np.inf),
        ("", '<general gainprm="3" ctrlrange="-2 2"/><motor ctrlrange="-1 1"/>', 7),
        ("", '<position ctrlrange="-2 2"/>', np.inf),
        ("", '<general biastype="affine" ctrlrange="-2 2"/>', np.inf),
        ("", '<position gear="2" ctrlrange="-2 2" forcerange="-9 9"/>', 18),
    ],
)
def test_max_effort_is_what_the_actuators_can_give(own, actuators, effort):
    actuators = actuators.replace("/>", ' joint="elbow"/>')
    text = arm(f"<actuator>{actuators}</actuator>").replace('ref="-10"', own)
    assert parse_model(text).coordinates[1].max_effort == effort


def test_forces_are_passed_over_by_name():
    text = arm('<actuator><motor joint="elbow"/></actuator><option viscosity="0.1"/>')
    text = text.replace('ref="-10"', 'stiffness="2" frictionloss="1" damping="1 2"')
    model = parse_model(text.replace('name="fore"', 'name="fore" gravcomp="1"'))
    assert [(x.kind, x.name) for x in model.passed_over if x.role != "other"] == [
        ("gravcomp", "fore"),
        ("spring", "elbow"),
        ("friction", "elbow"),
        ("nonlinear damping", "elbow"),
        ("fluid", ""),
        ("motor", "elbow"),
    ]


def test_closures_go_along_with_a_floating_base():
    text = arm('<equality><connect body1="fore" anchor="0.3 0 0"/></equality>')
    model = parse_model(text, floating_base=True)
    (closure,), q = model.closures, model.default_q
    q[:7] = 1, 2, 3, 0.5, 0.5, 0.5, 0.5
    one, two = kinematics.body_poses(model, q, [closure.first, closure.second])
    assert_allclose(one @ closure.first_pose, two @ closure.second_pose, atol=1e-15)


def test_a_floating_base_takes_the_place_of_a_free_joint():
    text = ARM.replace('<joint name="shoulder" ref="20" range="30 120"/>', "<freejoint/>")
    own, floating = parse_model(text), parse_model(text, floating_base=True)
    assert floating.coordinate_names[::7] == ("root_x", "elbow")
    q, qd, qdd = (np.random.default_rng(0).normal(size=n) for n in (8, 7, 7))
    assert_allclose(*(dynamics.inverse_dynamics(x, q, qd, qdd) for x in (own, floating)))


# A pyramid whose base is not flat, with a dent in place of its top.
POINTS = np.array([[0, 0, 0], [3, 0, -1], [4, 3, 0], [0, 2, -0.5], [1, 1, 3], [1.2, 1.1, 0.4]]) / 10
FACES = [[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 5], [0, 4, 5], [4, 3, 5], [0, 3, 2, 1]]
TRIANGLES = np.array([*FACES[:-1], [0, 3, 2], [0, 2, 1]])


def write_meshes(folder):
    folder.mkdir()
    lines = [f"v {x} {y} {z}" for x, y, z in POINTS]
    lines += ["f " + " ".join(str(i + 1) for i in face) for face in FACES]
    (folder / "part.obj").write_text("\n".join(lines))
    rows = (bytes(12) + corners.astype("<f4").tobytes() + bytes(2) for corners in POINTS[TRIANGLES])
    (folder / "part.stl").write_bytes(bytes(80) + (8).to_bytes(4, "little") + b"".join(rows))


@pytest.mark.parametrize("method", ["legacy", "exact", "convex", "shell"])
@pytest.mark.parametrize("source", ["part.stl", "part.obj", "vertex", "face"])
def test_mass_from_a_mesh_agrees_with_mujoco(tmp_path, method, source):
    write_meshes(tmp_path / "meshes")
    listed = f'vertex="{" ".join(map(str, POINTS.ravel()))}"'
    faces = f'{listed} face="{" ".join(map(str, TRIANGLES.ravel()))}"'
    content = {"vertex": listed, "face": faces}.get(source, f'file="{source}"')
    shapes = "mesh", "sphere", "capsule", "cylinder", "ellipsoid", "box"
    geoms = "".join(f'<geom type="{x}" mesh="part" pos="{i} 0 0"/>' for i, x in enumerate(shapes))
    (path := tmp_path / "model.xml").write_text(
        f'<mujoco><compiler meshdir="meshes"/><asset><mesh name="part" {content} inertia="{method}"'
        ' scale="1 -2 0.5" refpos="0.1 0 0" refquat="1 2 3 4"/>'
        '<hfield name="hill" nrow="2" ncol="2" size="1 2 0.3 0.4"/></asset><worldbody>'
        f'<body><joint type="ball"/>{geoms}</body><body><geom type="hfield" hfield="hill"/></body>'
        "</worldbody></mujoco>"
    )
    found = errors(load_model(path), mujoco.MjModel.from_xml_path(str(path)))
    assert max(found.values()) < 1e-9, found


def test_includes_and_weighed_meshes_are_inputs(tmp_path):
    write_meshes(tmp_path / "parts")
    files = {
        "scene.xml": '<mujoco><include file="parts/robot.xml"/></mujoco>',
        "parts/robot.xml": '<mujoco><asset><mesh file="part.stl"/></asset><worldbody><body>'
        '<include file="link.xml"/></body></worldbody></mujoco>',
        "parts/link.xml": '<mujocoinclude><joint/><geom type="mesh" mesh="part"/></mujocoinclude>',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with watching_inputs((opened := []).append):
        model = load_model(tmp_path / "scene.xml")
    assert opened == [tmp_path / name for name in (*files, "parts/part.stl")]
    peer = mujoco.MjModel.from_xml_path(str(tmp_path / "scene.xml"))
    assert max(errors(model, peer).values()) < 1e-9


def test_geoms_are_drawn_where_mujoco_has_them(tmp_path):
    write_meshes(tmp_path / "meshes")
    (path := tmp_path / "model.xml").write_text(
        '<mujoco><asset><material name="green" rgba="0 1 0 1"/><mesh file="meshes/part.obj" '
        'scale="1 2 3" refquat="1 1 0 0" refpos="0 1 0"/></asset><worldbody><geom size="9"/><body>'
        '<geom type="capsule" size="0.1" fromto="0 0 0 1 0 0" material="green"/>'
        '<geom type="mesh" mesh="part" pos="1 2 3" euler="10 20 30"/>'
        '<geom size="1" group="3"/><geom size="1" rgba="1 1 1 0"/></body></worldbody></mujoco>'
    )
    (barrel, *caps, mesh), faults = read_visuals(path)
    assert not faults and [x.shape for x in (barrel, *caps)] == ["cylinder", "sphere", "sphere"]
    assert_allclose([barrel.size, barrel.color], [[0.2, 0.2, 1], [0, 1, 0]])
    assert_allclose([x.pose[:3, 3] for x in caps], [[1, 0, 0], [0, 0, 0]], atol=1e-15)
    peer = mujoco.MjModel.from_xml_path(str(path))
    mujoco.mj_kinematics(peer, data := mujoco.MjData(peer))
    theirs = peer.mesh_vert @ data.geom_xmat[2].reshape(3, 3).T + data.geom_xpos[2]
    ours = POINTS * mesh.size @ mesh.pose[:3, :3].T + mesh.pose[:3, 3]
    assert_allclose(ours, theirs, atol=1e-6)  # its vertices are single floats


def test_the_commands_take_it(tmp_path, call_limbwork):
    (path := tmp_path / "arm.xml").write_text(ARM)
    assert "format       MJCF" in call_limbwork("info arm.xml")
    model, times = load_model(path), np.linspace(0, 1, 101)
    assert len(ModelFigure(model, str(path)).scene(model.default_q).layers) == 2
    q = np.column_stack([1 + 0.3 * times, 0.5 - 0.2 * times])
    seen = kinematics.marker_positions(model, q)
    write_markers(tmp_path / "arm.trc", Series(times, model.marker_names, seen, "m"))
    call_limbwork("ik --model arm.xml --markers arm.trc --output ik.mot")
    assert_allclose(read_motion(tmp_path / "ik.mot").values, q, atol=1e-6)
    call_limbwork("id --model arm.xml --motion ik.mot --output id.sto")
    tau = dynamics.inverse_dynamics(model, q[50], [0.3, -0.2], [0, 0])
    assert_allclose(read_motion(tmp_path / "id.sto").values[50], tau, atol=1e-4)


def test_a_humanoid_agrees_with_mujoco_without_its_meshes(reference):
    path = reference / "mechanisms/g1_29dof_rev_1_0.xml"
    spec = mujoco.MjSpec.from_file(str(path))
    for each in (*(geom for geom in spec.geoms if geom.meshname), *spec.meshes):
        spec.delete(each)
    model = load_model(path)
    assert len(model.dof_names) == 35 and max(errors(model, spec.compile()).values()) < 1e-9
