"""Scaling a small leg with muscles, wrap objects and a coupled slide, in both layouts."""

import contextlib
import dataclasses
import pickle
import random
import re
import warnings

import numpy as np
import pytest

from limbwork import LimbworkError, LimbworkWarning, Series, load_model
from limbwork.formats import Measurement, PlacementSetup, ScaleSetup, parse_model, write_markers
from limbwork.kinematics import marker_positions
from limbwork.scaling import component_name, read_osim, run_scale, scale_model

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

MARKERS = {
    "hip": ("thigh", "0 0 0.06"),
    "front": ("thigh", "0.08 -0.2 0"),
    "knee": ("thigh", "0 -0.4 0.05"),
    "shin": ("shank", "0 0 -0.05"),
    "ankle": ("shank", "0 -0.4 -0.04"),
}
THIGH = Measurement("thigh", (("hip", "knee"),), (("thigh", "xyz"),))
UNEVEN = (("thigh", (1.1, 0.9, 1.25)), ("shank", (1.2, 1.05, 0.8)))
WRAPS = {
    "cylinder": '<WrapCylinder name="w"><radius>0.05</radius><length>0.2</length>{}</WrapCylinder>',
    "sphere": '<WrapSphere name="w"><radius>0.05</radius>{}</WrapSphere>',
    "ellipsoid": '<WrapEllipsoid name="w"><dimensions>0.05 0.06 0.1</dimensions>{}</WrapEllipsoid>',
}


def leg(old=False, wrap="cylinder", quadrant="x", extra=""):
    """The text of a model, in the layout of OpenSim 4 or in the one before."""

    def on(body):
        return f"<body>{body}</body>" if old else socket("parent_frame", f"/bodyset/{body}")

    def socket(name, path):
        return f"<socket_{name}>{path}</socket_{name}>"

    def joint(kind, name, parent, child, offset, coordinates, inside=""):
        listed = "".join(
            f'<Coordinate name="{x}"><range>-2 2</range></Coordinate>' for x in coordinates
        )
        if old:
            inside += f"<parent_body>{parent}</parent_body><location>0 0.01 0</location>"
            inside += f"<location_in_parent>{offset}</location_in_parent>"
            inside += f"<CoordinateSet><objects>{listed}</objects></CoordinateSet>"
        else:
            inside += socket("parent_frame", "p") + socket("child_frame", "c") + "<frames>"
            for frame, body, place in (("p", parent, offset), ("c", child, "0 0.01 0")):
                path = "/ground" if body == "ground" else f"/bodyset/{body}"
                inside += f'<PhysicalOffsetFrame name="{frame}">{socket("parent", path)}'
                inside += f"<translation>{place}</translation></PhysicalOffsetFrame>"
            inside += f"</frames><coordinates>{listed}</coordinates>"
        return f'<{kind} name="{name}">{inside}</{kind}>'

    def body(name, mass, inertia, own_joint, inside=""):
        parts = zip(("xx", "yy", "zz", "xy", "xz", "yz"), inertia.split(), strict=True)
        if old:
            inside += "".join(f"<inertia_{a}>{x}</inertia_{a}>" for a, x in parts)
            inside += f"<Joint>{own_joint}</Joint>"
        else:
            inside += f"<inertia>{inertia}</inertia>"
        center = "<mass_center>0.01 -0.2 0</mass_center>"
        return f'<Body name="{name}"><mass>{mass}</mass>{center}{inside}</Body>'

    spline = "<SimmSpline><x>-2 0 1 2</x><y>0.03 0.02 0.01 0.015</y></SimmSpline>"
    line = "<LinearFunction><coefficients>1 0</coefficients></LinearFunction>"
    still = "<Constant><value>0</value></Constant>"
    axes = [("knee", "0 0 1", line), ("", "0 1 0", still), ("", "1 0 0", still)]
    axes += [("knee", "1 0 0", spline), ("", "0 1 0", still), ("", "0 0 1", still)]
    transform = "".join(
        f'<TransformAxis name="{"rotation" if i < 3 else "translation"}{i % 3 + 1}">'
        f"<coordinates>{x}</coordinates><axis>{axis}</axis><function>{f}</function></TransformAxis>"
        for i, (x, axis, f) in enumerate(axes)
    )
    transform = f"<SpatialTransform>{transform}</SpatialTransform>"
    hip = joint("PinJoint", "hip_joint", "ground", "thigh", "0 1 0", ["hip"])
    knee = joint("CustomJoint", "knee_joint", "thigh", "shank", "0 -0.39 0", ["knee"], transform)
    placed = (
        "<translation>0.01 -0.4 0</translation><xyz_body_rotation>0.1 0.2 0</xyz_body_rotation>"
    )
    shape = WRAPS[wrap].format(f"{placed}<quadrant>{quadrant}</quadrant>")
    shapes = f"<WrapObjectSet><objects>{shape}</objects></WrapObjectSet>"
    bodies = '<Body name="ground"><mass>0</mass><Joint/></Body>' * old
    bodies += body("thigh", 8, "0.13 0.03 0.14 0.001 0 0", hip, shapes)
    bodies += body("shank", 4, "0.05 0.005 0.051 0 0 0.002", knee)
    follows = socket("x_coordinate", "/jointset/knee_joint/knee")
    follows = "<x_coordinate>knee</x_coordinate>" if old else follows
    moving = f"<x_location>{spline}</x_location>{follows}<z_location>{still}</z_location>"
    moving += "<y_location><Constant><value>-0.1</value></Constant></y_location>"
    moving += "".join(follows.replace("x_coordinate", f"{x}_coordinate") for x in "yz")
    markers = "".join(
        f'<Marker name="{name}">{on(owner)}<location>{at}</location></Marker>'
        for name, (owner, at) in MARKERS.items()
    )
    return f"""<OpenSimDocument Version="{30000 if old else 40000}"><Model name="leg">
    <!-- a remark --><credits>Ünï &amp; co</credits><BodySet><objects>{bodies}</objects></BodySet>
    {"" if old else f"<JointSet><objects>{hip}{knee}</objects></JointSet>"}
    <ForceSet><objects><Thelen2003Muscle name="vastus"><GeometryPath><PathPointSet><objects>
    <PathPoint name="a">{on("thigh")}<location>0.03 -0.2 0.01</location></PathPoint>
    <MovingPathPoint name="b">{on("shank")}{moving}</MovingPathPoint></objects></PathPointSet>
    <PathWrapSet><objects><PathWrap name="over"><wrap_object>w</wrap_object></PathWrap></objects>
    </PathWrapSet></GeometryPath><optimal_fiber_length>0.1</optimal_fiber_length>
    <tendon_slack_length>0.2</tendon_slack_length></Thelen2003Muscle>{extra}</objects></ForceSet>
    <MarkerSet><objects>{markers}</objects></MarkerSet></Model></OpenSimDocument>"""


