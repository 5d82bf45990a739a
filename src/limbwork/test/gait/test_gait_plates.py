"""From force plates to each foot's load, against a walk whose true moments are known."""

import numpy as np
import pytest
from scipy import signal
from scipy.spatial.transform import Rotation

from limbwork import LimbworkError, Series
from limbwork.feet import find_feet
from limbwork.filters import Filter, about_origin, at_pressure_centre, smooth, wrench_columns
from limbwork.formats import ExternalForce, parse_model

# What the threshold of 20 N cuts off a contact, at a lever of the leg's length.
CUT_OFF = 10.0
BIPED = "version 4\nsegment trunk translations xyz rotations xyz mass 30 endsegment\n" + "".join(
    f"segment {n}1 parent trunk RT 0 0 0 xyz {x} 0 0 rotations x mass 5 endsegment\n"
    f"segment {n}2 parent {n}1 RT 0 0 0 xyz 0 0 -0.3 rotations x mass 3 endsegment\n"
    f"segment {n}3 parent {n}2 RT 0 0 0 xyz 0 0 -0.3 rotations x mass 1 com {com} endsegment\n"
    for n, x, com in (("a", 0.1, "COM"), ("b", -0.1, "COM"))
)


def named(first, second):
    parts = "ground_force_{}_v", "ground_force_{}_p", "ground_torque_{}_"
    return [
        ExternalForce(f"foot_{s}", *(x.format(i) for x in parts))
        for i, s in ((1, first), (2, second))
    ]


def joined(*loads):
    return at_pressure_centre(sum(map(about_origin, loads)), loads[0])


def turned(load, rotation):
    return (load.reshape(-1, 3, 3) @ rotation.T).reshape(-1, 9)


def idling(load, centre, newtons=17.0, drift=0.0):
    """As a plate that was not zeroed gives it."""
    random = np.random.default_rng(1)
    error = np.outer(1 + drift * np.linspace(0, 1, len(load)), [3, newtons, -4, 2, 0.3, -3])
    error += random.normal(0, 1, error.shape) * [1, 1, 1, 0.1, 0.1, 0.1]
    error[:, 3:] += np.cross(centre, error[:, :3])
    return at_pressure_centre(about_origin(load) + error, load)


def test_feet_are_found_by_their_place_whatever_their_names_and_axes(lab):
    assert [(x.body, x.side) for x in find_feet(lab.model).each] == [
        ("foot_l", "left"),
        ("foot_r", "right"),
    ]
    for com, left in (("0 0.04 -0.02", "b3"), ("0 -0.04 -0.02", "a3")):
        feet = find_feet(parse_model(BIPED.replace("COM", com)))
        assert (feet.each[0].body, feet.pelvis) == (left, "trunk")
    hands = parse_model(BIPED.replace("COM", "0 0 -0.05"))
    assert find_feet(hands) is None
    assert {x.body for x in find_feet(hands, ["a3", "b3"]).each} == {"a3", "b3"}
    for names, complaint in ((["a3", "c3"], "unknown body"), (["a3", "a2"], "a leg of its own")):
        with pytest.raises(LimbworkError, match=complaint):
            find_feet(hands, names)


@pytest.mark.parametrize(
    "triplets",
    [
        "ground_force_v? ground_force_p? ground_torque_?",
        "1_ground_force_v? 1_ground_force_p? 1_ground_torque_?",
        "ground_force_2_v? ground_force_2_p? ground_moment_2_m?",
        "calcn_r_force_v? calcn_r_force_p? calcn_r_torque_?",
        "F?1 COP?1 T?1",
        "FP1.Force.? FP1.CoP.? FP1.FreeMoment.?",
        "f1_# p1_# m1_#",
    ],
)
def test_plates_are_told_by_their_headings(triplets):
    names = [
        x.replace("?", a).replace("#", n)
        for x in triplets.split()
        for a, n in zip("xyz", "123", strict=True)
    ]
    first, second = wrench_columns(["pelvis_tx", "pelvis_ty", "pelvis_tz", *names, *names])
    assert (first.force, first.point, first.torque) == ([3, 4, 5], [6, 7, 8], [9, 10, 11])
    assert second.force == [12, 13, 14] and first.label != second.label


