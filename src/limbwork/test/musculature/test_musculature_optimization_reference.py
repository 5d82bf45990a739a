"""Static optimisation of real walks, against OpenSim's own tool."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from muscled_arm import fresh_opensim

from limbwork import dynamics, load_model, musculature
from limbwork.filters import Filter, differentiate
from limbwork.formats import read_motion, write_motion
from limbwork.kinetics import read_loads, run_id

pytestmark = pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")

WALKS = {
    "gait2354": ("scaled.osim", "subject01_walk1_grf.xml"),
    "rajagopal_walk": ("subject_walk_scaled.osim", "grf_walk.xml"),
}


def smooth_walk(reference, folder, case):
    """The model, times, q, qd and tau of a walk that is smoothed once, for both programs."""
    source = reference / "opensim" / case
    for path in (*source.glob("inputs/*"), *source.glob("expected/*.[mo]*")):
        shutil.copyfile(path, folder / path.name)
    model, motion = load_model(folder / WALKS[case][0]), read_motion(folder / "walk_ik.mot")
    assert motion.names == model.coordinate_names
    smooth = Filter("butterworth", cutoff=6)
    q = dynamics.differentiate_motion(model, motion.times, motion.values, smooth)[0]
    write_motion(folder / "walk_ik.mot", replace(motion, values=q))
    forces = run_id(folder / "id_walk.xml", filter=Filter()).forces
    tau = {name.rpartition("_")[0]: forces[name] for name in forces.names}
    q, qd, qdd = dynamics.differentiate_motion(model, motion.times, q, Filter())
    rows = np.searchsorted(motion.times, forces.times - 1e-6)
    # OpenSim's tool takes accelerations from a second spline, through the speeds.
    extra = differentiate(motion.times, qd, filter=Filter())[1] - qdd
    inertial = (dynamics.mass_matrix(model, q) @ extra[:, :, None])[rows, :, 0]
    tau = np.transpose([tau[name] for name in model.dof_names]) + inertial
    return model, forces.times, q[rows], qd[rows], tau


def by_opensim(folder, case, reserves, time, exponent, physiology):
    """The activations at one time."""
    opensim = fresh_opensim()
    model = opensim.Model(str(folder / WALKS[case][0]))
    for each in reserves:
        actuator = opensim.CoordinateActuator(each.coordinate)
        actuator.setName(each.name)
        actuator.setOptimalForce(1.0 if "pelvis" not in each.name else 1000.0)
        model.addForce(actuator)
    model.printToXML(str(folder / "driven.osim"))
    analysis = opensim.StaticOptimization()
    analysis.setName("so")
    analysis.setActivationExponent(exponent)
    analysis.setUseMusclePhysiology(physiology)
    analysis.setConvergenceCriterion(1e-7)
    analysis.setMaxIterations(500)
    tool = opensim.AnalyzeTool()
    tool.setName("walk")
    tool.setModelFilename("driven.osim")
    tool.setCoordinatesFileName("walk_ik.mot")
    tool.setExternalLoadsFileName(WALKS[case][1])
    tool.setInitialTime(time + 1e-7)
    tool.setFinalTime(time + 1e-7)
    tool.setResultsDir(str(folder))
    tool.updAnalysisSet().cloneAndAppend(analysis)
    tool.printToXML(str(folder / "so.xml"))
    opensim.AnalyzeTool(str(folder / "so.xml")).run()
    return read_loads(folder / "walk_so_activation.sto")


@pytest.mark.parametrize(
    ("case", "time", "exponent", "physiology"),
    [
        ("gait2354", 1.1, 2, True),
        ("gait2354", 0.75, 2, False),
        ("gait2354", 1.3, 3, True),
        ("rajagopal_walk", 0.75, 2, True),
    ],
)
def test_activations_are_opensims(reference, tmp_path, case, time, exponent, physiology):
    model, times, q, qd, tau = smooth_walk(reference, tmp_path, case)
    options = {"exponent": exponent, "physiology": physiology, "reserves": 1.0}
    optimizer = musculature.StaticOptimizer(model, **options)
    ours = optimizer.solve(q, qd, tau)
    assert not ours.shortfall.any()
    added = optimizer.actuators[len(model.actuators) :]
    theirs = by_opensim(
        tmp_path, case, added, times[abs(times - time).argmin()], exponent, physiology
    )
    frame = abs(times - theirs.times[0]).argmin()
    expected = [theirs[name][0] for name in model.muscle_names]
    assert max(expected) > 0.2
    np.testing.assert_allclose(ours.activations[frame], expected, atol=0.006)
