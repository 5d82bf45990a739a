"""Scenes against the kinematics that they show."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from limbwork import LimbworkError, LimbworkWarning, Series, load_model, seqik
from limbwork.ankle import LEFT_LEG, RIGHT_LEG, joint_to_motor, load_ankle
from limbwork.formats import write_markers, write_motion
from limbwork.kinematics import marker_positions
from limbwork.seqik import place_keypoints
from limbwork.view._ankle import AnkleFigure
from limbwork.view._arm import ArmFigure
from limbwork.view._colors import GREEN, RED
from limbwork.view._files import open_page
from limbwork.view._fit import fit_scene
from limbwork.view._scene import drawable, rods
from limbwork.view._style import sheet

ROOT = Path(__file__).resolve().parents[4]
URDF = ROOT / "urdf" / "limbwork.urdf"


def ends(cylinders):
    centres, halves = (
        cylinders.poses[:, :3, 3],
        cylinders.poses[:, :3, 2] * cylinders.sizes[:, 2:] / 2,
    )
    return np.stack([centres - halves, centres + halves], axis=1)


def at_rest(page):
    return page.scene(*(getattr(control, "initial", 0) for control in page.controls))


def test_rods_run_between_their_ends_whatever_their_direction():
    pairs = np.random.default_rng(0).normal(size=(50, 2, 3))
    pairs[:6, 1] = pairs[:6, 0] + np.vstack([np.eye(3), -np.eye(3)])
    cylinders = rods(pairs, 0.1, RED)
    assert ends(cylinders) == pytest.approx(pairs)
    assert np.linalg.det(cylinders.poses) == pytest.approx(1)


def test_missing_empty_and_absurd_items_are_left_out():
    origin = [0, 0, 0]
    pairs = [[origin, end] for end in ([math.nan, 0, 0], origin, [1e200, 0, 0], [0, 0, 2])]
    assert ends(drawable(rods(pairs, 0.1, RED))) == pytest.approx(np.array(pairs[3:]))


def check_linkage(leg):
    figure = AnkleFigure(leg)
    for pitch, roll in 0.9 * figure.outline[::5]:
        scene = figure.scene(pitch, roll)
        cranks, links = ends(scene.layers["cranks"]), ends(scene.layers["rods"])
        assert cranks[:, 1] == pytest.approx(links[:, 0], abs=1e-12)
        assert scene.layers["rods"].sizes[:, 2] == pytest.approx(
            [leg.a.rod_length, leg.b.rod_length]
        )
        shown = [float(scene.readings[f"Motor {name}"][:-1]) for name in "ab"]
        assert shown == pytest.approx(np.degrees(joint_to_motor(leg, pitch, roll)), abs=0.0051)
        foot = scene.layers["body/foot"]
        on_foot = (links[:, 1] - foot.poses[0, :3, 3]) @ foot.poses[0, :3, :3]
        assert (abs(on_foot[:, :2]) < foot.sizes[0, :2] / 2).all()


@pytest.mark.parametrize(
    "leg", [LEFT_LEG, RIGHT_LEG, replace(LEFT_LEG, pitch_axis=(0, -1, 0), roll_axis=(-1, 0, 0))]
)
def test_the_linkage_closes_and_stands_upright(leg):
    check_linkage(leg)
    assert AnkleFigure(leg).axes == pytest.approx(np.eye(3))


@pytest.mark.parametrize("name", ["agibot_x1", "unitree_g1_unofficial"])
def test_real_linkages_close(reference, name):
    check_linkage(load_ankle(reference / "ankle" / name / "geometry.yaml"))


def test_a_rod_turns_red_at_its_own_motor_s_limit():
    tight = replace(LEFT_LEG.a, limits=(-0.2, 0.3), sign=-1, zero_offset=1.0)
    figure = AnkleFigure(replace(LEFT_LEG, a=tight))
    assert figure.scene(0.0, 0.0).layers["rods"].colors == pytest.approx(np.array([GREEN, GREEN]))
    for edge in figure.outline[[0, 24]]:
        scene = figure.scene(*edge)
        assert scene.layers["rods"].colors == pytest.approx(np.array([RED, GREEN]), abs=1e-6)
        assert scene.readings["Nearest limit"] == "motor a's limit, 100%"


def test_a_pose_out_of_reach_shows_no_motor_angle():
    readings = AnkleFigure(LEFT_LEG).scene(-1.0, 1.0).readings
    assert "out of reach" in (readings["Motor a"], readings["Motor b"])


def test_a_hidden_marker_keeps_its_name_at_the_fitted_point():
    measured = np.array([[0, 0, 0.003], [math.nan] * 3, [2, 0, 0.004]])
    fitted = np.array([[0.0, 0, 0], [1, 0, 0], [2, 0, 0]])
    scene = fit_scene(["hip", "knee", "toe"], measured, fitted, 1.0)
    assert drawable(scene.layers["marker names"]).points[:, 0].tolist() == [0, 1, 2]
    assert len(drawable(scene.layers["errors"]).points) == 2
    assert list(scene.readings.values()) == ["2 of 3", "3.54 mm", "toe, 4 mm"]


def test_a_muscle_is_drawn_shorter_as_its_joint_turns_its_way():
    def length(elbow, arm):
        lengths, angles = np.array([0.3, 0.26, 0.1]), np.array([0.5, elbow, 0.0])
        scene = ArmFigure().scene(lengths, angles, ["m"], np.array([[0, arm, 0]]), np.ones(1), 0.0)
        return np.linalg.norm(np.diff(scene.layers["muscles"].points, axis=1), axis=2).sum()

    assert length(1.5, 0.025) < length(0.5, 0.025) < length(0.5, -0.025) < length(1.5, -0.025)


def test_ink_stays_where_the_pen_pressed_until_the_next_writing():
    def ink():
        arm = np.array([0.3, 0.3]), np.ones(2), ["m"], np.array([[0, 0.02]]), np.ones(1)
        layers = figure.scene(*arm, 0.0).layers
        return [layer for name, layer in layers.items() if name.startswith("ink/")]

    figure = ArmFigure()
    for step in range(400):
        figure.ink(step * 0.001, 0.4, 0.0 if 100 <= step < 200 else 0.5, writing=True)
    figure.ink(0.0, 0.0, 0.5)
    middles = np.concatenate([layer.points for layer in ink()]).mean(1)[:, 0]
    assert len(middles) == 298 and not ((middles > 0.1) & (middles < 0.2)).any()
    assert ink()[0] is ink()[0]
    assert sheet([layer.points for layer in ink()]).count("-4000L") == 298
    figure.ink(0.0, 0.0, 0.0, writing=True)
    assert not ink()


def test_a_motion_plays_beside_the_markers_of_the_same_moment(swing):
    model, motion, markers, truth = swing
    page = open_page(model, motion=motion, markers=markers)
    scene = page.scene(7)
    assert scene.layers["fitted"].points == pytest.approx(truth[14])
    assert scene.readings["Time"] == "0.700 s" and scene.readings["Worst marker"] == "toe, 5 mm"
    knee = np.array([0.4 * math.sin(math.sin(0.7)), 1 - 0.4 * math.cos(math.sin(0.7)), 0])
    assert ends(scene.layers["skeleton/bones"])[0] == pytest.approx(np.array([[0, 1, 0], knee]))
    assert page.upright == pytest.approx(np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]))


def test_markers_with_no_motion_are_fitted_and_with_no_model_just_shown(swing):
    model, _, markers, truth = swing
    fitted = open_page(model, markers=markers).scene(14).layers["fitted"]
    assert fitted.points == pytest.approx(truth[14], abs=1e-6)
    assert open_page(markers).scene(14).layers["measured"].points[0] == pytest.approx(truth[14, 0])


def test_files_that_do_not_belong_together_are_refused(swing, tmp_path):
    model, motion, markers, _ = swing
    with pytest.raises(LimbworkError, match="none of the coordinates"):
        open_page(URDF, motion=motion)
    with pytest.raises(LimbworkError, match="none of the keypoints"):
        open_page("fly", markers=markers)
    with pytest.raises(LimbworkError, match="go with a model"):
        open_page(ROOT / "config" / "geometry" / "reference.yaml", motion=motion)
    write_motion(tmp_path / "late.mot", Series([5, 5.5], ["upper_RotZ"], [[0], [1]], "rad"))
    with (
        pytest.raises(LimbworkError, match="one trial"),
        pytest.warns(LimbworkWarning, match="lower"),
    ):
        open_page(model, motion=tmp_path / "late.mot", markers=markers)


def test_a_urdf_s_shapes_follow_its_sliders():
    page, model = open_page(URDF), load_model(URDF)
    degrees = np.linspace(15, 25, len(model.coordinates))
    paw = marker_positions(model, np.radians(degrees))[model.marker_names.index("paw")]
    balls = next(x for x in page.scene(*degrees).layers.values() if x.shape == "sphere")
    assert np.linalg.norm(balls.poses[:, :3, 3] - paw, axis=1).min() < 1e-12


def test_a_mesh_is_drawn_and_a_missing_one_gets_a_skeleton(tmp_path):
    pytest.importorskip("trimesh")
    (tmp_path / "bot").mkdir()
    mesh, path = tmp_path / "bot" / "paw.obj", tmp_path / "bot" / "bot.urdf"
    mesh.write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    shape = '<mesh filename="package://bot/paw.obj" scale="2 2 2"/>'
    path.write_text(URDF.read_text().replace('<sphere radius="0.008"/>', shape))
    layers = at_rest(open_page(path)).layers
    assert [x.sizes.tolist() for x in layers.values() if hasattr(x.shape, "faces")] == [[[2, 2, 2]]]
    mesh.unlink()
    with pytest.warns(LimbworkWarning, match="paw.obj was not found"):
        assert "skeleton/bones" in at_rest(open_page(path)).layers


@pytest.mark.parametrize("name", ["mouse_forelimb", "human_arm", "fly"])
def test_a_chain_posed_by_its_solution_is_where_the_solver_has_it(name):
    assert len(drawable(at_rest(open_page(name)).layers["skeleton"]).poses) >= 2
    for chain in seqik.load_chains(name).values():
        chain = replace(chain, segment_lengths=(0.7,) * len(chain.directions))
        points = np.random.default_rng(0).normal(size=(5, len(chain.marker_names), 3))
        solution = seqik.solve(chain, points)
        angles = dict(zip(chain.joint_names, solution.angles.T, strict=True))
        assert place_keypoints(chain, angles, points) == pytest.approx(solution.positions)


def test_the_demo_s_forelimb_is_solved_and_shown_with_its_errors():
    config = ROOT / "config"
    page = open_page(config / "chains/forelimb.yaml", markers=config / "demo/forelimb_reach.csv")
    scene = page.scene(100)
    assert scene.layers["skeleton"].sizes[:, 2] == pytest.approx([0.16, 0.11])
    assert 0 < float(scene.readings["RMS error"].removesuffix(" mm")) < 3


def test_a_chain_is_solved_with_its_up_axis_and_filled_gaps_are_not_drawn_as_measured(tmp_path):
    arm = replace(seqik.load_chains("mouse_forelimb")["L_arm"], segment_lengths=(0.2, 0.1))
    angles = {"L_Shoulder_roll": np.linspace(0, 0.5, 9), "L_Elbow_pitch": -1.0}
    truth = place_keypoints(replace(arm, up_axis="y"), angles, np.ones((9, 3, 3)))
    points = truth.copy()
    points[4, 2] = math.nan
    write_markers(
        path := tmp_path / "arm.trc", Series(np.arange(9) / 10, arm.keypoints, points, "m")
    )
    with pytest.warns(LimbworkWarning, match="filled gaps"):
        options = {"up_axis": "y", "fill_gaps": 0.2}
        pages = open_page("mouse_forelimb", markers=path, **options), open_page(path, **options)
    assert pages[0].scene(8).layers["fitted"].points == pytest.approx(truth[8])
    for page in pages:
        scene = page.scene(4)
        assert drawable(scene.layers["measured"]).points == pytest.approx(truth[4, :2])
        assert drawable(scene.layers["filled"]).points == pytest.approx(truth[4, 2:], abs=1e-5)
        assert scene.readings["Markers seen"] == "2 of 3"
        assert not len(drawable(page.scene(3).layers["filled"]).points)


def test_a_mild_doubt_turns_no_keypoint_of_a_chain_red(tmp_path):
    arm = replace(seqik.load_chains("mouse_forelimb")["L_arm"], segment_lengths=(0.2, 0.1))
    points = place_keypoints(arm, {"L_Elbow_pitch": -1.0}, np.ones((40, 3, 3)))
    for frames in (slice(5, 6), slice(20, 26)):
        points[frames, 2] += points[frames, 2] - points[frames, 1]
    trial = Series(np.arange(40) / 10, arm.keypoints, points, "m")
    write_markers(tmp_path / "arm.trc", trial)
    page = open_page("mouse_forelimb", markers=tmp_path / "arm.trc")
    assert [each.is_mild for each in page.controls[0].story.doubts] == [True, False]
    assert ["at fault/dots" in page.scene(frame).layers for frame in (5, 22)] == [False, True]
