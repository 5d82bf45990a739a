"""What is shown with a trial: forces, muscles, bones, curves, doubts, and a study's results."""

import base64
import json
import zlib

import numpy as np
import pytest

from limbwork import LimbworkError, LimbworkWarning, Series, load_model, musculature
from limbwork.formats import read_markers, read_motion, write_markers, write_motion
from limbwork.kinematics import body_poses
from limbwork.study import run_study
from limbwork.view._charts import thinned
from limbwork.view._clips import Reading
from limbwork.view._files import open_page
from limbwork.view._forces import LoadFiles
from limbwork.view._meshes import read_mesh
from limbwork.view._model import ModelFigure
from limbwork.view._model_pages import Companions, model_page
from limbwork.view._muscles import MuscleFigure, _pieces
from limbwork.view._scene import drawable
from limbwork.view._sight import Camera, with_room

ROD = """<OpenSimDocument Version="40000"><Model name="rod"><BodySet><objects>
<Body name="rod"><mass>1</mass><mass_center>0 -0.2 0</mass_center><inertia>1 1 1 0 0 0</inertia>
  <components><PhysicalOffsetFrame name="end"><socket_parent>..</socket_parent>
    <translation>0 -1 0</translation><attached_geometry><Mesh name="a">
    <scale_factors>2 3 4</scale_factors><mesh_file>Bone.vtp</mesh_file></Mesh></attached_geometry>
  </PhysicalOffsetFrame></components></Body></objects></BodySet>
<JointSet><objects><PinJoint name="pin"><socket_parent_frame>/ground</socket_parent_frame>
  <socket_child_frame>/bodyset/rod</socket_child_frame>
  <coordinates><Coordinate name="turn"><range>{}</range></Coordinate></coordinates>
</PinJoint></objects></JointSet></Model></OpenSimDocument>"""
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 1]], np.float32)


def vtp(form="ascii"):
    def array(name, values):
        text, raw = " ".join(map(str, values.ravel())), values.tobytes()
        if form == "zlib":
            packed = zlib.compress(raw)
            head = np.array([1, len(raw), len(raw), len(packed)], np.uint32).tobytes()
            text = (base64.b64encode(head) + base64.b64encode(packed)).decode()
        kind = "ascii" if form == "ascii" else "binary"
        tag = f'type="{values.dtype.name.title()}" Name="{name}" format="{kind}"'
        return f"<DataArray {tag}>{text}</DataArray>"

    cells = array("connectivity", np.arange(4)) + array("offsets", np.array([4]))
    packing = 'compressor="vtkZLibDataCompressor"' * (form == "zlib")
    return f"""<VTKFile type="PolyData" {packing}><PolyData><Piece NumberOfPolys="1">
        <Points>{array("", SQUARE)}</Points><Polys>{cells}</Polys></Piece></PolyData></VTKFile>"""


def arrows(scene):
    """Their tails, and the way from there to their tips."""
    shafts, heads = (drawable(scene.layers[f"forces/{part}"]) for part in ("shafts", "heads"))
    tails, tips = (
        x.poses[:, :3, 3] + sign * x.poses[:, :3, 2] * x.sizes[:, 2:] / 2
        for x, sign in ((shafts, -1), (heads, 1))
    )
    return tails, tips - tails


def charts(page):
    return {chart.title: chart.values for chart in page.controls[0].story.charts}


@pytest.fixture
def walk(reference):
    folder = reference / "opensim" / "gait2354"
    return folder / "expected" / "scaled.osim", folder / "expected", folder / "inputs"


