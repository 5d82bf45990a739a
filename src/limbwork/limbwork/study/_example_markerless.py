"""Simulated keypoints of a markerless lab, with the faults that such recordings have."""

from pathlib import Path

import numpy as np

from limbwork._core import Floats, write_text
from limbwork.formats import parse_model, write_motion
from limbwork.formats.recordings import write_tidy
from limbwork.kinematics import marker_positions
from limbwork.model import UNIT_OF_KIND
from limbwork.series import Series
from limbwork.study import _example_model as figure
from limbwork.study._example_walk import simulate_walk

_PEOPLE = {"P1": (0.95, 61.0, "swapped"), "P2": (1.06, 80.0, "lost")}  # size, kg, the last's fault
_WALKS = {"slow": (1.25, 1.05), "fast": (1.0, 1.25), "faulty": (1.1, 1.15)}  # period, and stride
_RATE, _SECONDS, _FAULT = 60, 4.0, (1.5, 2.1)
_JITTER, _DRIFT, _DRIFT_FRAMES = 0.005, 0.005, 12  # m
_OUTLIERS, _OUTLIER_SIZE = 0.005, 0.12  # the share of samples, and m
_LEG = "thigh", "knee", "shin", "ankle", "heel", "toe"
_STUDY = """\
# Run it with: limbwork run study.yaml
# The data are simulated; truth/ has the angles that they were made from. From 1.5 to 2.1 s,
# P1/faulty has its legs swapped, and P2/faulty has lost its left leg.
version: 1
model: figure.osim
participants: participants.csv
trials: data/{participant}/{trial}.csv
units: m
up_axis: y
from_motion: true
whole_trial: true
"""


def write_markerless_example(folder: Path) -> Path:
    """Two people who walk three times each, with no static trial and no force plates."""
    masses = [(name, mass) for name, (_, mass, _) in _PEOPLE.items()]
    write_tidy(folder / "participants.csv", ("participant", "mass"), masses)
    write_text(folder / "figure.osim", figure.file_text("figure.osim"))
    random, times = np.random.default_rng(0), np.arange(round(_RATE * _SECONDS)) / _RATE
    for name, (size, mass, fault) in _PEOPLE.items():
        person = parse_model(figure.file_text("figure.osim", size, mass))
        names, units = person.marker_names, [UNIT_OF_KIND[x.kind] for x in person.coordinates]
        left = [i for i, x in enumerate(names) if x.startswith(_LEG) and x.endswith("_l")]
        right = [names.index(f"{names[i][:-1]}r") for i in left]
        for trial, (period, stride) in _WALKS.items():
            q = simulate_walk(person, size, period, stride * size).state(times)[0]
            truth = Series(times, person.coordinate_names, q, units)
            write_motion(folder / "truth" / name / f"{trial}.mot", truth, degrees=True)
            samples = _estimated(marker_positions(person, q), random)
            rows = np.flatnonzero((_FAULT[0] <= times) & (times <= _FAULT[1]))[:, None]
            if trial == "faulty" and fault == "swapped":
                samples[rows, left + right] = samples[rows, right + left]
            elif trial == "faulty":
                samples[rows, left] = np.nan
            headings = ["time", *(f"{x}_{part}" for x in names for part in (*"xyz", "score"))]
            table = np.column_stack([times, samples.reshape(len(times), -1).round(4)])
            write_tidy(folder / "data" / name / f"{trial}.csv", headings, table.tolist())
    write_text(folder / "study.yaml", _STUDY)
    return folder / "study.yaml"


def _estimated(points: Floats, random: np.random.Generator) -> Floats:
    """(frames, keypoints, 4): noisy positions, and scores that tell of half of the outliers."""
    walk = random.normal(size=(len(points) + _DRIFT_FRAMES, *points.shape[1:])).cumsum(axis=0)
    drift = (walk[_DRIFT_FRAMES:] - walk[:-_DRIFT_FRAMES]) / np.sqrt(_DRIFT_FRAMES)
    points = points + _DRIFT * drift + random.normal(0, _JITTER, points.shape)
    luck, scores = random.uniform(size=(2, *points.shape[:2]))
    wrong = luck < _OUTLIERS
    points[wrong] += random.normal(0, _OUTLIER_SIZE, points[wrong].shape)
    return np.dstack([points, np.where(luck < _OUTLIERS / 2, 0.2 * scores, 0.8 + 0.2 * scores)])
