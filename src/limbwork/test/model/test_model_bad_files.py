"""Model files as editors save them, and broken ones."""

import contextlib
import os
import random
import re

import numpy as np
import pytest
from model_samples import (
    BIOMOD,
    OSIM,
    RARER_SAMPLES,
    SAMPLES,
    SPLINE,
    STATIONS,
    TURNED_URDF,
    URDF,
    body,
    coupler,
    gcv,
    joint,
    linear,
    osim,
    osim_arm,
)

from limbwork import LimbworkError, dynamics, kinematics, load_model
from limbwork.formats import parse_model

MUTATIONS = int(os.environ.get("LIMBWORK_MUTATIONS", "300"))
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: text.encode("latin-1"),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "  \n\n")).encode(),
    "namespace": lambda text: text.replace("<robot", '<robot xmlns="http://www.ros.org"').encode(),
}
CONSTRAINTS = "<ConstraintSet><objects>{}</objects></ConstraintSet>"
LOOPED = "/tilted</socket_parent_frame><location>0 "
REFUSED = [
    (URDF.replace('"revolute"', '"revolut"'), "Did you mean 'revolute'"),
    (URDF.replace('parent link="upper"', 'parent link="uper"'), "Did you mean 'upper'"),
    (URDF.replace('parent link="base"', 'parent link="lower"'), "form a loop"),
    (URDF.replace('child link="lower"', 'child link="upper"'), "closes a loop"),
    (URDF.replace("<link ", '<link name="lost"/><link ', 1), "neither 'lost' nor 'base'"),
    (URDF.replace('"0.5 0 0"', '"0,5 0 0"'), "use decimal points"),
    (URDF.replace('value="2"', 'value="-2"'), "'upper': its mass is -2"),
    (URDF.replace('"0 1 0"', '"0 0 0"'), "axis of joint 'shoulder'"),
    (URDF.replace("<robot", '<!DOCTYPE r [<!ENTITY a "b">]><robot'), "entities"),
    (URDF[:400], "not valid XML"),
    ("<sdf/>", "neither a URDF"),
    ("", "is empty"),
    ("time,knee", "no 'version'"),
    (BIOMOD.replace("version 4", "version 5"), "only 1 to 4"),
    (BIOMOD.replace("com $length", "com $lenght"), r"Did you mean '\$length'"),
    (BIOMOD.replace("segment lower", "segment upper"), "two segments"),
    (BIOMOD.replace("RT 0 -1", "RT 0 -2"), "RT must be a rotation"),
    (BIOMOD.replace("mass 2", "mass " + "(" * 999), "limit of 200"),
    (BIOMOD.replace("mass 2", "mass 2" + "+0" * 5000), "limit of 10,000"),
    (BIOMOD[: BIOMOD.index("0.25")], "cut short"),
    (BIOMOD.replace("parent lower", "parent Lower"), "line 29: .*Did you mean 'lower'"),
    (BIOMOD.replace("mass 2", "mass inf"), "not a finite number"),
    (TURNED_URDF.replace("quat_xyzw=", 'rpy="0 0 0" quat_xyzw='), "both rpy and quat_xyzw"),
    (OSIM.replace("PinJoint", "ConstantCurvatureJoint"), "Joint 'upper_joint.* not supported"),
    (OSIM.replace("PinJoint", "EllipsoidJoint"), "needs radii_x_y_z"),
    (OSIM.replace("SimmSpline", "StepFunction"), "unknown function 'StepFunction'"),
    (OSIM.replace("SimmSpline", "GCVSpline"), "half_order must be 1, 2, 3 or 4"),
    (OSIM.replace(SPLINE, gcv(4).replace(" 1.2<", "<")), "8 or more x"),
    (STATIONS.replace(">/b<", ">/a<"), "form a triangle"),
    (STATIONS.replace("/bodyset/lower</socket_parent_frame><location>0 ", LOOPED), "form a loop"),
    (OSIM.replace("-1 -0.4", "-1 -1"), "increasing"),
    (OSIM.replace("mass_center", "mass_centre"), "Did you mean 'mass_center'"),
    (OSIM.replace("/bodyset/lower", "/bodyset/lowr"), "Did you mean 'lower'"),
    (OSIM.replace("/bodyset/lower", "../lower_offset", 1), "form a loop"),
    (OSIM.replace(">elbow</coordinates>", ">elbow shoulder</coordinates>"), "several coordinates"),
    (OSIM.replace("</Body>", "</Body>" + body("lost"), 1), "'lost' has no chain of joints"),
    (osim_arm(joint("PinJoint", "upper", "ground", ["a"])), "closes a loop"),
    (
        osim_arm(
            extra=CONSTRAINTS.format(
                coupler("elbow", "shoulder", linear(1)) + coupler("shoulder", "elbow", linear(1))
            )
        ),
        "elbow → shoulder → elbow",
    ),
    ('<OpenSimDocument><ScaleTool name="setup"/></OpenSimDocument>', "<ScaleTool> and no <Model>"),
]