@pytest.mark.parametrize("heading", [0.0, 0.7, np.pi / 2, np.pi])
def test_each_contact_goes_to_its_foot_and_other_steps_are_nan(lab, said, heading):
    turn = Rotation.from_euler("y", heading).as_matrix()
    plates = [turned(idling(lab.step(n), [0.6 * n, 0, 0], drift=0.5), turn) for n in (2, 0, 1)]
    corners = {str(i + 1): lab.corners(n) @ turn.T for i, n in enumerate((2, 0, 1))}
    with said("beside-plates") as messages:
        result = lab.solve(*plates, motion=lab.motion(heading=heading), plate_corners=corners)
    assert "foot_l from" in messages["beside-plates"]
    for side, measured, beside in (("r", (0, 2), (-2, 4)), ("l", (1,), (-1, 3))):
        error = lab.error(result, side)
        assert np.nanmax(error[3:-3]) < CUT_OFF and np.nanmedian(error) < 0.5
        assert all(np.isfinite(error[lab.during(n)]).all() for n in measured)
        assert all(np.isnan(error[lab.during(n)]).all() for n in beside)
    assert np.isfinite(result.forces["lumbar_extension_moment"]).all()
    assert (
        np.nanmax(result.residual_force) < 30
        and np.isnan(result.residual_force[lab.during(3)]).all()
    )


def test_a_treadmill_with_a_belt_for_each_foot_or_one_for_both(lab, said):
    belt = lab.walk.stride / lab.walk.period
    loads = [x - np.outer(belt * lab.samples, np.eye(9)[3]) for x in lab.loads.values()]
    with said():
        result = lab.solve(*loads[::-1], motion=lab.motion(belt))
    assert max(lab.error(result, side)[3:-3].max() for side in "lr") < CUT_OFF
    with said("plate-shared"):
        result = lab.solve(joined(*loads), motion=lab.motion(belt))
    error = lab.error(result, "r")
    assert np.nanmax(error[3:-3]) < 1 and np.isfinite(error[lab.during(0, 0.2)]).all()
    assert np.isnan(error[lab.during(0) & lab.during(1)]).all()


@pytest.mark.parametrize("with_corners", [False, True])
def test_two_feet_on_one_plate_are_noticed(lab, said, with_corners):
    corners = {"1": lab.corners(0, front=0.9)} if with_corners else None
    with said("plate-shared", "beside-plates") as messages:
        result = lab.solve(joined(lab.step(0), lab.step(1)), plate_corners=corners)
    assert "foot_l and foot_r are both on plate 1 from 0.0" in messages["plate-shared"]
    for side, step in (("r", 0), ("l", 1)):
        error = lab.error(result, side)
        assert np.nanmax(error[3:-3]) < 2 and np.isfinite(error[lab.during(step, 0.2)]).all()


def test_standing_on_one_plate_gives_no_leg_the_whole_weight(lab, said):
    q = np.where(np.array(lab.model.coordinate_names) == "pelvis_ty", 0.98, 0.0)
    still = Series(lab.times, lab.model.coordinate_names, np.tile(q, (len(lab.times), 1)))
    weight, plate = 9.80665 * lab.model.total_mass, np.zeros((len(lab.samples), 9))
    with said("plate-shared"):
        result = lab.solve(plate + np.array([0, weight, 0, 0, 0, 0.03, 0, 0, 0]), motion=still)
    assert np.isnan(
        result.forces.select(["knee_flexion_r_moment", "knee_flexion_l_moment"]).values
    ).all()
    halves = [plate + np.array([0, weight / 2, 0, 0, 0, z, 0, 0, 0]) for z in (-0.09, 0.09)]
    with said():
        assert lab.solve(*halves, motion=still).residual_force.max() < 1e-6


def test_a_foot_over_an_edge_is_nan_unless_the_next_plate_takes_the_rest(lab, said):
    load = lab.step(0)
    ahead = np.clip((load[:, 3:4] + 0.02) / 0.14, 0, 1)
    heel, toes = (load * np.where([1, 1, 1, 0, 0, 0, 1, 1, 1], x, 1) for x in (1 - ahead, ahead))
    corners = {"1": lab.corners(0, front=0.05), "2": lab.corners(0, back=-0.05)}
    with said("beside-plates"):
        result = lab.solve(heel, toes, plate_corners=corners)
    assert lab.error(result, "r")[lab.during(0)].max() < CUT_OFF
    for plate, edges in ((heel, corners["1"]), (toes, corners["2"])):
        with said("foot-off-plate", "beside-plates") as messages:
            result = lab.solve(plate, plate_corners={"1": edges})
        assert "over the edge of plate 1 from" in messages["foot-off-plate"]
        assert np.isnan(lab.error(result, "r")[lab.during(0)]).all()
        with said("beside-plates"):  # with no corners, the weight that is lacking tells
            assert np.isnan(lab.error(lab.solve(plate), "r")[lab.during(0)]).all()


