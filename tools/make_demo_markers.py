"""Write the simulated recordings in config/demo/, and the model of the figure."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from limbwork import Series
from limbwork.formats import read_markers, write_markers
from limbwork.study import _example, _example_model

FOLDER = Path(__file__).resolve().parent.parent / "config" / "demo"
RATE, SECONDS = 60, 4
UPPER_ARM, FOREARM = 0.16, 0.11
SHOULDER = (0.0, 0.45, 0.42)  # in the world
NOISE = 0.0008  # metres
PERSON, STRIDE = "P1", 3  # of the example study, and every how many frames to keep
STANDS_AT, FACES = (0.9, 0.0, 0.0), 160  # in the world, and degrees from its x


def write_forelimb() -> None:
    """Markers on the URDF's forelimb as it reaches."""
    times = np.arange(RATE * SECONDS) / RATE
    phase = 2 * np.pi * times / SECONDS  # one cycle, so that it loops smoothly
    reach = (1 - np.cos(2 * phase)) / 2
    shoulder = [0.25 + 0.2 * np.sin(phase), 0.3 - 1.1 * reach, 0.5 * np.sin(phase + 1)]
    upper = Rotation.from_euler("XYZ", np.column_stack(shoulder))
    fore = upper * Rotation.from_euler("Y", (-1.8 + 1.2 * reach)[:, None])
    elbow = upper.apply([0, 0, -UPPER_ARM])
    points = np.hstack([np.zeros_like(elbow), elbow, elbow + fore.apply([0, 0, -FOREARM])])
    points += np.tile(SHOULDER, 3)
    points[:, 3:] += np.random.default_rng(0).normal(0, NOISE, (len(times), 6))
    columns = [f"L_{name}_{axis} (m)" for name in ("shoulder", "elbow", "wrist") for axis in "xyz"]
    path = FOLDER / "forelimb_reach.csv"
    header = ",".join(["time (s)", *columns])
    np.savetxt(path, np.column_stack([times, points]), "%.6f", ",", header=header, comments="")


def write_figure() -> None:
    """A person of the example study who squats and then reaches, as a lab with z up sees it."""
    (FOLDER / "figure.osim").write_text(
        _example_model.file_text("figure.osim", *_example._PEOPLE[PERSON])
    )
    with tempfile.TemporaryDirectory() as scratch:
        data = _example.write_example(scratch).parent / "data" / PERSON
        squat, reach = (read_markers(data / f"{trial}.trc") for trial in ("squat", "reach"))
    turn = Rotation.from_euler("xz", [90, FACES], degrees=True).as_matrix()
    points = np.concatenate([squat.values, reach.values])[::STRIDE] @ turn.T + STANDS_AT
    times = (np.arange(len(points)) * STRIDE / squat.rate).round(6)
    write_markers(FOLDER / "figure.trc", Series(times, squat.names, points.round(4), "m"))


if __name__ == "__main__":
    write_forelimb()
    write_figure()
