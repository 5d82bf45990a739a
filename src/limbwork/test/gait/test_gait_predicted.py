"""Ground reactions from the motion alone, on motions whose true loads are known."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from limbwork import Series, accepting
from limbwork.dynamics import Load, inverse_dynamics
from limbwork.filters import Filter
from limbwork.formats import ExternalForce
from limbwork.gait import analyse_gait
from limbwork.kinetics import ReactionStream, Surroundings, Touch, joint_forces

TIMES = np.arange(200) / 100
# RMS in weights: ahead, up and across. How the simulated feet share a double support is their own
# choice, which no motion shows; real walks are held to less in test_gait_predicted_reference.py.
WITHIN = 0.03, 0.08, 0.017


def weight_of(model):
    return model.total_mass * np.linalg.norm(model.gravity)


def predict(model, motion, **ground):
    return joint_forces(model, motion, loads="predict", surroundings=Surroundings(**ground))


def posed(model, times=TIMES, **values):
    q = np.tile(model.default_q, (len(times), 1))
    for name, value in values.items():
        q[:, model.coordinate_names.index(name)] += value
    return Series(times, model.coordinate_names, q)


def errors(lab, forces, times=None):
    """RMS in weights, for each axis."""
    true = lab.walk.loads(lab.times if times is None else times)
    apart = forces - np.stack([true["left"][:, :3], true["right"][:, :3]], axis=1)
    return np.sqrt(np.mean(apart[10:-10] ** 2, axis=(0, 1))) / weight_of(lab.model)


def wrench_of(result, body):
    columns = result.applied_loads()[1]
    parts = ("force_v", "force_p", "torque_")
    return [columns.select([f"{body}_{x}{axis}" for axis in "xyz"]).values for x in parts]


@pytest.fixture(scope="module")
def walk(lab):
    return predict(lab.model, lab.motion())


def test_a_walk_gets_its_loads_and_its_moments(lab, walk):
    assert (errors(lab, walk.reactions.forces) < WITHIN).all()
    alone = lab.during(0, margin=0.17)
    true = lab.walk.loads(lab.times)["right"][alone, 1]
    assert_allclose(walk.reactions.forces[alone, 1, 1], true, rtol=1e-3)
    assert lab.error(walk, "r")[alone].mean() < 0.2 * lab.model.total_mass  # N·m, its worst joint's
    assert np.sqrt(np.mean(walk.residual_force**2)) < 0.03 * weight_of(lab.model)
    assert walk.reactions.predicted.all() and not walk.reactions.unmeasured.any()
    assert (walk.prediction.belt_speed, round(walk.prediction.floor_height, 1)) == (0, 0)


def test_the_written_loads_give_the_same_moments_and_the_residual_is_all_the_rest(lab, walk):
    forces, columns = walk.applied_loads()
    again = joint_forces(lab.model, lab.motion(), loads=forces, load_data=columns, trust_loads=True)
    assert_allclose(again.forces.values, walk.forces.values, atol=1e-8)
    names = [f"pelvis_t{axis}_force" for axis in "xyz"]
    total = walk.reactions.forces.sum(axis=1) + walk.forces.select(names).values
    slides = [lab.model.dof_names.index(f"pelvis_t{axis}") for axis in "xyz"]
    bare = inverse_dynamics(lab.model, *lab.walk.state(lab.times))[:, slides]
    assert_allclose(total[10:-10], bare[10:-10], atol=0.1)


@pytest.mark.parametrize("friction", [1.0, 0.1])
def test_feet_only_push_inside_the_cone_under_the_sole_and_never_in_swing(lab, friction):
    with accepting("loads-unexplained"):
        result = predict(lab.model, lab.motion(), friction=friction)
    forces, weight = result.reactions.forces, weight_of(lab.model)
    assert (np.hypot(forces[..., 0], forces[..., 2]) <= friction * forces[..., 1] + 1e-6).all()
    swing = (lab.times / 1.1 % 1 > 0.7) & (lab.times / 1.1 % 1 < 0.92)
    assert not forces[swing, 1].any()
    firm = forces[:, 1, 1] > 0.1 * weight
    distances = result.footwork.distances(wrench_of(result, "foot_r")[1], slice(None))
    assert distances[firm, 1].max() < 0.03
    assert np.abs(np.diff(forces[10:-10], axis=0)).max() < 0.2 * weight  # in 10 ms


@pytest.mark.parametrize(("belt", "heading"), [(1.2 / 1.1, 0.0), (1.2 / 1.1, 2.0), (0.0, -1.0)])
def test_the_belt_is_found_whichever_way_it_runs(lab, walk, belt, heading):
    for given in ({}, {"belt_speed": belt}):
        result = predict(lab.model, lab.motion(belt, heading), **given)
        assert result.prediction.belt_speed == pytest.approx(belt, abs=0.01)
        assert_allclose(result.reactions.forces[..., 1], walk.reactions.forces[..., 1], atol=10)


def test_a_wrong_belt_speed_is_reported(lab, said):
    with said("feet-slide") as messages, accepting("loads-unexplained"):
        predict(lab.model, lab.motion(1.2 / 1.1), belt_speed=0.0)
    assert "--belt-speed" in messages["feet-slide"]


@pytest.mark.parametrize("slope", [0.0, 0.03, -0.1])
def test_a_raised_or_sloping_floor_is_found(lab, walk, slope):
    motion = lab.motion()
    motion["pelvis_ty"][:] += 0.7 + slope * 1.2 / 1.1 * lab.times
    result = predict(lab.model, motion)
    assert errors(lab, result.reactions.forces)[1] < WITHIN[1]
    assert result.prediction.floor_height == pytest.approx(0.7 + slope * 0.95, abs=0.05)


def test_standing_is_balanced_on_both_feet_or_on_one(lab):
    model, weight = lab.model, weight_of(lab.model)
    both = predict(model, posed(model))
    assert_allclose(both.reactions.forces[..., 1], weight / 2, rtol=1e-3)
    assert both.residual_force.max() < 0.5 and both.residual_moment.max() < 1e-3 * weight
    lifted = {"hip_flexion_l": 0.6, "knee_flexion_l": 1.2, "ankle_flexion_l": 0.6}
    one = predict(model, posed(model, pelvis_list=0.06, **lifted))
    assert not one.reactions.forces[:, 0].any()
    assert_allclose(one.reactions.forces[:, 1, 1], weight, rtol=1e-3)


def test_nothing_acts_in_flight(lab):
    rise = np.maximum(0.3 - 9.80665 / 2 * (TIMES - 1) ** 2, 0)
    with accepting("loads-unexplained"):
        result = joint_forces(
            lab.model, posed(lab.model, pelvis_ty=rise), loads="predict", filter=Filter("central")
        )
    flying = rise > 0.1
    assert not result.reactions.forces[flying].any() and result.prediction.belt_speed == 0
    assert result.residual_force[flying].max() < 0.01 * weight_of(lab.model)


def test_a_box_is_a_residual_until_its_height_is_given(lab, said):
    rise = 0.15 * (1 - np.tanh(20 * (TIMES - 1)))
    motion, weight = posed(lab.model, pelvis_ty=rise), weight_of(lab.model)
    with said("loads-unexplained") as messages:
        result = predict(lab.model, motion)
    assert "from 0 to " in messages["loads-unexplained"]
    assert "--floor-height" in messages["loads-unexplained"]
    assert_allclose(result.residual_force[:50], weight, rtol=1e-3)
    assert (
        result.prediction.unexplained[:50].all() and not result.prediction.unexplained[-50:].any()
    )
    with accepting("loads-unexplained"):
        result = predict(lab.model, motion, floor_height=result.prediction.floor_height + 0.3)
    assert result.residual_force[np.abs(TIMES - 1) > 0.5].max() < 0.01 * weight
    assert_allclose(np.diff(wrench_of(result, "foot_r")[1][[10, -10], 1]), -0.3, atol=0.01)


def test_a_seat_bears_what_the_feet_cannot(lab, said):
    bent = {f"{x}_flexion_{side}": 1.5 for x in ("hip", "knee") for side in "lr"}
    sitting, weight = posed(lab.model, **bent), weight_of(lab.model)
    with said("loads-unexplained"):
        predict(lab.model, sitting)
    result = predict(lab.model, sitting, touches=[Touch("pelvis")])
    seat = wrench_of(result, "pelvis")[0][:, 1]
    assert (seat > 0.7 * weight).all() and result.residual_moment.max() < 0.5
    assert_allclose(seat + result.reactions.forces[..., 1].sum(axis=1), weight, rtol=1e-3)
    lower = Touch("pelvis", height=result.prediction.heights["pelvis"] - 0.2)
    with said("loads-unexplained"):
        assert not wrench_of(predict(lab.model, sitting, touches=[lower]), "pelvis")[0].any()


def test_a_grip_holds_a_hanging_body(lab):
    hands = [Touch.parse(f"forearm_{side}:0,-0.25,0:0.05,-0.25,0", grips=True) for side in "lr"]
    hanging = posed(lab.model, shoulder_flexion_l=np.pi, shoulder_flexion_r=np.pi)
    result = predict(lab.model, hanging, touches=hands, floor_height=-2.0)
    assert not result.reactions.forces.any()
    assert_allclose(wrench_of(result, "forearm_l")[0][:, 1], weight_of(lab.model) / 2, rtol=5e-3)


def test_a_noisy_motion_is_reported(lab, said):
    motion = posed(lab.model)
    motion["pelvis_tx"][:] += np.random.default_rng(0).normal(0, 0.02, len(TIMES))
    with said("large-residual"), accepting("noise"):
        joint_forces(lab.model, motion, loads="predict", filter=Filter("butterworth"))


def test_a_gap_is_nan_and_the_rest_stands(lab, walk, said):
    motion = lab.motion()
    motion.values[200:210] = np.nan
    with said("motion-gaps"):
        result = predict(lab.model, motion)
    assert np.isnan(result.forces.values[200:210]).all() and result.reactions.unmeasured[205].all()
    assert_allclose(result.forces.values[20:180], walk.forces.values[20:180], atol=0.5)


def test_a_time_range_changes_no_frame(lab, walk):
    part = joint_forces(lab.model, lab.motion(), loads="predict", time_range=(0.5, 0.6))
    assert_allclose(part.forces.values, walk.forces.values[180:191], atol=1e-6)


def test_another_up_axis_gives_the_same_moments(lab, walk):
    turn = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    root, *rest = lab.model.bodies
    model = replace(
        lab.model,
        bodies=(replace(root, mount=turn @ root.mount), *rest),
        gravity=turn[:3, :3] @ lab.model.gravity,
    )
    assert_allclose(predict(model, lab.motion()).forces.values, walk.forces.values, atol=1e-5)


def test_a_planar_model_is_balanced_in_its_plane(lab):
    across = ("pelvis_tz", "pelvis_list", "pelvis_rotation")
    root, *rest = lab.model.bodies
    motions = tuple(x for x in root.motions if not {*x.coordinates} & {*across})
    coordinates = tuple(x for x in lab.model.coordinates if x.name not in across)
    model = replace(
        lab.model, bodies=(replace(root, motions=motions), *rest), coordinates=coordinates
    )
    result = predict(model, lab.motion().select(model.coordinate_names))
    assert (errors(lab, result.reactions.forces)[:2] < WITHIN[:2]).all()


def test_steps_beside_the_plates_are_filled_and_marked(lab, said):
    plates = lab.step(0), lab.step(1)
    with said("beside-plates"):
        bare = lab.solve(*plates)
    with said("steps-predicted") as messages:
        filled = lab.solve(*plates, fill_steps=True)
    assert "all others measured" in messages["steps-predicted"]
    assert np.isfinite(filled.forces.values).all()
    for number, foot in ((0, 1), (1, 0)):
        own = lab.during(number)
        assert not filled.reactions.predicted[own, foot].any()
        assert_allclose(filled.reactions.forces[own, foot], bare.reactions.forces[own, foot])
    assert filled.reactions.predicted[lab.during(2), 1].all()
    assert (errors(lab, filled.reactions.forces) < WITHIN).all()
    forces, columns = filled.applied_loads()
    assert len(columns) == len(lab.samples)
    again = joint_forces(lab.model, lab.motion(), loads=forces, load_data=columns, trust_loads=True)
    assert_allclose(again.forces.values, filled.forces.values, atol=1e-6)
    gait = analyse_gait(filled)
    assert [x.loads for x in gait.cycles if x.side == "right"] == [
        "predicted",
        "measured",
        "predicted",
    ]
    assert {x.source for x in gait.events if x.time > 1.3} == {"motion"}


def test_a_short_recording_of_forces_is_filled_to_the_motions_ends(lab, said):
    first = lab.step(0)
    with said("steps-predicted"):
        short = Series(lab.samples[1000:2400], lab.series(first).names, first[1000:2400])
        result = lab.solve(first, load_data=short, fill_steps=True)
    assert (errors(lab, result.reactions.forces) < WITHIN).all()
    assert_allclose(result.applied_loads()[1].times[[0, -1]], lab.times[[0, -1]])


def test_a_measured_push_elsewhere_is_borne_by_the_predicted_feet(lab):
    pack = Series(TIMES, ["fx", "fy", "fz"], np.tile([0.0, -200.0, 0.0], (len(TIMES), 1)))
    loads = {"loads": [ExternalForce("pelvis", "f")], "load_data": pack, "fill_steps": True}
    with accepting("steps-predicted", "loads-up-axis"):
        result = joint_forces(lab.model, posed(lab.model), **loads)
    total = result.reactions.forces[..., 1].sum(axis=1)
    assert_allclose(total, weight_of(lab.model) + 200, rtol=1e-3)


@pytest.mark.parametrize("belt", [0.0, 1.2 / 1.1])
def test_a_stream_gets_the_loads_of_a_file(lab, belt):
    stream, motion = ReactionStream(lab.model), lab.motion(belt)
    frames = [
        x for t, q in zip(motion.times, motion.values, strict=True) if (x := stream.update(t, q))
    ]
    times = np.array([x.trajectory.times[0] for x in frames])
    assert times[0] == pytest.approx(lab.times[0] + 0.55, abs=0.02) and len(frames) > 360
    assert (errors(lab, np.array([x.forces for x in frames]), times) < WITHIN).all()
    assert not any(x.doubts for x in frames)
    last = frames[-1]
    assert last.belt_speed == pytest.approx(belt, abs=0.02)
    state = lab.model, last.trajectory.q, last.trajectory.qd, last.trajectory.qdd
    parts = zip(last.bodies, last.forces, last.points, last.torques, strict=True)
    in_world = [Load(body, f, point=p, torque=t) for body, f, p, t in parts]
    own = [
        Load(x, y[:3], torque=y[3:], frame=x) for x, y in zip(last.bodies, last.local, strict=True)
    ]
    for loads in (in_world, own):
        assert_allclose(inverse_dynamics(*state, loads), last.trajectory.tau, atol=1e-8)


def test_a_stream_doubts_a_body_in_the_air_and_survives_gaps(lab):
    stream = ReactionStream(lab.model, surroundings=Surroundings(floor_height=-2.0))
    for time in TIMES:
        frame = stream.update(time, lab.model.default_q)
    assert [x.code for x in frame.doubts] == ["loads-unexplained"] and not frame.forces.any()
    assert stream.update(2.0, lab.model.default_q * np.nan) is None
    assert [stream.update(2.01 + t, lab.model.default_q) for t in TIMES[:20]][-1]
    assert not any(stream.update(t, lab.model.default_q) for t in TIMES[:50])  # time went back
