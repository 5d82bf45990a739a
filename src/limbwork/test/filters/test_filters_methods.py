"""Each filter against SciPy or a known signal."""

import numpy as np
import pytest
from scipy import signal
from scipy.interpolate import CubicSpline, make_interp_spline

from limbwork import LimbworkError, LimbworkWarning, Series
from limbwork.filters import CausalDifferentiator, Filter, differentiate, interpolate, smooth

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

METHODS = [Filter(), Filter("central"), Filter("savgol", window=9), Filter("butterworth")]
NATURAL = [(3, 0.0), (4, 0.0)], [(3, 0.0), (4, 0.0)]


def uneven(count, seed=0):
    return np.cumsum(np.random.default_rng(seed).uniform(0.005, 0.015, count))


def noise(*shape):
    return np.random.default_rng(1).normal(size=shape)


def wave(times, hertz=1.0):
    w = 2 * np.pi * hertz
    return np.sin(w * times + 1), w * np.cos(w * times + 1), -w * w * np.sin(w * times + 1)


@pytest.mark.parametrize("frames", [3, 4, 5, 6, 50])
def test_the_spline_is_the_natural_quintic(frames):
    times, values = uneven(frames), noise(frames)
    expected = make_interp_spline(times, values, k=5, bc_type=NATURAL)
    for n, ours in enumerate(differentiate(times, values)):
        np.testing.assert_allclose(ours, expected(times, n), rtol=1e-7)
    at = np.linspace(times[0], times[-1], 33)
    np.testing.assert_allclose(interpolate(times, values, at, degree=5), expected(at), atol=1e-9)


def test_the_spline_survives_a_tiny_step():
    times = np.sort(np.append(np.arange(200) / 100, 1 + 1e-8))
    value, _, change = wave(times)
    np.testing.assert_allclose(differentiate(times, value)[2][20:-20], change[20:-20], atol=1e-4)


