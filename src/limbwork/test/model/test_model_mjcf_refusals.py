"""What MJCF is refused for: each with its file, its line and the cause."""

import contextlib
import re

import numpy as np
import pytest

from limbwork import load_model
from limbwork.errors import FileError
from limbwork.formats import parse_model
from limbwork.formats.models import read_visuals

MODEL = """<mujoco><asset><mesh name="m" file="absent.stl"/></asset>
<worldbody><body name="a"><joint name="j"/><geom size="1"/><site name="s"/>
{body}</body></worldbody>
{section}</mujoco>"""
MASS = '<inertial pos="0 0 0" mass="1"'


@pytest.mark.parametrize(
    "body, cause",
    [
        ('<replicate count="2"/>', "<replicate> is not supported"),
        ('<attach model="m"/>', "<attach> is not supported"),
        ("<composite/>", "<composite> is not supported"),
        ("<flexcomp/>", "<flexcomp> is not supported"),
        ('<frame scale="2"/>', "scale is not supported"),
        ("<jiont/>", "Did you mean 'joint'"),
        ('<geom size="1" densty="2"/>', "Did you mean 'density'"),
        ('<geom type="capsul"/>', "Did you mean 'capsule'"),
        ('<geom class="leg"/>', "unknown class 'leg'"),
        ('<geom type="box" size="1 2"/>', "size of 3 numbers above 0"),
        ('<geom size="1,5"/>', "decimal points"),
        ('<geom size="1" mass="-1"/>', "negative mass"),
        ('<geom type="box" size="1" fromto="1 0 0 1 0 0"/>', "no direction in its fromto"),
        ('<geom type="box" size="1" pos="1 0 0" fromto="0 0 0 1 0 0"/>', "both pos and fromto"),
        ('<geom type="mesh" mesh="m"/>', "no <inertial>, and needs the mesh 'm'"),
        ('<body quat="1 0 0 0" euler="0 0 1"/>', "both quat and euler"),
        ('<body xyaxes="1 0 0 2 0 0"/>', "no direction in its xyaxes"),
        ('<body pos="1 nan 0"/>', "must be 3 numbers"),
        ('<body name="a"/>', "name of an earlier body"),
        ('<joint name="j"/>', "name of an earlier joint"),
        ('<joint limited="true"/>', "range from low to high"),
        ('<joint axis="0 0 0"/>', "no direction in its axis"),
        ("<freejoint/>", "only joint of a child of the world"),
        ('</body><body><joint type="free" armature="1"/>', "free and has an armature"),
        ('</body><body><freejoint align="true"/>', "align"),
        ('<inertial mass="1"/>', 'needs pos="..."'),
        (f'{MASS} fullinertia="1 1 1 2 0 0"/>', "negative"),
        (f'{MASS} fullinertia="1 1 1 0 0 0" euler="1 0 0"/>', "neither diaginertia nor"),
        (f'</body><body>{MASS} diaginertia="1 1 3"/>', "balanceinertia"),
    ],
)
def test_a_fault_in_a_body(tmp_path, body, cause):
    (path := tmp_path / "model.xml").write_text(MODEL.format(body=body, section=""))
    with pytest.raises(FileError, match=f"model.xml, line 3: .*{re.escape(cause)}"):
        load_model(path)


@pytest.mark.parametrize(
    "section, cause",
    [
        ('<compiler angle="radians"/>', "Did you mean 'radian'"),
        ('<compiler coordinate="global"/>', "global coordinates"),
        ('<compiler eulerseq="xy"/>', "eulerseq must be"),
        ('<option gravty="0 0 0"/>', "Did you mean 'gravity'"),
        ('<default><joint armature="much"/></default>', "armature of joint must be one number"),
        ('<default><default class="b"/><default class="b"/></default>', "two classes"),
        ('<equality><weld body1="b"/></equality>', "unknown body1 'b'"),
        ('<equality><connect body1="a" site1="s"/></equality>', "both sites and bodies"),
        ('<equality><joint joint1="k"/></equality>', "unknown joint1 'k'"),
        ('<actuator><motor joint="k"/></actuator>', "unknown joint 'k'"),
        ('<actuator><motor site="s" armature="1"/></actuator>', "armature but no joint"),
        ('<tendon><fixed armature="1"/></tendon>', "tendon's armature"),
        ('<include file="more.xml"/>', "given as text can't open more.xml"),
    ],
)
def test_a_fault_in_a_section(section, cause):
    with pytest.raises(FileError, match=f"model, line 4: .*{re.escape(cause)}"):
        parse_model(MODEL.format(body="", section=section))


