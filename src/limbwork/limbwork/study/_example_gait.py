"""A simulated gait lab's raw C3D files, whose true events, cycles and moments are known."""

from pathlib import Path

import numpy as np

from limbwork._core import Floats, atomic_output, write_text
from limbwork.filters import about_origin
from limbwork.formats import parse_model, write_motion
from limbwork.formats.recordings import PlateSignals, write_c3d, write_tidy
from limbwork.kinematics import marker_positions
from limbwork.series import Series
from limbwork.study import _example_model as figure
from limbwork.study._example_walk import SIDES, STANCE, Walk, simulate_walk

# Their group, size, kg, and stride in lengths of the figure.
_PEOPLE = {
    "P1": ("young", 0.96, 58.0, 1.22),
    "P2": ("young", 1.06, 79.5, 1.18),
    "P3": ("older", 0.95, 66.0, 1.04),
    "P4": ("older", 1.02, 83.0, 1.08),
}
_CONDITIONS = {"slow": (1.25, 0.9, 1), "fast": (1.0, 1.05, -1)}  # period, stride, direction
_RATE, _SAMPLES_PER_FRAME = 100, 10
_SHOWN, _RECORDED = (-1.3, 2.3), (-1.5, 2.4)  # cycles from the first plate's strike
_MARKER_NOISE, _FORCE_NOISE, _BASELINE = 0.5, 1.5, 15.0  # mm, N, N
_PLATES, _PLATE_SIZE = 3, (480.0, 600.0)  # mm
_PLATE_AXES = np.diag([1.0, -1.0, -1.0])
_STUDY = """\
# Run it with: limbwork run study.yaml
# The data are simulated; truth/ has the events, angles and moments that they were made from.
version: 1
model: figure.osim
setups: {scale: scale.xml}
participants: participants.csv
static: data/{participant}/static.c3d
trials: data/{participant}/{condition}_{trial}.c3d
up_axis: z
whole_trial: true
loads: auto
# For muscle forces and joint loads, take model: figure_muscles.osim, and add analyze: true
"""


def write_gait_example(folder: Path) -> Path:
    """Two groups, each walking slowly one way and fast the other way, over three plates."""
    rows = [(name, group, mass) for name, (group, _, mass, _) in _PEOPLE.items()]
    write_tidy(folder / "participants.csv", ("participant", "group", "mass"), rows)
    for name in ("figure.osim", "scale.xml"):
        write_text(folder / name, figure.file_text(name))
    write_text(folder / "figure_muscles.osim", figure.file_text("figure.osim", muscles=True))
    random, measures = np.random.default_rng(0), []
    for name, (_, size, mass, stride) in _PEOPLE.items():
        person = parse_model(figure.file_text("figure.osim", size, mass))
        for condition, (period, longer, direction) in _CONDITIONS.items():
            walk = simulate_walk(person, size, period, stride * size * longer)
            turn = np.array([[direction, 0, 0], [0, 0, -direction], [0, 1, 0]])
            trial = f"{name}/{condition}_1"
            record_walk(folder / "data" / f"{trial}.c3d", walk, turn, random)
            _write_truth(folder / "truth" / trial, walk)
            measures.append(
                (name, condition, walk.stride / period, 120 / period, walk.stride, 100 * STANCE)
            )
        standing = np.where(np.array(person.coordinate_names) == "pelvis_ty", 0.98 * size, 0.0)
        points = 1e3 * marker_positions(person, np.tile(standing, (50, 1))) @ turn.T
        _write(folder / "data" / name / "static.c3d", person.marker_names, points, [], random)
    headings = "speed_m_s", "cadence_steps_min", "stride_length_m", "stance_percent"
    write_tidy(folder / "truth" / "measures.csv", ("participant", "condition", *headings), measures)
    write_text(folder / "study.yaml", _STUDY)
    return folder / "study.yaml"


def _clock(walk: Walk, samples: int = 1) -> tuple[Floats, Floats]:
    """A recording's times, and the walk's own at each."""
    times = np.arange(round(np.ptp(_RECORDED) * walk.period * _RATE) * samples) / _RATE / samples
    return times, times + _RECORDED[0] * walk.period


def record_walk(path: Path, walk: Walk, turn: Floats, random: np.random.Generator) -> None:
    """A lab's C3D file, in mm, with noise, plates that were not zeroed, and no one at its ends.

    Args:
        turn: (3, 3) from the figure's axes to the lab's, in which z is up.
    """
    own = _clock(walk)[1]
    points = 1e3 * marker_positions(walk.model, walk.state(own)[0]) @ turn.T
    points[(own < _SHOWN[0] * walk.period) | (own > _SHOWN[1] * walk.period)] = np.nan
    own = _clock(walk, _SAMPLES_PER_FRAME)[1]
    loads, plates = walk.loads(own), []
    for step in range(_PLATES):
        centre = np.array([step * walk.stride / 2 + 0.06, 0.0, 0.0])
        load = loads["left" if step % 2 else "right"] - np.pad(centre, 3)
        wrench = about_origin(load) * (np.floor(own / walk.period - step / 2) == 0)[:, None]
        channels = (wrench.reshape(-1, 2, 3) @ (_PLATE_AXES @ turn).T).reshape(-1, 6)
        errors = random.normal(0, _BASELINE, 6) + random.normal(0, _FORCE_NOISE, channels.shape)
        channels = (channels + errors * np.repeat([1, 0.2], 3)) * np.repeat([1, 1e3], 3)
        corners = np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)]) * (*_PLATE_SIZE, 0) / 2
        plates.append(PlateSignals(corners @ _PLATE_AXES + 1e3 * turn @ centre, channels))
    _write(path, walk.model.marker_names, points, plates, random)


def _write(
    path: Path,
    names: tuple[str, ...],
    points: Floats,
    plates: list[PlateSignals],
    random: np.random.Generator,
) -> None:
    noisy = points + random.normal(0, _MARKER_NOISE, points.shape)
    with atomic_output(path) as scratch, scratch.open("wb") as stream:
        write_c3d(stream, path, Series(np.arange(len(noisy)) / _RATE, names, noisy, "mm"), plates)


def _write_truth(stem: Path, walk: Walk) -> None:
    """The legs' angles and moments at the recording's times, and every strike and off."""
    (times, own), model = _clock(walk), walk.model
    legs = [name for name in model.coordinate_names if name.startswith(("hip", "knee", "ankle"))]
    angles = Series(times, model.coordinate_names, walk.state(own)[0], "rad").select(legs)
    moments = Series(times, model.dof_names, walk.moments(own)).select(legs).values
    write_motion(f"{stem}.mot", angles, degrees=True)
    write_motion(f"{stem}.sto", Series(times, [f"{name}_moment" for name in legs], moments))
    events = [
        (round((phase - _RECORDED[0]) * walk.period, 4), side, kind)
        for side, offset in SIDES.items()
        for kind, delay in (("strike", 0.0), ("off", STANCE))
        for phase in (count + offset + delay for count in range(-3, 3))
        if _SHOWN[0] < phase < _SHOWN[1]
    ]
    write_tidy(f"{stem}_events.csv", ("time", "side", "event"), sorted(events))
