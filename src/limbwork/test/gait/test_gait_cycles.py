"""Events, cycles and their measures, against the simulated walk's own."""

import dataclasses

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from limbwork import LimbworkError, Series, accepting
from limbwork.errors import FileError
from limbwork.formats import Event, read_events
from limbwork.gait import analyse_gait
from limbwork.kinetics import joint_forces

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

EVENTS = sorted(
    Event(round(1.1 * (step / 2 + delay), 3), "left" if step % 2 else "right", kind)
    for step in range(-3, 6)
    for kind, delay in (("strike", 0), ("off", 0.62))
    if -1.2 < 1.1 * (step / 2 + delay) < 2.8
)


def gait_of(lab, motion=None, plates=(), model=None, **options):
    loads = {"loads": "auto", "load_data": lab.series(*plates)} if plates else {}
    with accepting("no-loads", "beside-plates"):
        forces = joint_forces(model or lab.model, motion or lab.motion(), **loads)
    return analyse_gait(forces, **options)


@pytest.mark.parametrize(("belt", "heading"), [(0, 0), (0, 2.4), (1.2 / 1.1, 0), (0.7, -1.5)])
def test_the_motion_alone_gives_the_events_and_the_measures(lab, belt, heading):
    gait = gait_of(lab, lab.motion(belt, heading))
    found, expected = [each for each in gait.events if each.time < 2.8], EVENTS
    assert [each[1:3] for each in found] == [each[1:3] for each in expected]
    assert max(abs(a.time - b.time) for a, b in zip(found, expected, strict=True)) < 0.025
    truth = [1.2 / 1.1, 120 / 1.1, 1.1, 1.2, 0.6, 0.12]
    for side in ("left", "right"):
        means = [mean for mean, _ in gait.measures(side).values()]
        np.testing.assert_allclose(means[:6], truth, rtol=0.002, atol=0.003)
        np.testing.assert_allclose(means[6:], [62, 24], atol=1.5)
    assert not any(each.whole for each in gait.cycles)
    assert np.abs(gait.values[..., :3]).max() < 0.5  # the pelvis's angles are to the way ahead


def test_curves_are_the_true_ones_per_kilogram_and_alike_on_both_sides(lab):
    turn = Rotation.from_euler("y", 2.0).as_matrix()
    plates = [(lab.step(n).reshape(-1, 3, 3) @ turn.T).reshape(-1, 9) for n in (0, 1)]
    gait = gait_of(lab, lab.motion(heading=2.0), plates, events="file", event_data=EVENTS)
    whole = [(x.side, x.start) for x in gait.cycles if x.whole]
    assert whole == [("left", 0.55), ("right", 0.0)] and gait.values.shape[:2] == (6, 101)
    at, dof = np.linspace(0, 1.1, 101), lab.model.dof_names.index("ankle_flexion_r")
    q, qd, _ = lab.walk.state(at)
    moment = lab.walk.moments(at)[:, dof] / 70
    expected = {
        "deg": np.degrees(q[:, dof]),
        "moment_Nm_kg": moment,
        "power_W_kg": moment * qd[:, dof],
    }
    for ending, truth in expected.items():
        ours = gait.curve(f"ankle_flexion_{ending}", "right")[1]
        np.testing.assert_allclose(ours, truth, atol=0.04 * np.abs(truth).max())
    left, right = gait.values[[each.whole for each in gait.cycles]]
    np.testing.assert_allclose(left, right, atol=0.02)
    assert np.isnan(gait.curve("hip_flexion_moment_Nm_kg", "right")[[0, 2]]).all()


def test_a_left_axis_that_is_not_mirrored_is_turned(lab):
    def flipped(body):
        motions = [
            dataclasses.replace(x, axis=-np.asarray(x.axis))
            if "hip_adduction_l" in x.coordinates
            else x
            for x in body.motions
        ]
        return dataclasses.replace(body, motions=tuple(motions))

    model = dataclasses.replace(lab.model, bodies=tuple(map(flipped, lab.model.bodies)))
    motion = lab.motion()
    motion["hip_adduction_l"][:] *= -1
    np.testing.assert_allclose(
        gait_of(lab, motion, model=model).values, gait_of(lab).values, atol=1e-6
    )


