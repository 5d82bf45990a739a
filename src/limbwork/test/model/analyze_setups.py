"""Analyze setups, and OpenSim's results of them beside ours."""

import contextlib
import os

import numpy as np
import pytest

from limbwork.kinetics import read_loads


def tags(**values):
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in values.items())


def analysis(kind, name=None, **values):
    return f'<{kind} name="{kind if name is None else name}">{tags(**values)}</{kind}>'


def write_setup(path, *analyses, **values):
    usual = {
        "replace_force_set": "false",
        "results_directory": "theirs",
        "output_precision": 14,
        "solve_for_equilibrium_for_auxiliary_states": "true",
    }
    listed = f'<AnalysisSet name="Analyses"><objects>{"".join(analyses)}</objects></AnalysisSet>'
    tool = f'<AnalyzeTool name="trial">{tags(**usual | values)}{listed}</AnalyzeTool>'
    path.write_text(f'<OpenSimDocument Version="40000">{tool}</OpenSimDocument>')
    return path


def actuators(*coordinates, root=None):
    """A force set: reserves, and residuals of both kinds that act on a body."""
    found = [
        analysis("CoordinateActuator", f"{x}_reserve", coordinate=x, optimal_force=1)
        for x in coordinates
    ]
    for name, axis in zip("XYZ", ("1 0 0", "0 1 0", "0 0 1"), strict=True) if root else ():
        push = {"body": root, "point": "-0.05 0 0", "force_is_global": "true", "direction": axis}
        twist = {"bodyA": root, "bodyB": "ground", "torque_is_global": "true", "axis": axis}
        found.append(analysis("PointActuator", f"F{name}", **push, optimal_force=50))
        found.append(analysis("TorqueActuator", f"M{name}", **twist, optimal_force=20))
    held = f"<ForceSet><objects>{''.join(found)}</objects></ForceSet>"
    return f'<OpenSimDocument Version="40000">{held}</OpenSimDocument>'


def run_in_opensim(setup):
    opensim = pytest.importorskip("opensim")
    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("off")
    with contextlib.ExitStack() as stack:
        stack.callback(os.chdir, os.getcwd())  # noqa: PTH109
        os.chdir(setup.parent)
        assert opensim.AnalyzeTool(str(setup)).run()


def differences(folder, name):
    """Of a file in ours/ and theirs/ that have the same rows, columns and unit: by column."""
    paths = [folder / side / f"trial_{name}.sto" for side in ("ours", "theirs")]
    ours, theirs = map(read_loads, paths)
    assert ours.names == theirs.names
    np.testing.assert_allclose(ours.times, theirs.times, atol=1e-8)
    return dict(zip(ours.names, np.abs(ours.values - theirs.values).max(axis=0), strict=True))


def largest(folder, name):
    return np.max([*differences(folder, name).values()])