@pytest.fixture
def generic(tmp_path):
    return opened(tmp_path, leg())


def opened(folder, text, **options):
    (folder / "leg.osim").write_text(text, "utf-8")
    return read_osim(folder / "leg.osim", **options)


def standing(generic, thigh=1.1, shank=0.9):
    """Ten frames of someone of other proportions, in a bent pose."""
    factors = ("thigh", (thigh,) * 3), ("shank", (shank,) * 3)
    person = scale_model(generic, setup=ScaleSetup(factors=factors)).model
    points = marker_positions(person, np.tile([0.3, -0.2], (10, 1)))
    return Series(np.arange(10) / 10, person.marker_names, points, "m")


def test_rest_lengths_follow_the_paths_in_a_text_that_the_caller_has_edited(tmp_path):
    generic = opened(tmp_path, leg())
    edited = dataclasses.replace(generic, text=generic.text.replace("0.03 -0.2 0.01", "0.1 0 0"))
    setup = ScaleSetup(order=("manualScale",), factors=(("thigh", (1, 1, 1)),))
    scaled = parse_model(scale_model(edited, setup=setup).osim.text)
    assert scaled.muscles[0].parameters["optimal_fiber_length"] == pytest.approx(0.1)


def test_with_a_marker_set_the_model_has_the_defaults_that_its_text_has(tmp_path):
    text = leg()
    forces, markers = (
        re.search(f"<{x}>.*</{x}>", text, re.S)[0] for x in ("ForceSet", "MarkerSet")
    )
    for name, part in (("forces.xml", forces), ("markers.xml", markers)):
        (tmp_path / name).write_text(f'<OpenSimDocument Version="40000">{part}</OpenSimDocument>')
    strong = "<Thelen2003Muscle><max_isometric_force>77</max_isometric_force></Thelen2003Muscle>"
    included = f'<defaults>{strong}</defaults><ForceSet file="forces.xml"/>'
    (tmp_path / "leg.osim").write_text(text.replace(forces, included), encoding="utf-8")
    osim = read_osim(tmp_path / "leg.osim", marker_set=tmp_path / "markers.xml")
    for model in (osim.model, parse_model(osim.text)):
        assert model.muscles[0].parameters["max_isometric_force"] == 77


