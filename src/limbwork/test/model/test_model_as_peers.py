"""Files that surprise, read with the meaning that their own program gives them, and a warning."""

import locale
import math
import re
import subprocess
import sys
import warnings

import numpy as np
import pytest
from model_samples import (
    DEFAULTS,
    TETHER,
    TURNED_URDF,
    URDF,
    axis,
    coupler,
    custom,
    linear,
    old_osim,
    osim_arm,
)
from numpy.testing import assert_allclose

from limbwork import LimbworkWarning, dynamics, kinematics, load_model
from limbwork.formats import parse_model
from limbwork.formats.models import describe_model
from limbwork.tracking import Tracker

ROD = """version 4
variables $rod-mass 3 $b 1 endvariables
segment post RT 0 0 0 xyz 0 0 1 rotations y mass 1 endsegment
segment rod
  parent post
  rotations x
  ranges -1 1
  mass 2
  com 0 0.5 0
endsegment
marker tip parent rod position 0 1 0 endmarker
"""
BIOMODS = [
    ("parent post", "parent base", ["unknown-parent"]),
    ("parent post", "parent Post", ["unknown-parent"]),
    ("segment post", "segment post parent rod", ["unknown-parent"]),
    ("-1 1", "-3pi 3pi/2", ["odd-number"] * 2),
    ("-1 1", "-inf Infinity", []),
    *[("mass 2", f"mass {word}", ["odd-number"]) for word in ("2^3", "1,5", "4kg/2", "1.5.2")],
    ("mass 2", "mass $rod-mass", []),
    ("mass 2", "mass 2*$rod-mass/$b", []),
    ("version 4", "version 4.0", []),
    ("mass 2", "mass 2 #mass 5", ["unknown-words"]),
    ("mass 2", "mass 2 # mass 5", ["unknown-words"]),
    ("mass 2", "# the marker mass 2 technical", ["unknown-words"]),
    ("mass 2", "forceplate mass 2", []),
    ("marker tip", "# a mesh\nmarker tip", ["unknown-words"]),
    ("com 0 0.5 0", "comm 0 0.5 0", ["misspelt-key", "unknown-words"]),
    ("endsegment\nmarker", "marker", ["open-block", "unknown-words", "unknown-parent"]),
    ("endmarker", "", ["open-block"]),
    ("marker tip", "/* marker tip", ["open-comment"]),
    (
        "marker tip",
        "loopconstraint loopconstraint marker tip",
        ["constraints-ignored", "open-block"],
    ),
]
MIMIC = 'mimic joint="shoulder"'
URDFS = [
    (URDF.replace(MIMIC, 'mimic joint="absent"'), ["mimic-ignored"]),
    (URDF.replace(MIMIC, 'mimic joint="elbow"'), ["mimic-ignored"]),
    (URDF.replace('"continuous"', '"fixed"'), ["mimic-ignored"]),
    (URDF.replace("rpy=", "ryp="), ["misspelt-key"]),
    (URDF.replace("inertial>", "inertail>", 2), ["misspelt-key"]),
    (URDF.replace("</robot>", '<loop_joint name="rod"/></robot>'), ["constraints-ignored"]),
    (TURNED_URDF, []),
    (TURNED_URDF.replace('rpy="0.1 0.2 0.3"', 'quat_xyzw="0 3 1 -2"'), []),
    (TURNED_URDF.replace(' version="1.1"', ""), ["stale-tags"]),
]
# OpenSim keeps a file's defaults for every later file, so it reads each in a process of its own.
IN_OPENSIM = """
import sys, opensim
opensim.Logger.removeFileSink()
model = opensim.Model(sys.argv[1])
state = model.initSystem()
tau = opensim.InverseDynamicsSolver(model).solve(state, opensim.Vector(state.getNU(), 2))
tip = model.getMarkerSet().get(0).getLocationInGround(state)
open(sys.argv[2], "w").write(" ".join(map(str, [*tau.to_numpy(), *tip.to_numpy()])))
"""


@pytest.fixture
def biorbd():
    before = locale.setlocale(locale.LC_ALL)
    yield pytest.importorskip("biorbd")
    locale.setlocale(locale.LC_ALL, before)  # which its reader changes


def codes_of(caught):
    return {each.message.code for each in caught if each.category is LimbworkWarning}


@pytest.mark.parametrize(("old", "new", "codes"), BIOMODS)
def test_a_biomod_means_what_it_does_in_biorbd(tmp_path, biorbd, recwarn, old, new, codes):
    (path := tmp_path / "rod.bioMod").write_text(ROD.replace(old, new))
    model, peer = load_model(path), biorbd.Model(str(path))
    q, qd, qdd = np.random.default_rng(0).uniform(-1, 1, (3, peer.nbQ()))
    tau = peer.InverseDynamics(q, qd, qdd).to_array()
    assert_allclose(dynamics.inverse_dynamics(model, q, qd, qdd), tau, atol=1e-12)
    markers = np.reshape([each.to_array() for each in peer.markers(q)], (-1, 3))
    assert_allclose(kinematics.marker_positions(model, q), markers, atol=1e-12)
    ours, theirs = model.coordinates[-1], peer.segments()[-1].QRanges()[0]
    assert (ours.lower, ours.upper) == (theirs.min(), theirs.max())
    assert ours.clamped == math.isfinite(ours.upper)
    assert codes_of(recwarn) == set(codes)


@pytest.mark.parametrize(("word", "value"), [("10-2+3", 11), ("5E-1", 0.5), ("9-(1-2+4)*2", 3)])
def test_where_biorbd_miscalculates_its_value_is_stated(tmp_path, biorbd, word, value):
    (path := tmp_path / "rod.bioMod").write_text(f"version 4 segment s mass {word} endsegment")
    theirs = biorbd.Model(str(path)).segment(0).characteristics().mass()
    with pytest.warns(LimbworkWarning, match=f"line 1: .* biorbd makes it {theirs:g}:"):
        assert load_model(path).total_mass == value