@pytest.mark.slow
def test_ground_reactions_are_arrows_from_their_centres_of_pressure(walk, tmp_path):
    model, expected, inputs = walk
    table = read_motion(inputs / "subject01_walk1_grf.mot", angular=())
    motion = expected / "walk_ik.mot"
    row = abs(table.times - read_motion(motion).times[20]).argmin()  # both feet are down
    forces, points = table.values[row, :12].reshape(2, 2, 3).swapaxes(0, 1)
    z_up = (table.values.reshape(-1, 3)[:, [0, 2, 1]] * (1, -1, 1)).reshape(table.values.shape)
    write_motion(tmp_path / "z.mot", Series(table.times, table.names, z_up))
    with pytest.warns(LimbworkWarning, match="push along z"):
        scenes = [open_page(model, motion=motion, loads=tmp_path / "z.mot").scene(20)]
    for suffix in ("mot", "xml"):
        loads = inputs / f"subject01_walk1_grf.{suffix}"
        scenes += [open_page(model, motion=motion, loads=loads).scene(20)]
        scenes += [open_page(loads).scene(row)]
    for scene in scenes:
        tails, ways = arrows(scene)
        assert tails == pytest.approx(points, abs=1e-6)
        assert ways / ways[0, 1] == pytest.approx(forces / forces[0, 1], abs=1e-6)


def test_angles_alone_are_not_taken_for_markers(walk):
    for name in ("walk_ik.mot", "walk_id.sto"):
        with pytest.raises(LimbworkError, match="not markers; name their model"):
            open_page(walk[1] / name)


@pytest.mark.slow
def test_curves_and_colours_are_those_of_the_files(walk, tmp_path):
    model, expected, _ = walk
    motion, moments = expected / "walk_ik.mot", expected / "walk_id.sto"
    angles, levels = read_motion(motion), tmp_path / "states.sto"
    names = ["/forceset/soleus_r/activation", "soleus_l"]
    write_motion(levels, Series(angles.times, names, np.tile([0.9, 0.0], (len(angles), 1))))
    page = open_page(model, motion=motion, moments=moments, activations=levels)
    shown, scene = charts(page), page.scene(5)
    assert shown["Angle"]["knee_angle_r"] == pytest.approx(np.degrees(angles["knee_angle_r"]))
    assert shown["Angle"]["pelvis_tx"] == pytest.approx(angles["pelvis_tx"])
    moment = read_motion(moments, angular=())
    between = np.interp(angles.times, moment.times, moment["knee_angle_r_moment"])
    assert shown["Moment"]["knee_angle_r"] == pytest.approx(between)
    assert scene.readings["Most active"] == "soleus_r, 90%"
    red, _, blue = scene.layers["muscles"].colors.T
    assert (red > 2 * blue).sum() == (blue > 2 * red).sum() == 1  # the others are not known
    with pytest.raises(LimbworkError, match="none of the muscles"):
        open_page(model, motion=motion, activations=moments)


@pytest.mark.slow
def test_a_muscle_is_drawn_as_long_as_it_is_round_its_wrap_objects(reference):
    model = load_model(reference / "opensim/rajagopal_walk/inputs/subject_walk_scaled.osim")
    q = ModelFigure(model).pose({"knee_angle_r": 1.2, "hip_flexion_r": 1.0, "hip_flexion_l": -0.3})
    corners = MuscleFigure(model, 1.0)._trace(q)
    pairs, owners = _pieces(corners)
    drawn = np.bincount(owners, np.linalg.norm(pairs[:, 1] - pairs[:, 0], axis=1))
    assert (corners[..., 3] > 0.02).sum() > 5
    assert drawn == pytest.approx(musculature.lengths(model, q, as_opensim=False), abs=1e-3)


@pytest.mark.parametrize("form", ["ascii", "zlib"])
def test_an_osim_s_meshes_are_found_scaled_and_placed(tmp_path, form):
    pytest.importorskip("trimesh")
    (model := tmp_path / "rod.osim").write_text(ROD.format("-1 1"))
    assert "skeleton/bones" in open_page(model).scene(0.0).layers
    (folder := tmp_path / "elsewhere").mkdir()
    with pytest.raises(LimbworkError, match="none of the meshes"):
        open_page(model, geometry=folder)
    (folder / "bone.vtp").write_text(vtp(form))
    pages = [open_page(model, geometry=folder)]
    folder = folder.rename(tmp_path / "Geometry")
    for page in (*pages, open_page(model)):
        (mesh,) = [layer.shape for layer in page.scene(0.0).layers.values()]
        assert mesh.vertices == pytest.approx(SQUARE * (2, 3, 4) + (0, -1, 0))
        assert mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3]]
    (folder / "bone.vtp").write_text(vtp().replace(">0 1 2 3<", ">0 1 2 9<"))
    with pytest.raises(LimbworkError, match=r"bone\.vtp can't be read: a face"):
        read_mesh(folder / "bone.vtp")


