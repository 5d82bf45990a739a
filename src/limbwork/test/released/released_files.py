"""What the library makes of the files that a release wrote, as plain values.

At a release, store them: python released_files.py COMMIT > COMMIT/values.json
"""

import dataclasses
import json
import sys
from pathlib import Path

import numpy as np

import limbwork


def plain(value):
    """Nested public fields as one flat dictionary of numbers and text."""
    if dataclasses.is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    elif hasattr(value, "model_dump"):
        value = value.model_dump()
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {"": value}
    public = {str(key): each for key, each in value.items() if str(key)[0] != "_"}
    return {f"/{key}{at}": leaf for key, each in public.items() for at, leaf in plain(each).items()}


def ankle(folder):
    leg = limbwork.ankle.load_ankle(folder / "ankle.yaml")
    return leg, limbwork.ankle.joint_to_motor(leg, 0.2, -0.1)


def chains(folder):
    return limbwork.seqik.load_chains(folder / "chains.yaml")


def series(folder):
    return limbwork.formats.read_motion(folder / "series.npz")


def arm(folder):
    return limbwork.muscle.load_arm(folder / "arm.yaml")


def controller(folder):
    trained = limbwork.muscle.load_controller(folder / "controller.npz")
    plant = limbwork.muscle.Arm(1, parameters=trained.arm_parameters, noise=False)
    plant.reset(np.array([0.5, 1.5, 0.2]))
    excitations, _ = trained(plant, [[0.1, 0.4]])
    return trained.arm_parameters, trained.period, trained.delay, excitations


READERS = {each.__name__: each for each in (ankle, chains, series, arm, controller)}

if __name__ == "__main__":
    values = {name: plain(read(Path(sys.argv[1]))) for name, read in READERS.items()}
    print(json.dumps(values, indent=0))
