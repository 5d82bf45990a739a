"""A small simulated study, whose true angles and moments are known."""

from pathlib import Path

import numpy as np

from limbwork import dynamics, kinematics
from limbwork._core import Floats, PathLike, write_text
from limbwork.errors import FileError, LimbworkError
from limbwork.formats import parse_model, write_markers, write_motion
from limbwork.model import Model
from limbwork.series import Series
from limbwork.study import _example_model as figure
from limbwork.study._example_gait import write_gait_example
from limbwork.study._example_markerless import write_markerless_example

_PEOPLE = {"P1": (0.94, 58.0), "P2": (1.07, 81.5)}  # size and kg
_RATE, _PERIOD = 100, 3.0
_NOISE = 0.001  # m
_GAP_FRAMES = 12
# Each trial's largest angles in rad: the shank's lean, then joints that are named so.
_TRIALS = {
    "squat": {"lean": 0.5, "knee_flexion": 1.4, "pelvis_tilt": -0.45, "lumbar_extension": -0.2}
    | {"shoulder_flexion": 1.7, "elbow_flexion": 0.3},
    "reach": {"lean": 0.05, "knee_flexion": 0.25, "pelvis_tilt": -0.35, "lumbar_rotation": 0.5}
    | {"lumbar_bending": 0.2, "shoulder_flexion_r": 1.5, "shoulder_abduction_l": 0.6}
    | {"elbow_flexion_l": 1.2},
}
_STUDY = """\
# Run it with: limbwork run study.yaml
# The data are simulated; truth/ has the angles and moments that they were made from.
version: 1
model: figure.osim
setups:
  scale: scale.xml
  loads: loads.xml
participants: participants.csv
static: data/{participant}/static.trc
trials: data/{participant}/{trial}.trc
ground_reactions: data/{participant}/{trial}_grf.mot
up_axis: y
from_motion: data/{participant}/calibration/*.trc  # each model is fitted to these too
whole_trial: true  # fit all frames of a trial together
smoothing: {method: butterworth, cutoff: 4}
output: results
"""


def write_example(folder: PathLike, *, gait: bool = False, markerless: bool = False) -> Path:
    """Write the example into a new or empty folder, and return the path of its study file.

    Args:
        gait: Write walks over force plates as C3D files, and not squats and reaches.
        markerless: Write walks as noisy keypoints with scores, two of them faulty.
    """
    folder = Path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileError(folder, "this exists and is not an empty folder; name a new one")
    if gait and markerless:
        raise LimbworkError("gait and markerless are two examples; choose one")
    if gait or markerless:
        return (write_gait_example if gait else write_markerless_example)(folder)
    masses = "".join(f"{name},{mass}\n" for name, (_, mass) in _PEOPLE.items())
    write_text(folder / "participants.csv", f"participant,mass\n{masses}")
    for name in ("figure.osim", "scale.xml", "loads.xml"):
        write_text(folder / name, figure.file_text(name))
    random = np.random.default_rng(0)
    times = np.arange(round(_RATE * _PERIOD)) / _RATE
    for name, (size, mass) in _PEOPLE.items():
        person = parse_model(figure.file_text("figure.osim", size, mass))
        still = _poses(person, size, {}, times[:50])
        write_markers(folder / "data" / name / "static.trc", _markers(person, still, random))
        for trial, peaks in _TRIALS.items():
            motion = _poses(person, size, peaks, times)
            step = 1e-4
            before, after = (_poses(person, size, peaks, times + s).values for s in (-step, step))
            speeds = (after - before) / (2 * step)
            state = motion.values, speeds, (after - 2 * motion.values + before) / step**2
            reactions, moments = _forces(person, motion, state)
            markers = _markers(person, motion, random)
            for marker in random.choice(len(markers.names), 4, replace=False):
                start = random.integers(len(times) - _GAP_FRAMES)
                markers.values[start : start + _GAP_FRAMES, marker] = np.nan
            write_markers(folder / "data" / name / f"{trial}.trc", markers)
            write_motion(folder / "data" / name / f"{trial}_grf.mot", reactions)
            write_motion(folder / "truth" / name / f"{trial}.mot", motion, degrees=True)
            write_motion(folder / "truth" / name / f"{trial}.sto", moments)
        exercise = _poses(person, size, _TRIALS["reach"] | _TRIALS["squat"], times[::2])
        path = folder / "data" / name / "calibration" / "exercise.trc"
        write_markers(path, _markers(person, exercise, np.random.default_rng(1)))
    write_text(folder / "study.yaml", _STUDY)
    return folder / "study.yaml"