@pytest.mark.parametrize("old", [False, True])
def test_a_scaled_model_is_the_one_in_its_text(tmp_path, old):
    generic = pickle.loads(pickle.dumps(opened(tmp_path, leg(old))))
    setup = ScaleSetup(measurements=(THIGH,), placement=PlacementSetup(apply=True))
    result = scale_model(generic, standing(generic, 1.1, 1.02), setup=setup)
    assert result.moved
    for osim in (result.unplaced, result.osim):
        anew = parse_model(osim.text)
        for model in (osim.model, osim.model.reduced()):
            assert model.muscles[0].parameters == anew.muscles[0].parameters
        for part in ("joints", "curves", "frames", "markers"):
            np.testing.assert_array_equal(getattr(osim.model.tree, part), getattr(anew.tree, part))


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize(
    ("wrap", "quadrant", "preserve"),
    [
        ("cylinder", "x", True),
        ("cylinder", "-x", False),
        ("cylinder", "all", False),
        ("sphere", "all", True),
        ("ellipsoid", "x", True),
    ],
)
def test_opensim_scales_alike(
    tmp_path, assert_alike, scale_in_opensim, old, wrap, quadrant, preserve
):
    generic = opened(tmp_path, leg(old, wrap, quadrant))
    setup = ScaleSetup(factors=UNEVEN, mass=15, preserve_mass_distribution=preserve)
    scale_model(generic, setup=setup).osim.save(tmp_path / "ours.osim")
    theirs = scale_in_opensim(generic.source, tmp_path / "theirs.osim", UNEVEN, 15, preserve)
    assert_alike(tmp_path / "ours.osim", theirs, lengths=1e-5)


def test_a_name_changes_only_where_opensim_would_refuse_it(tmp_path, generic, opensim):
    for character in [*map(chr, range(32, 127)), *"\t\n\r\xa0é李"]:
        name, model = f"Anna{character}B", opensim.Model()
        model.setName(name)
        try:
            model.finalizeFromProperties()
        except RuntimeError:
            name = "Anna_B"
        assert component_name(f"Anna{character}B") == name
    scale_model(generic, setup=ScaleSetup(name="Zoë B+*/\\\t\0")).osim.save(tmp_path / "a.osim")
    assert opensim.Model(str(tmp_path / "a.osim")).getName() == "Zoë_B______"


def test_a_marker_that_opensim_would_refuse_keeps_its_name_and_is_reported(tmp_path):
    generic = opened(tmp_path, leg().replace('"shin"', '"left shin"'))
    with pytest.warns(LimbworkWarning) as caught:
        assert "left shin" in scale_model(generic).model.marker_names
    assert [(x.message.code, x.message.values) for x in caught] == [
        ("marker-names", {"markers": ["left shin"]})
    ]


def test_twice_the_size_is_twice_every_length(generic):
    factors = tuple((body, (2, 2, 2)) for body in ("ground", "thigh", "shank"))
    setup = ScaleSetup(name="tall", factors=factors, preserve_mass_distribution=False)
    result = scale_model(generic, setup=setup)
    q = [0.4, -1.3]
    np.testing.assert_allclose(
        marker_positions(result.model, q), 2 * marker_positions(generic.model, q)
    )
    np.testing.assert_allclose(result.model.bodies[0].inertia, 32 * generic.model.bodies[0].inertia)
    assert (result.model.name, result.model.total_mass) == ("tall", 96)
    for kept in ("<!-- a remark -->", "Ünï &amp; co", "<radius>0.1<", "<optimal_fiber_length>0.2"):
        assert kept in result.osim.text


def test_what_is_not_scaled_exactly_is_named(tmp_path):
    spring = '<PointToPointSpring name="strap"><point1>0 0.1 0</point1></PointToPointSpring>'
    with pytest.warns(LimbworkWarning, match="left as they were: PointToPointSpring 'strap'"):
        scale_model(opened(tmp_path, leg(extra=spring)), setup=ScaleSetup(factors=UNEVEN))
    ringed = leg(wrap="sphere").replace("WrapSphere", "WrapTorus")
    with pytest.warns(LimbworkWarning, match="without their torus.*: vastus"):
        scale_model(opened(tmp_path, ringed), setup=ScaleSetup(factors=UNEVEN))
    lost = opened(tmp_path, leg().replace("<wrap_object>w<", "<wrap_object>gone<"))
    with pytest.warns(LimbworkWarning, match="rest lengths of Thelen2003Muscle 'vastus'"):
        scale_model(lost, setup=ScaleSetup(factors=UNEVEN))