@pytest.mark.parametrize("name", ["pose2sim_body25b", "flesh_p0"])
def test_pose2sim_s_head_has_no_false_bone(reference, name):
    model = load_model(reference / "opensim" / name / "expected" / "scaled.osim")
    bones = ModelFigure(model).scene(model.default_q).layers["skeleton/bones"]
    thigh = np.diff(body_poses(model, model.default_q, ["femur_r", "tibia_r"])[:, :3, 3], axis=0)
    assert bones.sizes[:, 2].max() < 1.1 * np.linalg.norm(thigh)


@pytest.mark.parametrize(
    ("radians", "degrees"), [("-1 7", (-57.3, 401.1)), ("4 5", (229.2, 286.5)), ("-1e5 1e5", None)]
)
def test_a_slider_has_its_joint_s_whole_range(tmp_path, radians, degrees):
    (model := tmp_path / "rod.osim").write_text(ROD.format(radians))
    (slider,) = open_page(model).controls
    assert (slider.low, slider.high) == (degrees or (-180, 180))


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("turn", [[[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.diag([1, -1, -1])])
def test_markers_alone_are_stood_upright(walk, tmp_path, turn, is_named):
    markers = read_markers(walk[2] / "subject01_walk1.trc")
    names = markers.names if is_named else [f"m{i}" for i in range(len(markers.names))]
    turned = Series(markers.times, names, markers.values @ np.transpose(turn), "m")
    write_markers(tmp_path / "turned.trc", turned)
    page = open_page(tmp_path / "turned.trc", up_axis="auto")
    assert page.upright @ turn @ (0, 1, 0) == pytest.approx((0, 0, 1))


def test_strangers_and_a_bad_stretch_stand_out(swing):
    model, motion, markers, _ = swing
    given = read_markers(markers)
    points = np.concatenate([given.values, given.values[:, :1] + 0.1], axis=1)
    points[8:17, 2, 2] += 0.1
    write_markers(markers, Series(given.times, [*given.names, "wand"], points, "m"))
    page = open_page(model, motion=motion, markers=markers)
    good, bad = page.scene(2), page.scene(5)
    assert good.layers["not in the model/dots"].points == pytest.approx(points[4, 3:])
    assert good.readings["Not in the model"] == "1: wand"
    assert [each[:2] for each in page.controls[0].story.doubts] == [(0.4, 0.8)]
    assert (good.readings["Doubt"], bad.readings["Doubt"]) == ("none", "RMS error up to 57.8 mm")
    assert bad.layers["at fault/names"].texts == ["shin"] and "at fault/names" not in good.layers


def test_a_name_gives_way_to_an_earlier_one_on_any_screen():
    points = np.array([[0, 0, 5], [0.02, 0, 5], [0, 0.5, 5], [0, 0, 9.0]])
    front = Camera((1, 0, 0, 0), (0, 0, 0), 0.5, 800, 600)
    side = Camera((0.5**0.5, 0, 0.5**0.5, 0), (-9, 0, 7), 0.5, 800, 600)
    assert with_room([side], points, ["knee"] * 4) == [True, False, True, True]
    assert with_room([side, front], points, ["knee"] * 4) == [True, False, True, False]


def test_a_long_curve_keeps_its_spikes():
    times, values = np.arange(100_001.0), np.zeros(100_001)
    values[[777, 90_001]] = 5, -3
    kept = thinned(values, times)
    assert len(kept) <= 1200 and (kept.min(), kept.max()) == (-3, 5)
    assert (np.diff(thinned(times, times)) >= 0).all()


@pytest.mark.slow
def test_a_study_opens_with_its_trials_read_as_it_read_them(swing, tmp_path):
    given = read_markers(swing[2])
    (tmp_path / "Ann").mkdir()
    z_up = given.values[..., [0, 2, 1]] * (1, -1, 1)
    write_markers(tmp_path / "Ann/a.trc", Series(given.times, ["K", "toe", "shin"], z_up, "m"))
    (tmp_path / "Ann/b.trc").write_text("broken")
    keys = {"version": 1, "model": "pendulum.bioMod", "trials": "{participant}/{trial}.trc"}
    keys |= {"up_axis": "z", "rename": {"K": "knee"}, "output": "out"}
    (study := tmp_path / "study.yaml").write_text(json.dumps(keys))
    with pytest.raises(LimbworkError, match="run the study first"):
        open_page(study)
    run_study(study, jobs=1, report=False)
    for path in (study, tmp_path / "out", tmp_path):
        pages = open_page(path)
        assert list(pages.openers) == ["Ann/a", "Ann/b (failed)"]
        page = pages.openers[pages.first]()
        assert page.scene(10).layers["measured"].points == pytest.approx(given.values[10])
        assert list(charts(page)) == ["Angle", "Moment", "Marker error"] and not page.notes
    write_markers(
        tmp_path / "Ann/a.trc", Series(given.times, ["K", "toe", "shin"], z_up + 0.01, "m")
    )
    assert "a.trc has changed" in pages.openers["Ann/a"]().notes["Warning"]
    with pytest.raises(LimbworkError, match=r"no current results: .*b\.trc"):
        pages.openers["Ann/b (failed)"]()
    with pytest.raises(LimbworkError, match="Ann/a"):
        open_page(study, trial="Ann/c")


@pytest.fixture
def push(swing, tmp_path):
    """Writes 100 N up at the pendulum's toe, as changed by a matrix, and with its points scaled."""

    def write(turn=None, scale=1.0, remark=""):
        turn, toe = np.eye(3) if turn is None else turn, swing[3][:, 1]
        values = np.hstack([np.tile(turn @ (0, 100, 0), (21, 1)), scale * toe @ turn.T])
        names = [f"1_ground_force_{kind}{axis}" for kind in "vp" for axis in "xyz"]
        table = Series(np.arange(21) / 20, names, values)
        write_motion(tmp_path / "push.mot", table, remark=remark)
        return tmp_path / "push.mot"

    return write


@pytest.mark.parametrize("has_model", [True, False])
def test_loads_are_stood_on_their_subject_or_said_to_be_far_from_it(swing, push, has_model):
    model, motion, markers, truth = swing
    file, given = (model, {"motion": motion}) if has_model else (markers, {})
    with pytest.warns(LimbworkWarning, match=r"1_ground_force acts \d{3} m from the m"):
        open_page(file, loads=push(scale=1000), **given)
    with pytest.warns(LimbworkWarning, match="push along z") as caught:
        page = open_page(file, loads=push(np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])), **given)
    tails, ways = arrows(page.scene(0))
    assert len(caught) == 1 and ways[0] / ways[0, 1] == pytest.approx((0, 1, 0), abs=1e-6)
    metres = 1.0 if has_model else truth[0, 0, 1] / page.scene(0).layers["measured"].points[0, 1]
    assert metres * tails[0] == pytest.approx(truth[0, 1], abs=1e-5)
    assert "marker names" in page.hidden and charts(page)["Measured force"].names == (
        "1_ground_force",
    )


def test_a_still_model_and_predicted_loads_are_named_so(swing, push):
    page = open_page(swing[0], loads=push(remark="loads predicted on 3 steps"))
    assert "default" in page.notes["Pose"] and list(charts(page)) == ["Force"]
    assert "names not in the model" in page.hidden


def test_events_of_another_time_are_refused_but_in_a_study_only_left_out(swing, tmp_path):
    model, motion, markers, _ = swing
    (events := tmp_path / "events.csv").write_text("time,side,event\n7,left,strike")
    for file, given in ((model, {"motion": motion}), (markers, {})):
        with pytest.raises(LimbworkError, match=r"events\.csv from 7 to 7"):
            open_page(file, events=events, **given)
    files = Companions(motion, markers, LoadFiles(events), *[events] * 3, are_optional=True)
    with pytest.warns(LimbworkWarning, match="hold text"):
        page = model_page(model, files, False, "", Reading(None, None, {}))
    assert page.notes["Warning"].count("are not shown") == 4
    assert list(charts(page)) == ["Angle", "Marker error"]