@pytest.mark.parametrize(
    "body, setting",
    [("</body><body>", 'settotalmass="9"'), ("<body/>", 'boundinertia="1"')],
)
def test_fusing_is_refused_where_it_changes_the_dynamics(body, setting):
    text = MODEL.format(body=body, section=f'<compiler {setting} fusestatic="true"/>')
    with pytest.raises(FileError, match="line 3: body may be fused"):
        parse_model(text)


def test_a_mesh_is_not_needed_if_it_gives_no_mass():
    geoms = (
        f'<geom type="mesh" mesh="m" density="0"/><body>{MASS}/><geom type="mesh" mesh="m"/></body>'
    )
    model = parse_model(MODEL.format(body=geoms, section=""))
    assert model.total_mass == pytest.approx(4000 / 3 * np.pi + 1)


def test_a_floating_base_is_refused_beside_a_free_body():
    with pytest.raises(FileError, match="line 3: body is free already"):
        parse_model(MODEL.format(body="</body><body><freejoint/>", section=""), floating_base=True)


def including(*names):
    return "<mujoco>\n" + "".join(f'<include file="{x}.xml"/>' for x in names) + "</mujoco>"


@pytest.mark.parametrize(
    "files, message",
    [
        ([including(1)], r"0.xml, line 2: the included .*1.xml: can't be read"),
        ([including(1), including(0)], "1.xml, line 2: 0.xml is included already"),
        ([including(1, 1), including()], "0.xml, line 2: 1.xml is included already"),
        ([including(i + 1) for i in range(30)], "nested 20 deep"),
        ([including(*range(1, 1100)), *[including()] * 1100], "limit of 1,000 files"),
        ([including(1), "<mujoco>\n\n<wordbody/></mujoco>"], "1.xml, line 3: .*'worldbody'"),
        (["<mujocoinclude/>"], "name the file that includes it"),
        ([including()], "has no <body>"),
    ],
)
def test_a_fault_among_includes(tmp_path, files, message):
    for i, text in enumerate(files):
        (tmp_path / f"{i}.xml").write_text(text)
    with pytest.raises(FileError, match=message):
        load_model(tmp_path / "0.xml")


def test_nesting_counts_across_includes(tmp_path):
    def nested(inside):
        return "<body>" * 150 + inside + "</body>" * 150

    (tmp_path / "more.xml").write_text(f"<mujocoinclude>{nested('')}</mujocoinclude>")
    text = MODEL.format(body=nested('<include file="more.xml"/>'), section="")
    (tmp_path / "model.xml").write_text(text)
    with pytest.raises(FileError, match=r"more\.xml, line 1: .*over 200 deep"):
        load_model(tmp_path / "model.xml")


@pytest.mark.slow
def test_any_value_gives_a_model_or_a_refusal(tmp_path):
    text = MODEL.format(
        body='<frame euler="1 2 3"><body name="b" pos="1 0 0" xyaxes="0 1 0 1 0 0">'
        '<joint name="k" type="slide" range="0 1" ref="1" damping="1" pos="0 1 0"/>'
        '<joint type="ball"/>'
        '<geom type="capsule" size="1" fromto="0 0 0 1 1 1" density="3" rgba="1 0 0 1" group="1"/>'
        f'<geom type="box" mesh="v" fitscale="1"/><body>{MASS} fullinertia="1 1 1 0 0 0"/></body>'
        '</body></frame></body><body axisangle="1 0 0 1"><freejoint/>',
        section='<compiler settotalmass="3" boundmass="1" boundinertia="1"/>'
        '<asset><mesh name="v" vertex="0 0 0 1 0 0 0 1 0 0 0 1" scale="1 1 1"/></asset>'
        '<equality><weld body1="a" body2="b" relpose="0 0 0 1 0 0 0" anchor="0 0 1"/>'
        '<joint joint1="j" joint2="k" polycoef="0 1 2"/></equality>'
        '<actuator><general joint="j" gear="2" gainprm="2" ctrlrange="-1 1"/></actuator>',
    )
    path = tmp_path / "model.xml"
    assert parse_model(text).closures
    for found in re.finditer('"([^"]*)"', text):
        for word in ("", "0", "-1", "1e308", "1e-320", "x", "()"):
            value = " ".join([word] * len(found[1].split()))
            path.write_text(text[: found.start(1)] + value + text[found.end(1) :])
            with contextlib.suppress(FileError):
                assert np.isfinite(load_model(path).total_mass)
                read_visuals(path)