def test_a_coupled_slide_scales_with_its_parent(tmp_path):
    text = leg().replace(
        '<Coordinate name="knee">', '<Coordinate name="glide"/><Coordinate name="knee">'
    )
    text = text.replace(
        "<coordinates></coordinates><axis>0 0 1</axis><function>"
        "<Constant><value>0</value></Constant>",
        "<coordinates>glide</coordinates><axis>0 0 1</axis><function><LinearFunction/>",
    )
    coupler = """<ConstraintSet><objects><CoordinateCouplerConstraint name="c">
    <coupled_coordinates_function><LinearFunction><coefficients>0.01 0</coefficients>
    </LinearFunction></coupled_coordinates_function><dependent_coordinate_name>glide
    </dependent_coordinate_name><independent_coordinate_names>knee</independent_coordinate_names>
    </CoordinateCouplerConstraint></objects></ConstraintSet>"""
    generic = opened(tmp_path, text.replace("<ForceSet>", f"{coupler}<ForceSet>"))
    scaled = scale_model(generic, setup=ScaleSetup(factors=(("thigh", (1.5, 1.5, 1.5)),))).model
    assert scaled.couplers[0].function(1.0) == pytest.approx(0.015)
    with pytest.raises(LimbworkError, match="scaled unevenly"):
        scale_model(generic, setup=ScaleSetup(factors=UNEVEN))


def test_the_later_step_overwrites_the_earlier_on_its_own_axes(generic):
    along = dataclasses.replace(THIGH, bodies=(("thigh", "y"),))
    setup = ScaleSetup(measurements=(along,), factors=UNEVEN)
    static = standing(generic, thigh=1.3)
    np.testing.assert_allclose(
        scale_model(generic, static, setup=setup).factors["thigh"], UNEVEN[0][1]
    )
    setup = dataclasses.replace(setup, order=setup.order[::-1])
    np.testing.assert_allclose(
        scale_model(generic, static, setup=setup).factors["thigh"], [1.1, 1.3, 1.25]
    )


def test_a_gap_does_not_void_a_measurement(generic):
    static, setup = standing(generic), ScaleSetup(measurements=(THIGH,), time_range=(0.2, 0.5))
    static["knee"][3] = np.nan
    static["knee"][8] += 1
    assert scale_model(generic, static, setup=setup).measurements == {"thigh": pytest.approx(1.1)}
    static["knee"][2:9] = np.nan
    with pytest.warns(LimbworkWarning, match="rest of the trial"):
        assert scale_model(generic, static, setup=setup).measurements["thigh"] == pytest.approx(1.1)


def test_misspelt_markers_and_bodies_are_named(generic):
    static, wrong = standing(generic), dataclasses.replace(THIGH, pairs=(("hip", "kne"),))
    with pytest.warns(LimbworkWarning, match="is left out.*Did you mean 'knee'"):
        scale_model(generic, static, setup=ScaleSetup(measurements=(wrong, THIGH)))
    with pytest.warns(LimbworkWarning, match="Did you mean 'shank'"):
        scale_model(generic, setup=ScaleSetup(factors=(("shnk", (1, 1, 1)),)))
    warnings.simplefilter("ignore", LimbworkWarning)
    with pytest.raises(LimbworkError, match="no measurement could be taken"):
        scale_model(generic, static, setup=ScaleSetup(measurements=(wrong,)))


def test_with_no_setup_each_body_is_measured_by_its_own_markers(generic):
    factors = scale_model(generic, standing(generic)).factors
    np.testing.assert_allclose([factors["thigh"][0], factors["shank"][0]], [1.1, 0.9], rtol=0.01)


