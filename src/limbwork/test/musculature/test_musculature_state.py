"""Fibres and tendons, against OpenSim and against what must hold of any muscle."""

import dataclasses
import re

import numpy as np
import pytest
from muscled_arm import DE_GROOTE, MILLARD, THELEN, arm, arm_text, fresh_opensim, tags

from limbwork import LimbworkError, load_model
from limbwork.musculature import muscle_state, static_optimization

RIGID = tags(ignore_tendon_compliance="true")
STATED_CURVES = tags(
    ActiveForceLengthCurve=tags(
        min_norm_active_fiber_length=0.25,
        transition_norm_fiber_length=0.77,
        max_norm_active_fiber_length=1.9,
        shallow_ascending_slope=0.75,
    ),
    ForceVelocityCurve=tags(
        isometric_slope=4, max_eccentric_velocity_force_multiplier=1.6, concentric_curviness=0.3
    ),
    FiberForceLengthCurve=tags(
        strain_at_zero_force=-0.1,
        strain_at_one_norm_force=0.5,
        stiffness_at_low_force=0.3,
        stiffness_at_one_norm_force=4,
        curviness=0.6,
    ),
    TendonForceLengthCurve=tags(strain_at_one_norm_force=0.09),
)
VARIANTS = {
    "thelen": (THELEN, ""),
    "thelen stated": (THELEN, tags(Af=0.3, Flen=1.8, KshapeActive=0.5, max_contraction_velocity=2)),
    "millard": (MILLARD, ""),
    "millard stated": (MILLARD, STATED_CURVES),
    "millard classic": (MILLARD, tags(fiber_damping=0)),
    "millard rigid": (MILLARD, RIGID + STATED_CURVES + tags(max_contraction_velocity=2)),
    "de groote": (DE_GROOTE, ""),
    "de groote rigid": (DE_GROOTE, RIGID + tags(fiber_damping=0.05, active_force_width_scale=1.5)),
}
# Each attribute's getter in OpenSim, and a tolerance some way above that of its equilibrium.
GETTERS = {
    "tendon_length": ("TendonLength", 1e-7),
    "normalized_fiber_length": ("NormalizedFiberLength", 1e-6),
    "pennation_angle": ("PennationAngle", 1e-6),
    "normalized_fiber_velocity": ("NormalizedFiberVelocity", 1e-4),
    "pennation_angular_velocity": ("PennationAngularVelocity", 1e-3),
    "tendon_force": ("TendonForce", 1e-3),
    "fiber_force": ("FiberForce", 1e-3),
    "active_fiber_force_along_tendon": ("ActiveFiberForceAlongTendon", 1e-3),
    "passive_fiber_force_along_tendon": ("PassiveFiberForceAlongTendon", 1e-3),
    "fiber_active_power": ("FiberActivePower", 1e-2),
    "fiber_passive_power": ("FiberPassivePower", 1e-2),
    "tendon_power": ("TendonPower", 1e-2),
    "muscle_power": ("MusclePower", 1e-2),
}


def states(count=40):
    rng = np.random.default_rng(1)
    q = rng.uniform((-0.6, 0.0), (1.2, 1.8), (count, 2))
    return q, rng.normal(0, 4, (count, 2)), rng.uniform(0.02, 1, (count, 5))


def compare_with_opensim(path, q, qd, activations):
    opensim = fresh_opensim()
    model, peer = load_model(path), opensim.Model(str(path))
    state, ours = peer.initSystem(), muscle_state(model, q, qd, activations)
    muscles = [peer.getMuscles().get(name) for name in model.muscle_names]
    for n in range(len(q)):
        for name, value, speed in zip(model.coordinate_names, q[n], qd[n], strict=True):
            peer.getCoordinateSet().get(name).setValue(state, value, False)
            peer.getCoordinateSet().get(name).setSpeedValue(state, speed)
        for muscle, activation in zip(muscles, activations[n], strict=True):
            muscle.setActivation(state, activation)
        peer.equilibrateMuscles(state)
        peer.realizeDynamics(state)
        for name, (getter, tolerance) in GETTERS.items():
            theirs = [getattr(each, f"get{getter}")(state) for each in muscles]
            np.testing.assert_allclose(getattr(ours, name)[n], theirs, atol=tolerance, err_msg=name)
        effort = static_optimization(model, q[n], qd[n], 0 * qd[n], reserves=1e-3)
        capacities = [each.calcInextensibleTendonActiveFiberForce(state, 1.0) for each in muscles]
        np.testing.assert_allclose(effort.forces, effort.activations * capacities, atol=1e-4)


@pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")
@pytest.mark.parametrize("variant", VARIANTS)
def test_states_and_strengths_are_opensims(tmp_path, variant):
    (tmp_path / "arm.osim").write_text(arm_text(*VARIANTS[variant]))
    compare_with_opensim(tmp_path / "arm.osim", *states())


@pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")
def test_a_muscle_with_no_tendon_has_opensims_forces(tmp_path):
    def without_tendons(more):
        text = re.sub("(<tendon_slack_length>)[^<]*", r"\g<1>0", arm_text(MILLARD, more))
        (tmp_path / "arm.osim").write_text(text)
        return load_model(tmp_path / "arm.osim")

    with pytest.raises(LimbworkError, match="tendon_slack_length is 0"):
        muscle_state(without_tendons(""), [0.0, 0.0])
    elastic = muscle_state(without_tendons(RIGID), *states(), rigid_tendon=False)
    np.testing.assert_allclose(elastic.tendon_length, 0, atol=1e-12)
    compare_with_opensim(tmp_path / "arm.osim", *states())


@pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")
def test_a_real_models_states_are_opensims(reference):
    path = reference / "opensim" / "gait2354" / "expected" / "scaled.osim"
    model, rng = load_model(path), np.random.default_rng(0)
    moves = rng.normal(size=(2, 5, len(model.coordinates))) * [
        not x.locked for x in model.coordinates
    ]
    activations = rng.uniform(0, 1, (5, len(model.muscles)))
    low, high = np.transpose([(x.lower + 0.01, x.upper - 0.01) for x in model.coordinates])
    q = np.clip(model.default_q + 0.2 * moves[0], low, high)
    compare_with_opensim(path, q, 2 * moves[1], activations)


@pytest.mark.parametrize("rigid", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_fibre_pulls_as_hard_as_its_tendon_and_the_powers_add_up(variant, rigid):
    model = arm(*VARIANTS[variant])
    state = muscle_state(model, *states(300), rigid_tendon=rigid)
    along = state.active_fiber_force_along_tendon + state.passive_fiber_force_along_tendon
    bears = state.fiber_force > 0  # else it is at its shortest, or its tendon is slack
    assert bears.mean() > 0.6
    np.testing.assert_allclose(along[bears], state.tendon_force[bears], atol=1e-6)
    powers = state.fiber_active_power + state.fiber_passive_power + state.tendon_power
    np.testing.assert_allclose(powers[bears], state.muscle_power[bears], atol=1e-6)
    stretch = state.tendon_length - [x.parameters["tendon_slack_length"] for x in model.muscles]
    assert (stretch.max() < 1e-12) == rigid


@pytest.mark.parametrize("kind", [THELEN, MILLARD, DE_GROOTE])
def test_a_rigid_tendons_fibre_velocity_is_the_rate_of_its_length(kind):
    (q, qd, _), step = states(), 1e-6
    now, before, after = (
        muscle_state(arm(kind), q + t * qd, qd, rigid_tendon=True) for t in (0, -step, step)
    )
    rate = (after.fiber_length - before.fiber_length) / (2 * step)
    np.testing.assert_allclose(now.fiber_velocity, rate, atol=1e-8)


def test_batches_broadcast_and_a_missing_frame_spoils_no_other():
    model, q = arm(MILLARD), states(6)[0].reshape(2, 3, 2)
    q[0, 1] = np.nan
    batch, one = muscle_state(model, q, activations=0.3), muscle_state(model, q[1, 2], None, 0.3)
    for field in dataclasses.fields(batch):
        np.testing.assert_array_equal(getattr(batch, field.name)[1, 2], getattr(one, field.name))
    assert np.isnan(batch.tendon_force).sum(axis=2).tolist() == [[0, 5, 0], [0, 0, 0]]
    assert muscle_state(model, np.empty((0, 2))).tendon_force.shape == (0, 5)


@pytest.mark.parametrize(
    ("kind", "more", "words"),
    [
        ("Schutte1993Muscle_Deprecated", "", "'front': the force of a Schutte1993Muscle_Dep"),
        (THELEN, tags(Flen=0.9), "Flen is 0.9"),
        (THELEN, tags(KshapeActive="wide"), "KshapeActive is nan"),
        (MILLARD, tags(TendonForceLengthCurve=tags(stiffness_at_one_norm_force=2)), "TendonForce"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(kind, more, words):
    with pytest.raises(LimbworkError, match=words):
        muscle_state(arm(kind, more), [0.0, 0.0])