def test_blips_are_ignored_and_a_strangers_step_is_left_out(lab, said):
    with said("beside-plates"):
        clean = lab.solve(lab.step(0), lab.step(1)).forces.values
    blipped, stranger = lab.step(0), lab.step(2) + 1.5 * np.eye(9)[5]
    blipped[3000:3010, 1], blipped[200:400, 1] = 400, 25 * signal.windows.hann(200)
    with said("beside-plates", "plate-stray") as messages:
        result = lab.solve(blipped, lab.step(1), stranger)
    assert "plate 3 from 1.1" in messages["plate-stray"]
    np.testing.assert_allclose(result.forces.values, clean, atol=0.3)


def test_the_plates_own_axes_and_sign_are_found_and_what_fits_no_foot_is_refused(lab, said):
    plates = lab.step(0), lab.step(1)
    with said("beside-plates"):
        clean = lab.solve(*plates).forces.values
    for angle in (90, -90, 180):
        turn = Rotation.from_euler("x", angle, degrees=True).as_matrix()
        for sign, codes in ((1, ()), (-1, ("loads-negated",))):
            with said("beside-plates", *codes):
                result = lab.solve(
                    *(turned(x, turn) * np.repeat([sign, 1, sign], 3) for x in plates)
                )
            np.testing.assert_allclose(result.forces.values, clean, atol=1e-6)
    with pytest.raises(LimbworkError, match=r"no foot stands on plate 2 from 0.56.* in metres"):
        lab.solve(0 * plates[0], plates[1] * np.repeat([1, 1000, 1], 3))
    with pytest.raises(LimbworkError, match="the plates push along y"):
        lab.solve(*plates, loads_up_axis="z")
    with pytest.raises(LimbworkError, match="no force with a centre of pressure"):
        lab.solve(*plates, load_data=lab.motion())
    with said("no-contacts", "beside-plates"):
        lab.solve(0 * plates[0])
    with said("loads-out-of-step", "beside-plates") as messages:
        lab.solve(*(np.roll(x, 100, axis=0) for x in plates))
    assert "after the feet's stances" in messages["loads-out-of-step"]


def test_plates_given_to_the_wrong_feet_are_named(lab, said):
    with said("load-off-body", "beside-plates") as messages:
        lab.solve(lab.step(0), lab.step(1), loads=named("l", "r"))
    for foot, other in ("lr", "rl"):
        assert f"the load on 'foot_{foot}' acts" in messages["load-off-body"]
        assert f"it is under 'foot_{other}'" in messages["load-off-body"]


def test_named_loads_are_mended_too_unless_they_are_trusted(lab, said):
    plates = [idling(lab.step(n), [0.6 * n, 0, 0]) for n in (0, 1)]
    with said("plate-baseline", "beside-plates"):
        error = lab.error(lab.solve(*plates, loads=named("r", "l")), "r")
    assert np.nanmax(error[3:-3]) < CUT_OFF and np.isnan(error[lab.during(2)]).all()
    with said("plate-idle", "loads-incomplete"):
        error = lab.error(lab.solve(*plates, loads=named("r", "l"), trust_loads=True), "r")
    assert (
        np.isfinite(error).all() and error[(lab.times > 0.9) & (lab.times < 1.05)].max() > CUT_OFF
    )