@pytest.mark.parametrize("old", [False, True])
def test_a_marker_set_of_either_layout_adds_and_replaces(tmp_path, opensim, old):
    (tmp_path / "set.xml").write_text(
        """<MarkerSet><objects><Marker name="hip"><body>shank</body></Marker>
        <Marker name="toe"><socket_parent_frame>/bodyset/shank</socket_parent_frame></Marker>
        </objects></MarkerSet>"""
    )
    merged = opened(tmp_path, leg(old), marker_set=tmp_path / "set.xml")
    assert merged.model.marker_names == (*list(MARKERS)[1:], "hip", "toe")
    merged.save(tmp_path / "merged.osim")
    model = opensim.Model(str(tmp_path / "merged.osim"))
    model.initSystem()
    assert model.getMarkerSet().get("hip").getParentFrame().getName() == "shank"


def test_placement_moves_all_but_fixed_and_hidden_markers(tmp_path):
    generic = opened(tmp_path, leg().replace('"hip"><socket', '"hip"><fixed>true</fixed><socket'))
    static = standing(generic, 1, 1)
    static["front"][:] += [0.01, 0, 0.02]
    static["ankle"][::2, 0] += 0.004
    static["shin"][:] = np.nan
    setup = ScaleSetup(apply=False, placement=PlacementSetup(apply=True, max_movement=0.003))
    with pytest.warns(LimbworkWarning) as caught:
        result = scale_model(generic, static.select(["hip", "front", "shin", "ankle"]), setup=setup)
    said = " ".join(str(each.message) for each in caught)
    assert all(each in said for each in ("deleted: knee", "not moved: shin", "ankle by 4 mm"))
    assert result.moved.keys() == {"front", "ankle"}
    points = marker_positions(result.model, result.pose.motion.values[0])
    mean = static.select(["front", "ankle"]).values.mean(axis=0)
    np.testing.assert_allclose(points[[1, 3]], mean, atol=1e-12)


def test_flags_stand_in_for_a_setup_and_give_what_the_function_gives(
    tmp_path, generic, run_limbwork
):
    static = standing(generic)
    write_markers(tmp_path / "static.trc", static)
    flags = "--model leg.osim --markers static.trc --mass 14 --measure thigh=hip,knee"
    more = "--factor shank=0.9 --place --pose-output pose.mot -o out.osim"
    done = run_limbwork("scale", *flags.split(), *more.split(), cwd=tmp_path)
    assert "measured: thigh 1.100" in done.stdout
    setup = ScaleSetup(
        mass=14,
        measurements=(THIGH,),
        factors=(("shank", (0.9, 0.9, 0.9)),),
        placement=PlacementSetup(apply=True),
    )
    expected = scale_model(generic, static, setup=setup)
    assert (tmp_path / "out.osim").read_text("utf-8") == expected.osim.text
    np.testing.assert_allclose(expected.pose.motion.values, [[0.3, -0.2]], atol=1e-5)
    assert load_model(tmp_path / "out.osim").total_mass == pytest.approx(14)


def test_bad_input_is_refused(tmp_path, generic):
    static = standing(generic)
    write_markers(tmp_path / "mm.trc", Series(static.times, static.names, 1e3 * static.values, "m"))
    with pytest.raises(LimbworkError, match="--units"):
        run_scale(model=generic.source, markers=tmp_path / "mm.trc")
    with pytest.raises(LimbworkError, match="is an input"):
        run_scale(model=generic.source, mass=70, output=generic.source)
    with pytest.raises(LimbworkError, match="above 0"):
        run_scale(model=generic.source, mass=-1)
    with pytest.raises(LimbworkError, match="only OpenSim models"):
        run_scale(model=tmp_path / "mm.trc")


@pytest.mark.parametrize("old", [False, True])
def test_a_mutated_model_is_scaled_or_refused(tmp_path, old):
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", LimbworkWarning)
    odd = ["", "0", "0 0 0", "-1", "nan", "1e308", "1e308 1e308 1e308", "1e-320", "ground", "<a/>"]
    generator, scaled = random.Random(old), 0
    for _ in range(60):
        pieces = re.split(r"(?<=>)([^<\s][^<]*)(?=</)", leg(old, generator.choice(list(WRAPS))))
        for _ in range(generator.randint(1, 2)):
            pieces[generator.randrange(1, len(pieces), 2)] = generator.choice([*odd, *pieces[1::8]])
        with contextlib.suppress(LimbworkError):
            generic = opened(tmp_path, "".join(pieces))
            result = scale_model(generic, setup=ScaleSetup(factors=UNEVEN, mass=15))
            assert result.osim.text.count(">nan") == generic.text.count(">nan")
            assert ">inf" not in result.osim.text
            scaled += 1
    assert scaled > 10