def _is_slide(name: str) -> bool:
    return name in ("pelvis_tx", "pelvis_ty", "pelvis_tz")


def _poses(person: Model, size: float, peaks: dict[str, float], times: Floats) -> Series:
    """From standing to the peaks and back, with both feet flat on the ground."""
    depth = np.sin(np.pi * times / _PERIOD) ** 4
    q = {
        name: peaks.get(name, peaks.get(name[:-2], 0.0)) * depth for name in person.coordinate_names
    }
    lean = 0.05 + peaks.get("lean", 0.0) * depth
    for side in "rl":
        q[f"knee_flexion_{side}"] += 0.1
        q[f"elbow_flexion_{side}"] += 0.2
        q[f"ankle_flexion_{side}"] = lean
        q[f"hip_flexion_{side}"] = q[f"knee_flexion_{side}"] - lean - q["pelvis_tilt"]
    # Climb from the ankle to the pelvis, along each segment's angle from the vertical.
    angles = {"foot_r": -lean, "shank_r": q["knee_flexion_r"] - lean, "thigh_r": q["pelvis_tilt"]}
    climb = [(-figure.segments()[below]["at"][1], angle) for below, angle in angles.items()]
    q["pelvis_tx"] = -size * sum(length * np.sin(angle) for length, angle in climb)
    height = figure.ANKLE_HEIGHT + sum(length * np.cos(angle) for length, angle in climb)
    q["pelvis_ty"] = size * height
    units = ["m" if _is_slide(name) else "rad" for name in q]
    return Series(times, list(q), np.column_stack(list(q.values())), units)


def _markers(person: Model, motion: Series, random: np.random.Generator) -> Series:
    positions = kinematics.marker_positions(person, motion.values)
    noisy = np.round(positions + random.normal(0, _NOISE, positions.shape), 5)
    return Series(motion.times, person.marker_names, noisy, "m")


def _forces(
    person: Model, motion: Series, state: tuple[Floats, Floats, Floats]
) -> tuple[Series, Series]:
    """Ground reactions that carry the motion, shared evenly by the feet, and the joint moments."""
    needed = Series(motion.times, person.dof_names, dynamics.inverse_dynamics(person, *state))
    force = needed.select(["pelvis_tx", "pelvis_ty", "pelvis_tz"]).values
    # The pelvis only tilts, so its axes of list and rotation are X and Y turned by the tilt.
    cos, sin = np.cos(motion["pelvis_tilt"]), np.sin(motion["pelvis_tilt"])
    roll, yaw = needed["pelvis_list"], needed["pelvis_rotation"]
    moment = np.column_stack(
        [cos * roll - sin * yaw, sin * roll + cos * yaw, needed["pelvis_tilt"]]
    )
    moment += np.cross(motion.select(["pelvis_tx", "pelvis_ty", "pelvis_tz"]).values, force)
    up = np.array([0.0, 1.0, 0.0])
    centre = np.cross(up, moment) / force[:, 1:2]
    twist = (moment - np.cross(centre, force)) * up
    columns: dict[str, Floats] = {}
    loads = []
    for side, offset in (("right", 0.09), ("left", -0.09)):
        point = centre + np.array([0.0, 0.0, offset])
        loads.append(dynamics.Load(f"foot_{side[0]}", force / 2, point=point, torque=twist / 2))
        for part, values in (("force_v", force / 2), ("force_p", point), ("torque_", twist / 2)):
            columns |= {f"{side}_{part}{x}": values[:, i].round(6) for i, x in enumerate("xyz")}
    names = [f"{name}_{'force' if _is_slide(name) else 'moment'}" for name in person.dof_names]
    moments = dynamics.inverse_dynamics(person, *state, loads)
    reactions = Series(motion.times, list(columns), np.column_stack(list(columns.values())))
    return reactions, Series(motion.times, names, moments)