@pytest.mark.parametrize("frames", [2, 3, 300])
def test_interpolation_is_the_natural_cubic_and_never_extrapolates(frames):
    times, values = uneven(frames), noise(frames, 2, 3)
    at = np.linspace(times[frames // 3], times[-1 - frames // 3], 17)
    expected = CubicSpline(times, values, bc_type="natural")(at)
    np.testing.assert_allclose(interpolate(times, values, at), expected, atol=1e-12)
    assert np.isnan(interpolate(times, values, [0.0, times[-1] + 1e-6])).all()


@pytest.mark.parametrize("window", [2, 4, 10])
def test_central_differences_span_their_window(window):
    times, values, half = np.arange(60) / 50, noise(60), window // 2
    _, rate, change = differentiate(times, values, filter=Filter("central", window=window))
    once = (values[window:] - values[:-window]) * 50 / window
    np.testing.assert_allclose(rate[half:-half], once, atol=1e-10)
    twice = (once[window:] - once[:-window]) * 50 / window
    np.testing.assert_allclose(change[window:-window], twice, atol=1e-8)


@pytest.mark.parametrize(("window", "order"), [(35, 3), (5, 2), (9, 1), (21, 6)])
def test_savgol_matches_scipy(window, order):
    values = noise(80, 3)
    settings = Filter("savgol", window=window, order=order)
    for n, ours in enumerate(differentiate(np.arange(80) / 60, values, filter=settings)):
        expected = signal.savgol_filter(values, window, order, deriv=n, delta=1 / 60, axis=0)
        np.testing.assert_allclose(ours, expected, atol=1e-7)


@pytest.mark.parametrize("settings", [*METHODS[:3], Filter("central", window=6)], ids=str)
def test_a_parabola_is_exact_to_the_edges_on_uneven_steps(settings):
    times = uneven(40)
    _, rate, change = differentiate(times, 3 * times**2 - times, filter=settings)
    np.testing.assert_allclose(rate, 6 * times - 1, atol=1e-9)
    np.testing.assert_allclose(change, 6, atol=1e-7)


@pytest.mark.parametrize("order", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("cutoff", [2.0, 6.0, 40.0])
def test_butterworth_matches_scipy(order, cutoff):
    values = noise(1200, 2)
    settings = Filter("butterworth", cutoff=cutoff, order=order)
    ours = differentiate(np.arange(1200) / 100, values, filter=settings)[0]
    sections = signal.butter(order, cutoff, fs=100, output="sos")
    np.testing.assert_allclose(
        ours, signal.sosfiltfilt(sections, values, 0, padlen=1199), atol=1e-4
    )


def test_butterworth_keeps_every_frame_and_the_edges_of_a_known_signal():
    times = 0.4 + np.arange(140) / 100
    exact = wave(times)
    value, rate, change = differentiate(times, exact[0], filter=Filter("butterworth"))
    assert np.abs(value - exact[0]).max() < 0.01
    assert np.abs(rate - exact[1]).max() < 0.2 * 2 * np.pi
    assert np.abs(change - exact[2])[25:-25].max() < 0.01 * (2 * np.pi) ** 2


@pytest.mark.parametrize("printed", ["{:.3f}", "{:.6f}", "{:.6g}"])
@pytest.mark.parametrize("settings", METHODS[1:], ids=str)
def test_rounded_stamps_count_as_even(settings, printed):
    times = np.arange(1, 900) / 60
    stamps, values = [float(printed.format(time)) for time in times], wave(times)[0]
    expected = differentiate(times, values, filter=settings)[2]
    np.testing.assert_allclose(
        differentiate(stamps, values, filter=settings)[2], expected, atol=1e-3
    )


def test_a_tiny_step_or_a_dropped_frame_is_resampled_at_the_median_step():
    times = np.delete(np.arange(300) / 100, 70)
    times = np.insert(times, 150, times[149] + 1e-6)
    values, _, change = wave(times)
    values[150] += 1e-3
    with pytest.warns(LimbworkWarning, match="median step of 0.01 s") as caught:
        result = differentiate(times, values, filter=Filter("butterworth"))
    assert caught[0].message.code == "uneven-steps"
    assert caught[0].message.values["used"] == pytest.approx(0.01, rel=1e-3)
    assert np.abs(result[2] - change)[40:-40].max() < 0.1


def test_a_dropped_frame_is_not_taken_for_rounding():
    times = np.delete(np.arange(100) / 100, 50)
    rate = differentiate(times, 2 * times, filter=Filter("central"))[1]
    np.testing.assert_allclose(rate, 2)


@pytest.mark.parametrize("settings", METHODS, ids=str)
def test_a_gap_spoils_only_itself(settings):
    times, values = np.arange(100) / 100, noise(100, 2)
    whole = differentiate(times, values, filter=settings)[2]
    values[40:45, 0] = np.nan
    change = differentiate(times, values, filter=settings)[2]
    np.testing.assert_array_equal(np.isnan(change), np.isnan(values))
    np.testing.assert_allclose(change[:, 1], whole[:, 1], atol=1e-6)


def test_a_short_trial_gets_a_shorter_window_and_a_note():
    raw = Series(np.arange(20) / 60, ["knee"], noise(20, 1))
    with pytest.warns(LimbworkWarning, match="window of 35, so one of 19") as caught:
        result = smooth(raw, filter=Filter("savgol"))
    assert caught[0].message.code == "window-shortened"
    assert caught[0].message.values["used"] == 19
    np.testing.assert_allclose(result.series["knee"], signal.savgol_filter(raw["knee"], 19, 3))
    change = np.abs(result.series.values - raw.values)
    assert result.largest_change == pytest.approx([change.max()])
    assert result.rms_change == pytest.approx([np.sqrt(np.mean(change**2))])


def test_a_cutoff_past_half_the_rate_is_lowered():
    with pytest.warns(LimbworkWarning, match="4.9 Hz is used") as caught:
        value = differentiate(np.arange(50) / 10, np.arange(50), filter=Filter("butterworth"))[0]
    assert caught[0].message.code == "cutoff-lowered"
    assert caught[0].message.values == pytest.approx({"cutoff": 6, "rate": 10, "used": 4.9})
    np.testing.assert_allclose(value, np.arange(50), atol=1e-9)


def test_smoothing_follows_wrapping_angles_and_flipping_quaternions():
    times = np.arange(200) / 100
    angle = (300 * times + 180) % 360 - 180
    half = np.radians(angle) / 2
    values = np.c_[angle, 0 * half, 0 * half, np.sin(half), np.cos(half)]
    names = ["yaw", "root_qx", "root_qy", "root_qz", "root_qw"]
    result = smooth(Series(times, names, values, ["deg", "", "", "", ""]))
    assert result.largest_change.max() < 1e-3


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"method": "butterwort"}, "Did you mean 'butterworth'"),
        ({"method": "central", "window": 3}, "even window"),
        ({"method": "savgol", "window": 8}, "odd window"),
        ({"method": "savgol", "window": 3}, "above its order"),
        ({"method": "savgol", "window": 7.5}, "whole number"),
        ({"method": "spline", "cutoff": 6}, "takes no cutoff"),
        ({"method": "butterworth", "cutoff": float("nan")}, "above 0"),
        ({"method": "butterworth", "order": 50}, "limited"),
    ],
)
def test_bad_settings_are_refused(settings, complaint):
    with pytest.raises(LimbworkError, match=complaint):
        Filter(**settings)


@pytest.mark.parametrize("times", [[0, 1, 1], [0, np.nan, 2], [0, 1], [[0, 1, 2]]])
def test_bad_times_are_refused(times):
    with pytest.raises(LimbworkError, match="times"):
        differentiate(times, [1, 2, 3])


@pytest.mark.parametrize("times", [uneven(100), np.arange(40) / 20, np.arange(4000) / 1e4])
def test_the_stream_gives_the_state_one_delay_ago(times):
    stream = CausalDifferentiator(delay=0.05)
    for time in times:
        result = stream.update(time, [time**2])
        assert (result is None) == (time - times[0] < 0.0999)
        if result is not None:
            then = time - 0.05
            np.testing.assert_allclose(np.ravel(result), [then**2, 2 * then, 2], atol=1e-8)
    assert stream.update(0.0, [0.0]) is None


def test_the_stream_halves_accelerations_where_it_says():
    stream, times = CausalDifferentiator(delay=0.1), np.arange(1000) / 1000
    results = [stream.update(time, [wave(time, 5)[0]]) for time in times]
    peak = max(result[2][0] for result in results if result)
    assert peak / (2 * np.pi * 5) ** 2 == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("unit", ["m", "deg"])
def test_a_series_with_no_frames_is_refused(unit):
    with pytest.raises(LimbworkError, match="frames"):
        smooth(Series([], ["a"], np.empty((0, 1)), unit))
