"""Seeded random MJCF, in every notation, against MuJoCo."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from limbwork import kinematics
from limbwork.formats import parse_model

mujoco = pytest.importorskip("mujoco")

from mujoco_peer import errors, our_q  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:.*(settotalmass|not enforced)")

SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "ellipsoid": 3, "box": 3}
ORIENTATIONS = {"quat": 4, "axisangle": 4, "euler": 3, "xyaxes": 6, "zaxis": 3}
JOINTS = ["", "h", "h", "s", "b", "hh", "hsh", "sb", "hb", "bs"]


class Writer:
    """Writes one model."""

    def __init__(self, seed):
        self.rng, self.classes = np.random.default_rng(seed), ["main"]
        self.bodies, self.sites, self.joints = [], [], []

    def pick(self, options):
        return list(options)[self.rng.integers(len(options))]

    def maybe(self, text, chance=0.5):
        return text if self.rng.random() < chance else ""

    def numbers(self, key, count=1, low=-1.0, high=1.0):
        return f' {key}="{" ".join(map(str, self.rng.uniform(low, high, count)))}"'

    def word(self, key, *options):
        return self.maybe(f' {key}="{self.pick(options)}"')

    def turn(self):
        key = self.pick(ORIENTATIONS)
        return self.maybe(self.numbers(key, ORIENTATIONS[key], -9, 9), 0.7)

    def pose(self):
        return self.maybe(self.numbers("pos", 3), 0.8) + self.turn()

    def framed(self, text):
        if self.rng.random() < 0.7:
            return text
        handed = self.word("childclass", *self.classes)
        return f"<frame{self.pose()}{handed}>{self.framed(text)}</frame>"

    def named(self, names, stem):
        names.append(f"{stem}{len(names)}")
        return f' name="{names[-1]}"'

    def default(self, depth=0):
        name = self.named(self.classes, "class").replace("name", "class") if depth else ""
        nested = "".join(self.default(depth + 1) for _ in range(2 - depth))
        size = self.numbers("size", self.pick([1, 2]) if depth else 3, 0.05, 0.3)
        density = self.maybe(self.numbers("density", 1, 100, 2000))
        joint = [("axis", 3), ("pos", 3), ("armature", 1, 0), ("damping", 1, 0), ("ref", 1)]
        own = (
            f"<geom{size}{density}{self.turn()}{self.word('type', *SIZES)}/><site{self.pose()}/>"
            f"<joint{''.join(self.maybe(self.numbers(*each)) for each in joint)}/>"
            f"<motor{self.maybe(self.numbers('gear', 1, -3, 3))}/>"
        )
        return f"<default{name}>{self.pick([own + nested, nested + own])}</default>"

    def geom(self):
        shape = self.pick(SIZES)
        place = f' type="{shape}"{self.numbers("fromto", 6)}' if shape != "sphere" else ""
        return self.framed(
            f"<geom{self.maybe(place) or self.pose() + self.word('type', shape)}"
            f"{self.maybe(self.numbers('size', self.pick([1, SIZES[shape]]), 0.05, 0.3))}"
            f"{self.maybe(self.numbers('mass', 1, 0.1, 5), 0.3)}{self.word('group', 0, 3, 5)}"
            f"{self.word('shellinertia', 'true', 'false')}{self.word('class', *self.classes)}/>"
        )

    def inertial(self, balanced):
        start = f"<inertial{self.numbers('pos', 3)}{self.numbers('mass', 1, 0.1, 5)}"
        if self.rng.random() < 0.5:
            diagonal = self.numbers("diaginertia", 3, 0.1 if balanced else 1, 2)
            return f"{start}{diagonal}{self.turn()}/>"
        values = [*self.rng.uniform(1.4, 1.6, 3), *self.rng.uniform(-0.1, 0.1, 3)]
        return f'{start} fullinertia="{" ".join(map(str, values))}"/>'

    def joint(self, letter):
        kind = {"h": "hinge", "s": "slide", "b": "ball"}[letter]
        own = self.maybe(self.numbers("pos", 3)) + self.word("class", *self.classes)
        if letter == "b":
            return self.framed(f'<joint type="ball" ref="0"{own}/>')
        own += self.named(self.joints, "joint") + self.numbers("axis", 3)
        span = self.maybe(f' range="{self.rng.uniform(-2, 0.5)} 1"')
        return self.framed(f'<joint type="{kind}"{own}{span}/>')

    def body(self, balanced, depth=0):
        head = f"<body{self.named(self.bodies, 'body')}{self.pose()}"
        head += self.word("childclass", *self.classes)
        free = self.maybe("<freejoint/>", 0.4 * (depth == 0))
        joints = free or "".join(map(self.joint, self.pick(JOINTS)))
        site = self.framed(f"<site{self.named(self.sites, 'site')}{self.pose()}/>")
        mass = self.maybe(self.framed(self.inertial(balanced)), 0.4) + '<geom group="1"/>'
        mass += "".join(self.geom() for _ in range(self.pick([0, 1, 3])))
        children = [self.body(balanced, depth + 1) for _ in range(self.pick([1, 2]) * (depth < 2))]
        empty = self.maybe(f"<body{self.pose()}/>", 0.3)
        return self.framed(f"{head}>{''.join(children)}{joints}{mass}{site}{empty}</body>")

    def equality(self, kind):
        if self.rng.random() < 0.3:
            one, two = self.rng.choice(self.sites, 2, replace=False)
            return f'<{kind} site1="{one}" site2="{two}"/>'
        one, two = self.rng.choice(self.bodies, 2, replace=False)
        ends = f' body1="{one}"' + self.maybe(f' body2="{two}"', 0.8) + self.numbers("anchor", 3)
        return f"<{kind}{ends}{self.maybe(self.numbers('relpose', 7)) * (kind == 'weld')}/>"

    def text(self):
        balanced = self.maybe(' balanceinertia="true"')
        compiler = (
            f"{self.word('angle', 'radian', 'degree')}{self.word('eulerseq', 'zyx', 'XYZ', 'zXz')}"
            f"{self.word('inertiafromgeom', 'auto', 'true')}{self.word('inertiagrouprange', '1 3')}"
            f"{self.word('boundmass', 2)}{self.word('boundinertia', 0.05)}{balanced}"
            f"{self.maybe(self.numbers('settotalmass', 1, 5, 50), 0.3)}"
        )
        defaults, bodies = self.default(), self.body(balanced) + self.body(balanced)
        site = f"<site{self.named(self.sites, 'site')}{self.pose()}/>"
        motors = (f'<motor joint="{x}"{self.numbers("armature", 1, 0)}/>' for x in self.joints[::3])
        return (
            f"<mujoco><compiler{compiler}/><option{self.numbers('gravity', 3, -9, 9)}/>"
            f"<worldbody>{bodies}{site}</worldbody>{defaults}<actuator>{''.join(motors)}</actuator>"
            f"<equality>{''.join(map(self.equality, ['connect', 'weld'] * 2))}</equality></mujoco>"
        )


@pytest.fixture(params=range(30))
def pair(request):
    text = Writer(request.param).text()
    return parse_model(text), mujoco.MjSpec.from_string(text).compile()


def test_poses_and_dynamics_agree_with_mujoco(pair):
    found = errors(*pair)
    assert max(found.values()) < 1e-9, found


def test_defaults_ranges_and_damping_are_mujocos(pair):
    model, peer = pair
    for each in model.coordinates:
        if each.name.startswith("joint"):
            joint = peer.joint(each.name)
            assert each.default == pytest.approx(joint.qpos0[0], abs=1e-15)
            assert each.clamped == joint.limited[0]
            span = joint.range if each.clamped else (-np.inf, np.inf)
            assert_allclose((each.lower, each.upper), span, atol=1e-15)
    assert_allclose([x.damping for x in model.coordinates if x.dof is not None], peer.dof_damping)


def test_closures_are_as_far_from_closed_as_in_mujoco(pair):
    model, peer = pair
    data = mujoco.MjData(peer)
    peer.opt.jacobian = mujoco.mjtJacobian.mjJAC_SPARSE
    peer.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    mujoco.mj_integratePos(peer, data.qpos, np.random.default_rng(0).normal(size=peer.nv), 1.0)
    mujoco.mj_fwdPosition(peer, data)
    poses = kinematics.body_poses(model, our_q(peer, data.qpos))
    poses = {None: np.eye(4), **dict(zip(model.body_names, poses, strict=True))}
    assert [each.kind for each in model.closures] == ["point", "weld"] * 2
    for i, each in enumerate(model.closures):
        one, two = poses[each.first] @ each.first_pose, poses[each.second] @ each.second_pose
        rows = data.efc_pos[: data.ne][data.efc_id[: data.ne] == i]
        if len(rows):  # it has none for two bodies that can't move
            assert_allclose((one - two)[:3, 3], rows[:3], atol=1e-12)
        if len(rows) == 6:
            turn = np.empty(4)
            mujoco.mju_mat2Quat(turn, (two[:3, :3].T @ one[:3, :3]).ravel())
            assert_allclose(np.outer(turn[1:], turn[1:]), np.outer(rows[3:], rows[3:]), atol=1e-12)