def answers(model):
    q, qd = np.full(len(model.coordinates), 0.3), np.ones(len(model.dof_names))
    return [
        *dynamics.inverse_dynamics(model, q, qd, qd),
        *kinematics.marker_positions(model, q).flat,
    ]


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("name", SAMPLES)
def test_however_it_is_saved_a_file_means_the_same(tmp_path, name, way):
    (tmp_path / name).write_bytes(SAVED[way](SAMPLES[name]))
    assert answers(load_model(tmp_path / name)) == answers(parse_model(SAMPLES[name]))


@pytest.mark.parametrize(("text", "reason"), REFUSED, ids=[reason for _, reason in REFUSED])
def test_a_refusal_names_the_file_and_the_cause(text, reason):
    with pytest.raises(LimbworkError, match=f"^some file.*{reason}"):
        parse_model(text, source="some file")


def test_defaults_that_would_fill_the_memory_are_refused():
    default = f"<defaults><Marker><notes>{'<a/>' * 1000}</notes></Marker></defaults>"
    with pytest.raises(LimbworkError, match="limit of 250,000 tags"):
        parse_model(osim_arm(extra=f"{default}<components>{'<Marker/>' * 9999}</components>"))


def urdf_chain(count):
    parts = (
        f'<link name="{i + 1}"/><joint name="j{i}" type="continuous">'
        f'<parent link="{i}"/><child link="{i + 1}"/></joint>'
        for i in range(count)
    )
    return f'<robot><link name="0"/>{"".join(parts)}</robot>'


def biomod_chain(count):
    parts = (f"segment s{i + 1} parent s{i} rotations x endsegment " for i in range(count))
    return f"version 4 segment s0 endsegment {''.join(parts)}"


def osim_chain(count):
    names = ["ground", *(f"b{i}" for i in range(count))]
    joints = (joint("PinJoint", names[i], names[i + 1], [f"q{i}"]) for i in range(count))
    return osim("".join(map(body, names[1:])), "".join(joints))


@pytest.mark.parametrize("chain", [urdf_chain, biomod_chain, osim_chain])
def test_a_thousand_coordinates_work_and_more_are_refused(chain):
    assert np.isfinite(answers(parse_model(chain(1000)))).all()
    with pytest.raises(LimbworkError, match="limit of 1,000 coordinates"):
        parse_model(chain(1001))


def mutate(text, rng):
    """Damage a few words, tags or lines."""
    pattern = rng.choice([r'[^\s<>"=/]+', r"<[^<>]*>", r"<(\w+)[^<>]*>[^<>]*</\1>", r".+\n", r"."])
    odd = ["", "0", "-1", "nan", "inf", "1e308", "1e-320", "true", "ground", "..", "$", "\0", "é"]
    for _ in range(rng.randint(1, 3)):
        found = list(re.finditer(pattern, text)) or list(re.finditer(r"\S+|$", text))
        at = rng.choice(found)
        new = rng.choice([rng.choice(odd), rng.choice(found)[0], at[0] + " " + at[0], ""])
        text = text[: at.start()] + new + text[at.end() :]
    return text[: rng.randrange(len(text) + 1)] if rng.random() < 0.05 else text


@pytest.mark.filterwarnings("error", "ignore::limbwork.LimbworkWarning")
@pytest.mark.parametrize("name", SAMPLES | RARER_SAMPLES)
@pytest.mark.slow
def test_a_damaged_file_is_refused_or_gives_a_model_that_works(name):
    loaded, text = 0, (SAMPLES | RARER_SAMPLES)[name]
    for seed in range(MUTATIONS):
        rng = random.Random(seed)
        with contextlib.suppress(LimbworkError):
            model = parse_model(mutate(text, rng), floating_base=rng.random() < 0.2)
            assert len(answers(model)) >= len(answers(model.reduced()))
            loaded += 1
    assert 0 < loaded < MUTATIONS
