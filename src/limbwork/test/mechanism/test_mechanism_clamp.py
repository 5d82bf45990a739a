"""Any finite pose is scaled towards home, continuously, to one that is legal and in reach."""

import itertools

import numpy as np
import pytest
from mechanism_limited import KINDS, anywhere, limited, loaded, widths, within
from mechanism_samples import four_bar

from limbwork.errors import LimbworkError
from limbwork.mechanism import Status, clamp

each_kind = pytest.mark.parametrize("mechanism", KINDS, indirect=True)


@pytest.fixture
def mechanism(request):
    return limited(request.param)


@each_kind
def test_the_result_is_legal_and_reached_from_home_past_no_singularity(mechanism):
    wanted, home = anywhere(mechanism, 400), mechanism.home
    q, status = clamp(mechanism, np.vstack([wanted, wanted[-20:] * 1e300]))
    path = home + np.linspace(0, 1, 8)[:-1, None, None] * (q - home)
    for poses in (q, path):
        assert within(poses, mechanism.joint_ranges).all()
        assert within(mechanism.joint_to_motor(poses), mechanism.motor_ranges).all()
        assert mechanism.margin(poses).min() > 0.08
    away, left = wanted[1:] - home, q[1:400] - home
    shares = (away * left).sum(1) / (away * away).sum(1)
    np.testing.assert_allclose(left, shares[:, None] * away, atol=1e-14)
    assert ((shares > 0) & (shares <= 1)).all()
    assert np.array_equal((q[:400] == wanted).all(1), status[:400] == 0)
    np.testing.assert_allclose(clamp(mechanism, q)[0], q, rtol=0, atol=1e-12)


@each_kind
@pytest.mark.filterwarnings("ignore::limbwork.errors.LimbworkWarning")
def test_a_legal_pose_is_unchanged_unless_its_way_from_home_grazes_a_singularity(mechanism):
    q, home = anywhere(mechanism, 400), mechanism.home
    shares = np.linspace(0, 1, 12)[:, None, None]
    legal = within(mechanism.joint_to_motor(home + shares * (q - home)), mechanism.motor_ranges)
    legal = legal.all(0) & within(q, mechanism.joint_ranges)
    beside = 0.2 * abs((q - home) / widths(mechanism)).max(1, keepdims=True) * widths(mechanism)
    for side in itertools.product((-1, 1), repeat=len(home)):
        legal &= (mechanism.margin(home + shares * (q + side * beside - home)) > 0.1).all(0)
    assert legal.sum() > 30
    assert np.array_equal(clamp(mechanism, q[legal])[0], q[legal])


@pytest.mark.parametrize("mechanism", ["hip", "knee", "ankle", "waist"], indirect=True)
def test_a_pose_right_on_a_range_s_end_is_legal(mechanism):
    q = anywhere(mechanism, 300).clip(*mechanism.joint_ranges.T)
    limited_q, status = clamp(mechanism, q)
    assert np.array_equal(limited_q, q) and not status.any()


@each_kind
def test_the_status_names_the_limit_that_the_pose_touches(mechanism):
    q, status = clamp(mechanism, anywhere(mechanism, 400))
    gaps = {
        Status.BOX: abs(q[..., None] - mechanism.joint_ranges),
        Status.MOTOR_ANGLE: abs(mechanism.joint_to_motor(q)[..., None] - mechanism.motor_ranges),
    }
    assert status.any() and {*status} <= {Status.OK, Status.REACH, *gaps}
    for flag, gap in gaps.items():
        assert (gap.min((1, 2))[status == flag] < 1e-11).all()
    if (status == Status.REACH).any():
        assert np.median(mechanism.margin(q[status == Status.REACH])) < 0.15


@pytest.mark.parametrize("mechanism", [x for x in KINDS if x[-1] in "23"], indirect=True)
def test_the_edge_has_no_jump(mechanism):
    """The longest step along it shrinks with the step that is asked for."""
    for a, b in np.random.default_rng(0).normal(size=(2, 2, len(mechanism.home))):
        around = np.linspace(0, 2 * np.pi, 400)
        for _ in range(4):
            ring = (
                9 * widths(mechanism) * (a * np.cos(around[:, None]) + b * np.sin(around[:, None]))
            )
            edge = clamp(mechanism, mechanism.home + ring)[0] / widths(mechanism)
            steps = abs(np.diff(edge, axis=0)).max(1)
            around = np.linspace(*around[steps.argmax() :][:2], 40)
        assert steps.max() < 1e-5


def test_batches_keep_their_shape_and_a_bad_pose_costs_only_itself():
    waist = limited("waist")
    q = anywhere(waist, 6).reshape(2, 3, 3)
    q[0, 1, 2] = np.inf
    poses, status = clamp(waist, q)
    assert status.shape == (2, 3) and status[0, 1] == Status.BAD_COMMAND
    assert np.isnan(poses[0, 1]).all() and np.isnan(poses).sum() == 3
    assert np.array_equal(clamp(waist, q[1, 2])[0], poses[1, 2])
    assert clamp(waist, np.zeros((0, 3)))[0].shape == (0, 3)
    with pytest.raises(LimbworkError, match=r"q must have shape \(\.\.\., 3\)"):
        clamp(waist, [0.0, 0.0])
    with pytest.raises(LimbworkError, match="expected a Mechanism"):
        clamp("waist.xml", q)


def test_a_home_that_a_motor_s_range_forbids_is_refused():
    text = four_bar(joint='range="-0.2 0.3"', motor='range="1 2"')
    with pytest.raises(LimbworkError, match=r"motor.*range"):
        clamp(loaded(text, joints="knee", motors="motor"), [0.0])