def test_each_event_comes_from_its_best_source(lab, said):
    plates = lab.step(0), lab.step(1), lab.step(2)
    gait = gait_of(lab, plates=plates, event_data=EVENTS[3:9])
    sources = {round(each.time, 1): each.source for each in gait.events}
    assert (sources[-0.4], sources[0.0], sources[2.2]) == ("file", "plates", "motion")
    assert len(gait.events) == len(gait_of(lab).events)
    (cycle,) = gait_of(lab, plates=plates, events="plates").cycles
    assert (cycle.side, cycle.whole) == (
        "right",
        True,
    ) and cycle.end - cycle.start == pytest.approx(1.1)
    swapped = [x._replace(side="left" if x.side == "right" else "right") for x in EVENTS]
    with said("events-differ"):
        assert gait_of(lab, event_data=swapped).events == gait_of(lab).events
    for source in ("plates", "file"):
        with pytest.raises(LimbworkError, match=r"--load-data|--event-data"):
            gait_of(lab, events=source)


def test_a_files_events_on_another_clock_are_not_used_and_repeated_ones_count_once(lab, said):
    for change in (lambda time: time + 0.1, lambda time: 1000 * (time + 2)):
        with said("events-differ"):
            gait = gait_of(lab, event_data=[x._replace(time=change(x.time)) for x in EVENTS])
        assert gait.events == gait_of(lab).events
    twice = [*EVENTS, *(x._replace(time=x.time + 0.01) for x in EVENTS)]
    assert gait_of(lab, events="file", event_data=twice).events == tuple(EVENTS)


def test_a_gap_a_skipped_step_or_a_short_trial_gives_no_false_cycle(lab, said):
    motion = lab.motion()
    motion.values[(lab.times > 0.7) & (lab.times < 1.2)] = np.nan
    with said("motion-gaps"):
        cycles = gait_of(lab, motion).cycles
    assert len(cycles) >= 2 and all(x.end < 0.7 or x.start > 1.2 for x in cycles)
    with said("no-cycles"):
        assert not gait_of(lab, plates=(lab.step(0), lab.step(4)), events="plates").cycles
    short = lab.motion()
    with said("no-cycles"):
        gait = gait_of(lab, Series(short.times[:60], short.names, short.values[:60]))
    assert gait.values.shape == (0, 101, len(gait.curves))


@pytest.mark.parametrize(
    "text",
    [
        "time,side,event\n0.5,left,strike\n1.25,right,off\n",
        "Events of Anna\n\nContext;Name;Time (s)\nRight;Foot Off;1,25\n;;\nLEFT;Foot Strike;0,5\n",
        "Time\tFoot\tType\n0.5\tL\tHS\n1.25\tR\ttoe-off\n",
    ],
)
def test_a_table_of_events_reads_as_people_type_it(tmp_path, text):
    (tmp_path / "events.csv").write_text(text)
    assert read_events(tmp_path / "events.csv") == [
        Event(0.5, "left", "strike"),
        Event(1.25, "right", "off"),
    ]


def test_a_damaged_table_of_events_is_refused_by_line_or_read(tmp_path):
    path, text = tmp_path / "events.csv", b"time,side,event\n0.5,left,strike\n1.25,right,off\n"
    path.write_bytes(text.replace(b"right", b"both"))
    with pytest.raises(FileError, match=r"line 3: '1.25', 'both', 'off' is no event"):
        read_events(path)
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(200):
        damaged = np.frombuffer(text, np.uint8).copy()
        damaged[random.integers(len(text))] = random.choice(list(b'\0\n",;.9e \xff'))
        path.write_bytes(damaged.tobytes())
        try:
            outcomes.add(all(np.isfinite(each.time) for each in read_events(path)))
        except FileError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_a_c3d_files_events_are_those_that_ezc3d_wrote(tmp_path):
    c3d = pytest.importorskip("ezc3d").c3d()
    c3d["parameters"]["POINT"]["RATE"]["value"] = [100]
    c3d["parameters"]["POINT"]["LABELS"]["value"] = ["heel"]
    c3d["data"]["points"] = np.ones((4, 1, 10))
    for time, context, label in (
        ([1, 2.5], "Right", "Foot Off"),
        ([0, 0.5], "General", "LHS"),
        ([0, 1], "General", "Light"),
    ):
        c3d.add_event(time, context=context, label=label)
    c3d.write(str(tmp_path / "walk.c3d"))
    assert read_events(tmp_path / "walk.c3d") == [
        Event(0.5, "left", "strike"),
        Event(62.5, "right", "off"),
    ]