def test_a_soft_contact_is_named_as_a_force_that_is_left_out():
    ball = "softcontact ball parent rod type sphere radius 9 stiffness 1e4 endsoftcontact"
    with pytest.warns(LimbworkWarning, match=r"ball \(softcontact\)") as caught:
        model = parse_model(ROD + ball)
    assert codes_of(caught) == {"forces-not-modelled"}
    plain = dynamics.gravity_forces(parse_model(ROD), [0.1, 0.2])
    assert_allclose(dynamics.gravity_forces(model, [0.1, 0.2]), plain)


@pytest.mark.parametrize(("text", "codes"), URDFS, ids=range(len(URDFS)))
def test_a_urdf_means_what_it_does_in_pinocchio(recwarn, text, codes):
    pinocchio = pytest.importorskip("pinocchio")
    model, peer = parse_model(text), pinocchio.buildModelFromXML(text)
    q, qd, qdd = np.random.default_rng(0).uniform(-1, 1, (3, peer.nv))
    pose = pinocchio.integrate(peer, pinocchio.neutral(peer), q)
    tau = pinocchio.rnea(peer, peer.createData(), pose, qd, qdd)
    assert_allclose(dynamics.inverse_dynamics(model, q, qd, qdd), tau, atol=1e-12)
    assert codes_of(recwarn) == set(codes)
    assert bool(model.couplers) == ("mimic-ignored" not in codes)


@pytest.mark.slow
@pytest.mark.parametrize("old", [False, True])
def test_defaults_supply_what_they_do_in_opensim(tmp_path, old):
    pytest.importorskip("opensim")
    elbow = custom([axis("rotation1", "elbow", "<LinearFunction/>")], ["elbow"])
    text = (old_osim() if old else osim_arm(elbow)).replace("<BodySet>", DEFAULTS + "<BodySet>")
    text = text.replace("0.7</location>", "0.7</location><body/>")  # which an old marker needs
    start, _, rest = text.partition("</defaults>")
    rest = re.sub(r"<(mass_center|inertia|inertia_..|location)>.*?</\1>", "", rest)
    (path := tmp_path / "a.osim").write_text(f"{start}</defaults>{rest}")
    subprocess.run(
        [sys.executable, "-c", IN_OPENSIM, path, "out"], cwd=tmp_path, check=True, timeout=120
    )
    model = load_model(path)
    q = model.default_q
    assert q.tolist() == [0.2] * len(q)
    ours = (
        *dynamics.inverse_dynamics(model, q, 0 * q, 0 * q + 2),
        *kinematics.marker_positions(model, q)[0],
    )
    assert_allclose(ours, np.loadtxt(tmp_path / "out"), atol=1e-12)


DOUBLED = f"<function>{linear(0.15, 0.4)}</function><scale>2</scale>"
DOUBLED = f"<MultiplierFunction>{DOUBLED}</MultiplierFunction>"


@pytest.mark.slow
@pytest.mark.parametrize("line", [linear(0.3, 0.1), DOUBLED])
def test_a_line_with_no_coordinate_is_its_slope_as_in_opensim(tmp_path, line):
    pytest.importorskip("opensim")
    axes = [axis("rotation1", "elbow", linear(1)), axis("translation2", "", line)]
    (path := tmp_path / "a.osim").write_text(osim_arm(custom(axes, ["elbow"])))
    subprocess.run(
        [sys.executable, "-c", IN_OPENSIM, path, "out"], cwd=tmp_path, check=True, timeout=120
    )
    with pytest.warns(LimbworkWarning, match="stays at its slope, 0.3"):
        model = load_model(path)
    q = model.default_q
    tau = dynamics.inverse_dynamics(model, q, 0 * q, 0 * q + 2)
    tip = kinematics.marker_positions(model, q)[0]
    assert_allclose([*tau, *tip], np.loadtxt(tmp_path / "out"), atol=1e-12)


PRESCRIBED = f"<prescribed>true</prescribed><prescribed_function>{linear(1)}</prescribed_function>"
OF_TWO = f"<components>{coupler('elbow', 'shoulder elbow', linear('1 2'))}</components>"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (osim_arm(extra=TETHER), "tether (PointConstraint)"),
        (osim_arm(extra=TETHER.replace("Point", "Weld")), "tether (WeldConstraint)"),
        (osim_arm(extra=OF_TWO), "elbow_follows (CoordinateCouplerConstraint)"),
        (osim_arm().replace('"elbow">', f'"elbow">{PRESCRIBED}'), "elbow (prescribed)"),
        (osim_arm(extra=TETHER.replace('"tether">', '"off"><isEnforced>0</isEnforced>')), None),
    ],
    ids=["point", "weld", "coupler of two", "prescribed", "off"],
)
def test_whatever_a_constraint_would_bind_says_that_it_is_not_enforced(recwarn, text, named):
    model, free, q = parse_model(text), parse_model(osim_arm()), np.array([0.3, 0.4])
    assert not recwarn
    assert (f"not enforced {named}" in describe_model(model)) == bool(named)
    for result in (
        lambda x: dynamics.inverse_dynamics(x, q, q, q),
        lambda x: dynamics.forward_dynamics(x.reduced(), q, q, q),
        lambda x: Tracker(x).step(kinematics.marker_positions(x, q)).q,
    ):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert_allclose(result(model), result(free))
        said = [(each.message.code, each.message.values) for each in caught]
        assert said == [("constraints-ignored", {"constraints": [named]})] * bool(named)
