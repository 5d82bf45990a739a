"""Linkages to test with: the example leg's, and seeded ones in odd frames."""

import functools
from pathlib import Path

import numpy as np

from limbwork.mechanism import load_mechanisms

EXAMPLE = Path(__file__).resolve().parents[4] / "config" / "mechanisms" / "leg.yaml"


@functools.cache
def example():
    """By name: hip, knee, ankle and waist."""
    return {each.name: each for each in load_mechanisms(EXAMPLE)}


def poses(mechanism, count=50, seed=0):
    """(count or fewer, n) in its ranges, clear of singularities."""
    q = np.random.default_rng(seed).uniform(*mechanism.joint_ranges.T, (count, len(mechanism.home)))
    return q[mechanism.margin(q) > 0.1]


def text(*numbers):
    return " ".join(repr(float(x)) for x in np.ravel(numbers))


def mjcf(bodies, equalities):
    return f"""<mujoco><compiler angle="radian"/>
    <default><geom size="0.01" contype="0" conaffinity="0"/><joint axis="0 1 0"/></default>
    <worldbody><body name="base" pos="0.1 0.2 1" euler="0.3 -0.2 0.5"><geom/>{bodies}</body>
    </worldbody>
    <equality>{equalities}</equality></mujoco>"""


def four_bar(crank=(0.02, 0.04), rocker=(0.02, 0.04), joint='range="-0.2 2.4"', motor=""):
    """Its arms' x and z. The rocker's pivot is 0.2 m under the crank's."""
    rod = text(rocker[0] - crank[0], 0, rocker[1] - crank[1] - 0.2)
    bodies = f"""<body name="crank"><joint name="motor" {motor}/><geom/>
      <body name="rod" pos="{text(crank[0], 0, crank[1])}"><joint name="rod"/><geom/></body></body>
    <body name="shin" pos="0 0 -0.2"><joint name="knee" {joint}/><geom/></body>"""
    return mjcf(bodies, f'<connect name="rod" body1="rod" body2="shin" anchor="{rod}"/>')


PIVOTS = {
    "ball": '<joint name="{0}_ball" type="ball"/>',
    "universal": '<joint name="{0}_x" axis="1 0 0"/><joint name="{0}_y"/>',
    # Its axes miss each other, so it is no plain rod.
    "offset": '<joint name="{0}_x" axis="1 0 0"/><joint name="{0}_y" pos="0 0 -0.01"/>',
}


def parallel(dofs, pivot="ball", drive="crank", seed=0):
    """A foot on ``dofs`` joints, j0 and on, with as many rods to m0 and on."""
    random = np.random.default_rng(seed)

    def near(*values, by=0.004):
        return np.add(values, random.uniform(-by, by, len(values)))

    kinds = ['axis="0 1 0" range="-0.4 0.3"', 'axis="1 0 0" range="-0.25 0.25" pos="0 0 -0.01"']
    kinds += ['type="slide" axis="0 0 1" range="-0.01 0.01"']
    joints = "".join(f'<joint name="j{i}" {kinds[i]}/>' for i in range(dofs))
    bodies, equalities = f'<body name="foot">{joints}<geom/></body>', ""
    for i, (x, y) in enumerate([(-0.05, 0.04), (-0.05, -0.04), (0.06, 0.0)][:dofs]):
        anchor, top = near(x, y, -0.01), near(x, y, 0.2 + 0.03 * i)
        swing, arm = PIVOTS[pivot].format(f"rod{i}"), near(0.06, 0, 0)
        own = f'<joint name="m{i}" axis="{text(near(0, 1, 0, by=0.2))}"'
        if drive == "cylinder":
            piston = f'<joint name="m{i}" type="slide" axis="{text(near(0, 0, 1, by=0.1))}"/>'
            bodies += f'<body pos="{text(top)}">{swing}<geom/>'
            bodies += f'<body name="rod{i}">{piston}<geom/></body></body>'
        else:
            own = f'<joint name="m{i}" type="slide" axis="0 0 1"' if drive == "slider" else own
            bodies += f'<body pos="{text(top - arm)}">{own}/><geom/>'
            bodies += f'<body name="rod{i}" pos="{text(arm)}">{swing}<geom/></body></body>'
        equalities += f'<connect body1="rod{i}" body2="foot" anchor="{text(anchor - top)}"/>'
    return mjcf(bodies, equalities)


def names(dofs):
    return {"joints": [f"j{i}" for i in range(dofs)], "motors": [f"m{i}" for i in range(dofs)]}
