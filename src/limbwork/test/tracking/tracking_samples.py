"""Small models and their motions, and OpenSim's objective written out plainly."""

import numpy as np
from scipy.spatial.transform import Rotation

from limbwork import Series
from limbwork.formats import parse_model
from limbwork.kinematics import marker_positions
from limbwork.model import (
    Body,
    Coordinate,
    Coupler,
    Function,
    Marker,
    Model,
    Motion,
    free_joint,
    rigid_pose,
)

RATE = 60.0
CURVE = Function.spline([-2, -1, 0, 1, 2], [-1.4, -0.5, 0.0, 0.7, 1.1])


def person_text(root_turns="zxy", root_range=""):
    """A bioMod with y up, facing +x: clamped hips, knees and elbows, and free shoulders."""
    text = ["version 4", "gravity 0 -9.81 0"]

    def segment(name, parent, at, joint, ranges, **markers):
        text.append(
            f"segment {name}\n{f'parent {parent}' * bool(parent)}\nRT 0 0 0 xyz {at}\n{joint}\n"
            f"{f'rangesQ {ranges}' * bool(ranges)}\nmass {30 if name == 'trunk' else 4}\n"
            "com 0 -0.1 0\ninertia 0.1 0 0 0 0.05 0 0 0 0.1\nendsegment"
        )
        text.extend(
            f"marker {name}_{label}\nparent {name}\nposition {position}\nendmarker"
            for label, position in markers.items()
        )

    root = f"translations xyz\nrotations {root_turns}"
    hips = {"r": "0.08 0 0.12", "l": "0.08 0 -0.12", "back": "-0.12 0.02 0"}
    segment("pelvis", "", "0 0 0", root, root_range, **hips)
    chest = {"r": "0 0.45 0.18", "l": "0 0.45 -0.18", "front": "0.1 0.3 0", "head": "0.03 0.7 0"}
    segment("trunk", "pelvis", "0 0.1 0", "rotations zxy", "-1 1 -1 1 -1 1", **chest)
    for s, z in (("r", 1), ("l", -1)):
        hip, knee = "-0.6 2.3 -0.8 0.8 -0.8 0.8", f"0 -0.42 {0.05 * z}"
        segment(f"thigh_{s}", "pelvis", f"0 -0.07 {0.09 * z}", "rotations zxy", hip, knee=knee)
        ankle = f"0 -0.4 {0.04 * z}"
        segment(f"shank_{s}", f"thigh_{s}", "0 -0.42 0", "rotations z", "-2.5 0", ankle=ankle)
        foot = {"heel": "-0.06 -0.04 0", "toe": "0.17 -0.05 0"}
        segment(f"foot_{s}", f"shank_{s}", "0 -0.4 0", "rotations z", "-0.9 0.9", **foot)
        elbow = f"0 -0.3 {0.04 * z}"
        segment(f"arm_{s}", "trunk", f"0 0.42 {0.19 * z}", "rotations zxy", "", elbow=elbow)
        wrist = {"wrist": "0 -0.26 0", "thumb": "0.05 -0.3 0"}
        segment(f"forearm_{s}", f"arm_{s}", "0 -0.3 0", "rotations z", "0 2.6", **wrist)
    return "\n".join(text) + "\n"


def person(**options):
    return parse_model(person_text(**options))


def random_tree(seed):
    """Every kind of joint, in a random tree, with couplers that tie branches together."""
    rng = np.random.default_rng(seed)
    free, coordinates = free_joint("root")
    bodies, coordinates, single = [Body("b0", motions=(free,))], list(coordinates), []
    for n, kind in enumerate(rng.permutation(["ball", "gimbal", "curve", "slide", *["turn"] * 4])):
        name, axes = f"b{n + 1}", Rotation.random(random_state=rng).as_matrix()
        if kind == "ball":
            coordinates += [Coordinate(f"{name}{a}", "quaternion") for a in "xyz"]
            coordinates += [Coordinate(f"{name}w", "quaternion", default=1.0, dof=None)]
            motions = (Motion("ball", tuple(f"{name}{a}" for a in "xyzw")),)
        elif kind == "gimbal":
            coordinates += [Coordinate(f"{name}{i}") for i in range(3)]
            lines = [Function.linear(rng.choice([-1, 1]), rng.normal()) for _ in range(3)]
            order = 0, 1, rng.choice([0, 2])
            motions = tuple(
                Motion("turn", (f"{name}{i}",), axes[order[i]], lines[i]) for i in range(3)
            )
        else:
            coordinates.append(
                Coordinate(name, "translational" if kind == "slide" else "rotational")
            )
            single.append(name)
            motions = (Motion("slide" if kind == "slide" else "turn", (name,), axes[0]),)
            if kind == "curve":
                motions += (Motion("slide", (name,), axes[1], CURVE.then(Function.linear(0.1))),)
        mount = rigid_pose(Rotation.random(random_state=rng).as_matrix(), rng.normal(0, 0.2, 3))
        bodies.append(Body(name, f"b{rng.integers(max(0, n - 2), n + 1)}", mount, motions))
    markers = [
        Marker(f"{b.name}_{i}", b.name, rng.normal(0, 0.1, 3)) for b in bodies for i in "123"
    ]
    a, b, c, d = rng.permutation(single)[:4]
    couplers = Coupler(a, b, CURVE), Coupler(c, d, Function.linear(-0.5, 0.1))
    return Model(tuple(bodies), tuple(coordinates), tuple(markers), couplers=couplers)


def arm(**changes):
    """Three links in a plane, with a marker at the end of each."""
    link = rigid_pose(position=(0.3, 0, 0))
    bodies = tuple(
        Body(name, parent, link if parent else np.eye(4), (Motion("turn", (name,)),))
        for name, parent in zip("abc", (None, "a", "b"), strict=True)
    )
    coordinates = tuple(Coordinate(name, **changes.get(name, {})) for name in "abc")
    markers = tuple(Marker(name, name, (0.3, 0, 0)) for name in "abc")
    return Model(bodies, coordinates, markers, couplers=changes.get("couplers", ()))


def column(model, name):
    return model.coordinate_names.index(name)


def ranges(model, widest=1.0):
    """(2, coordinates): the clamps, or else so far either way."""
    ends = [(c.lower, c.upper) if c.clamped else (-widest, widest) for c in model.coordinates]
    return np.transpose(ends)


def sway(model, frames=90, seed=0):
    """(frames, coordinates): every joint swings smoothly inside its range; the root a little."""
    rng, (low, high) = np.random.default_rng(seed), ranges(model)
    low[:6], high[:6] = -0.3, 0.3
    phases = np.arange(frames)[:, None] / RATE * rng.uniform(2, 5, len(low))
    return low + (high - low) * (0.5 + 0.4 * np.sin(phases + rng.uniform(0, 6, len(low))))


def record(model, q, noise=0.0, seed=0):
    positions = marker_positions(model, q)
    positions += np.random.default_rng(seed).normal(0, noise, positions.shape)
    return Series(np.arange(len(q)) / RATE, model.marker_names, positions, "m")


def objective(model, q, markers, weights=None):
    """(frames,) the marker term, for markers in the model's order."""
    squares = ((marker_positions(model, q) - markers) ** 2).sum(axis=-1)
    given = [1.0 if weights is None else weights.get(name, 0.0) for name in model.marker_names]
    weight = np.where(np.isnan(squares), 0.0, given)
    return np.nansum(weight * squares, axis=-1) / (2 * weight.sum(axis=-1))