def test_the_wrench_is_filtered_and_the_point_derived_again(lab, said):
    load = lab.step(0) * (lab.step(0)[:, 1:2] > 0) + 0.0
    load[:, 3] += 3.0 * (load[:, 1] > 0)  # far from the origin, where an idle plate puts its point
    smoothed = smooth(lab.series(load), filter=Filter("butterworth", cutoff=8)).series.values
    expected = signal.sosfiltfilt(
        signal.butter(3, 8, fs=1000, output="sos"), about_origin(load), axis=0
    )
    on = load[:, 1] > 0
    np.testing.assert_allclose(about_origin(smoothed)[on], expected[on], atol=1e-3)
    assert np.abs(smoothed[load[:, 1] > 100, 3] - load[load[:, 1] > 100, 3]).max() < 0.01
    assert not smoothed[np.abs(lab.samples - 0.34) > 0.42, :3].any()
    with said("beside-plates"):
        result = lab.solve(lab.step(0), force_cutoff=8)
    np.testing.assert_allclose(result.applied_loads()[1]["foot_r_force_vy"], smoothed[:, 1], atol=6)


def test_rows_missing_from_the_loads_and_times_in_milliseconds_are_not_bridged(lab, said):
    whole = lab.series(*lab.loads.values())
    kept = (whole.times < 0.2) | (whole.times >= 0.5)
    for loads in ("auto", named("r", "l")):
        with said("loads-missing") as messages:
            result = lab.solve(
                loads=loads,
                load_data=Series(whole.times[kept], whole.names, whole.values[kept]),
            )
        assert "no rows between 0.199 and 0.5 s" in messages["loads-missing"]
        error = lab.error(result, "r")
        assert np.isnan(error[(lab.times >= 0.2) & (lab.times < 0.5)]).all()
        assert np.nanmax(error[3:-3]) < CUT_OFF
    with pytest.warns(match="one row in 1 s"):
        lab.solve(
            loads=named("r", "l"),
            load_data=Series(1e3 * whole.times, whole.names, whole.values),
        )


def test_feet_on_both_sides_of_the_origin_do_not_mirror_the_plates(lab, said):
    q = np.where(np.array(lab.model.coordinate_names) == "pelvis_ty", 0.98, 0.0)
    still = Series(lab.times, lab.model.coordinate_names, np.tile(q, (len(lab.times), 1)))
    half, ones = 9.80665 * lab.model.total_mass / 2, np.ones((len(lab.samples), 1))
    plates = [ones * [0, half, 0, 0, 0, z, 0, 0, 0] for z in (-0.1, 0.08)]
    turn = Rotation.from_euler("x", 90, degrees=True).as_matrix()
    negated = np.repeat([-1, 1, -1], 3)
    for change, codes in (
        (lambda x: x, ()),
        (lambda x: turned(x, turn), ()),
        (lambda x: x * negated, ("loads-negated",)),
        (lambda x: turned(x, turn) * negated, ("loads-negated", "loads-up-axis")),
    ):
        with said(*codes):
            loads = lab.solve(*map(change, plates), motion=still).applied_loads()[1]
        np.testing.assert_allclose(
            [loads["foot_l_force_pz"][0], loads["foot_r_force_pz"][0]], [-0.1, 0.08]
        )


@pytest.mark.parametrize(("parked", "drift"), [(0.0, 0), (np.nan, 0), (None, 5), (None, -5)])
def test_a_baseline_is_taken_off_wherever_its_point_is_parked_and_however_it_drifts(
    lab, said, parked, drift
):
    plates = [idling(lab.step(n), [0.6 * n, 0, 0], drift=drift) for n in (3, 2)]
    for plate in plates if parked is not None else ():
        plate[plate[:, 1] < 25, 3:] = parked
    with said("beside-plates"):
        result = lab.solve(*plates)
    assert lab.error(result, "l")[lab.during(3)].max() < CUT_OFF
    assert lab.error(result, "r")[lab.during(2)].max() < CUT_OFF


def test_a_dead_plate_is_left_out_and_one_that_pulls_is_named(lab, said):
    with said("plate-left-out", "beside-plates"):
        result = lab.solve(lab.step(0), np.nan * lab.step(1))
    assert lab.error(result, "r")[(lab.times > 0) & (lab.times < 1)].max() < CUT_OFF
    with pytest.raises(LimbworkError, match="plate 2 pulls the subject down"):
        lab.solve(lab.step(0), lab.step(1) * np.repeat([-1, 1, -1], 3))


def test_a_harness_that_carries_half_the_weight_gives_no_nan(lab, said):
    halved = [x * np.repeat([0.5, 1, 0.5], 3) for x in lab.loads.values()]
    for loads in ("auto", named("r", "l")):
        with said():
            assert np.isfinite(lab.solve(*halved, loads=loads).forces.values).all()
