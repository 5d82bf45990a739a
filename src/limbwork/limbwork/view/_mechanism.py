"""Closed mechanisms, coloured as they near their limits, and their page of sliders."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from limbwork._core import Floats, PathLike, accepting
from limbwork.kinematics import body_poses
from limbwork.mechanism import Mechanism, Status, chosen, clamp, in_words, joint_grid
from limbwork.view._colors import DARK, NEARNESS, blend
from limbwork.view._model import ModelFigure
from limbwork.view._page import Page, Slider, Switch
from limbwork.view._scene import Dots, Labels, Layer, Scene, Solids, rods

_PAST_THE_LIMITS = 0.15  # of a range more on each slider, to show the clamp at work


def mechanism_scenes(mechanism: Mechanism, q: Floats) -> list[tuple[str | None, Scene]]:
    """For a pose, each loop's base body and its scene there. The first has the readings."""
    name, home = mechanism.name, mechanism.home
    with accepting("out-of-reach"):
        theta, outlines = mechanism.joint_to_motor(q), mechanism.outlines(q)
    if math.isnan(theta[0]):
        return [(None, Scene(readings={name: "out of reach"}))]
    values = np.append(q, theta)
    neutral = np.append(home, mechanism.joint_to_motor(home))
    ranges = np.vstack([mechanism.joint_ranges, mechanism.motor_ranges])
    travel = (values - neutral) / (np.where(values > neutral, *ranges.T[::-1]) - neutral)
    titles = (f"{each}'s range" for each in (*mechanism.joints, *mechanism.motors))
    shares = dict(zip(titles, np.abs(travel).tolist(), strict=True))
    shares["reach"] = math.sqrt(1 - min(float(mechanism.margin(q)), 1) ** 2)
    nearest = max(shares, key=shares.__getitem__)
    each = zip(mechanism.motors, theta.tolist(), mechanism.motor_slides.tolist(), strict=True)
    motors = ", ".join(f"{motor} {in_words(value, slides, 2)}" for motor, value, slides in each)
    readings = {name: f"{motors}; nearest limit: {nearest}, {shares[nearest]:.0%}"}
    color, scenes = blend(shares[nearest], NEARNESS), []
    for number, (base, points) in enumerate(outlines):
        size = float(np.linalg.norm(np.diff(points, axis=0), axis=1).max())
        layers: dict[str, Layer] = {
            f"linkages/{name} {number} arms": rods(points, 0.075 * size, color),
            f"linkages/{name} {number} rod": rods(points[1:3], 0.045 * size, color),
            f"linkages/{name} {number} ends": Dots(points[1:3], 0.1 * size, DARK),
        }
        if not number:
            layers[f"motor angles/{name}"] = Labels(points[:1], [name], 0.1 * size)
        scenes.append((base, Scene(layers, {} if number else readings)))
    return scenes or [(None, Scene(readings=readings))]


def mechanism_page(path: PathLike, joints: str | None, motors: str | None) -> Page:
    mechanisms = chosen(path, joints, motors)
    model, source = mechanisms[0].model, mechanisms[0]._source
    assert model is not None
    figure = ModelFigure(model, source.keys.model)
    scales = np.where(np.concatenate([x.joint_slides for x in mechanisms]), 1e3, math.degrees(1))
    ends = np.cumsum([len(each.joints) for each in mechanisms])[:-1]

    def scene(*values: float) -> Scene:
        q, parts = source.drawn.copy(), []
        for each, asked in zip(mechanisms, np.split(values[:-1] / scales, ends), strict=True):
            legal, status = clamp(each, asked)
            pose = legal if values[-1] else asked
            with accepting("out-of-reach"):
                own = each.configuration(pose)
            q = np.where(np.isfinite(own) & (own != source.drawn), own, q)
            parts += mechanism_scenes(each, pose)
            if status:
                limit = str(Status(int(status)).name).lower().replace("_", " ")
                verdict = f"{'clamped to' if values[-1] else 'beyond'} its limit ({limit})"
                parts.append((None, Scene(readings={f"{each.name}'s command": verdict})))
        shown = figure.scene(q)
        for base, part in parts:
            shown |= _moved(part, body_poses(model, q, base) if base else np.eye(4))
        return shown

    controls: list[Slider | Switch] = [*_sliders(mechanisms, scales), Switch("Clamp", True)]
    return Page(controls, scene, figure.points(source.drawn), figure.upright)


def _sliders(mechanisms: Sequence[Mechanism], scales: Floats) -> list[Slider]:
    rows = [
        (name, values.min(), values.max(), start, slides)
        for x in mechanisms
        for name, values, start, slides in zip(
            x.joints, np.moveaxis(joint_grid(x), -1, 0), x.home, x.joint_slides, strict=True
        )
    ]
    sliders = []
    for (name, low, high, start, slides), scale in zip(rows, scales.tolist(), strict=True):
        more = _PAST_THE_LIMITS * (high - low)
        low, high, start = (round(scale * float(x), 1) for x in (low - more, high + more, start))
        sliders.append(Slider(f"{name} ({'mm' if slides else '°'})", low, high, 0.1, start))
    return sliders


def _moved(scene: Scene, pose: Floats) -> Scene:
    layers = {
        name: replace(x, poses=pose @ x.poses)
        if isinstance(x, Solids)
        else replace(x, points=x.points @ pose[:3, :3].T + pose[:3, 3])
        for name, x in scene.layers.items()
    }
    return replace(scene, layers=layers)
