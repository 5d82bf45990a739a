"""Text is written where it is asked for, and moves as a hand does."""

import numpy as np
import pytest
from scipy.ndimage import minimum_filter1d

from limbwork import LimbworkError
from limbwork.handwriting import text_strokes

pytest.importorskip("HersheyFonts")

PANGRAM = "The quick brown fox jumps over the lazy dog"
CHARACTERS = "".join(map(chr, range(33, 127))) + "àéîõüÅçžőąß‘’“”–—…"


@pytest.fixture(scope="module", params=["print", "script"])
def font(request):
    return request.param


@pytest.fixture(scope="module")
def pangram(font):
    return text_strokes(PANGRAM, origin=(0, 0.3), width=1, font=font)


def inked(text, **settings):
    strokes = text_strokes(text, **{"origin": (0, 0)} | settings)
    return strokes.points[strokes.pressure > 0]


def velocity_of(strokes):
    return np.gradient(strokes.points, strokes.times, axis=0)


def test_a_capital_stands_on_the_baseline_at_its_height():
    points = inked("L", origin=(0.1, 0.3), height=0.02)
    assert points[:, 1].min() == pytest.approx(0.3) and points[:, 1].max() == pytest.approx(0.32)
    assert 0.1 < points[:, 0].min() < 0.105
    assert points[points[:, 0].argmax(), 1] == pytest.approx(0.3)  # upright, and not mirrored


def test_lines_wrap_and_go_down(font):
    points = inked(f"{PANGRAM} {'m' * 20}", width=0.1, font=font)
    assert points[:, 0].max() < 0.102 and points[:, 1].min() < -0.08
    assert np.array_equal(inked("on\r\nno", font=font), inked("on no", width=0.03, font=font))


def test_the_pace_is_human(pangram):
    assert pangram.times[0] == 0 and np.diff(pangram.times) == pytest.approx(0.01)
    assert 1.5 < len(PANGRAM) / pangram.times[-1] < 2
    speeds = np.linalg.norm(velocity_of(pangram), axis=1)
    assert 0.03 < speeds[pangram.pressure > 0].mean() < 0.06
    power = (np.abs(np.fft.rfft(velocity_of(pangram), axis=0)) ** 2).sum(axis=1)
    assert power[np.fft.rfftfreq(len(speeds), 0.01) < 6].sum() > 0.94 * power.sum()


def test_speed_follows_the_two_thirds_power_law(pangram):
    velocity = velocity_of(pangram) @ [1, 1j]
    turning = np.abs((velocity.conj() * np.gradient(velocity, 0.01)).imag)
    speed = np.abs(velocity)
    under_way = minimum_filter1d(speed * (pangram.pressure > 0), 17) > 0.008
    curved = under_way & (turning > 80 * speed**3)  # the law says nothing of straight lines
    angular_speed, curvature = (turning[curved] / speed[curved] ** n for n in (2, 3))
    exponent = np.polyfit(np.log(curvature), np.log(angular_speed), 1)[0]
    assert curved.sum() > 200 and exponent == pytest.approx(2 / 3, abs=0.03)


def test_every_character_is_written_with_bounded_acceleration(font):
    for character in CHARACTERS:
        assert len(inked(character, font=font)) > 5, character
    strokes = text_strokes(CHARACTERS, origin=(0, 0), font=font)
    assert np.linalg.norm(np.diff(strokes.points, 2, axis=0), axis=1).max() / 0.01**2 < 5


def test_a_corner_is_a_stop_and_a_curve_is_not():
    def stops(letter):
        speeds = np.linalg.norm(velocity_of(text_strokes(letter, origin=(0, 0))), axis=1)
        return np.count_nonzero(np.diff((speeds > 0.01).astype(int)) == 1) - 1

    assert [stops(letter) for letter in "OSLVW"] == [0, 0, 1, 1, 3]


def test_the_pen_stands_still_to_leave_and_land(pangram):
    down, steps = pangram.pressure > 0, np.linalg.norm(np.diff(pangram.points, axis=0), axis=1)
    assert not down[0] and not down[-1] and not steps[down[1:] != down[:-1]].any()
    assert np.abs(np.diff(pangram.pressure)).max() < 0.25
    rising = velocity_of(pangram)[:, 1]
    up, downward = (pangram.pressure[down & (sign * rising > 0.03)].mean() for sign in (1, -1))
    assert 0.5 < up < downward - 0.05 < 0.65


def test_speed_changes_the_time_and_not_the_shape():
    usual, slow = (text_strokes("dog", origin=(0, 0), speed=speed) for speed in (1, 0.5))
    assert slow.times[-1] / usual.times[-1] == pytest.approx(2, rel=0.06)
    distances = np.linalg.norm(inked("dog")[:, None] - inked("dog", speed=0.05), axis=-1)
    assert distances.min(axis=1).max() < 1e-4


def test_strokes_are_named_by_letter_and_word():
    printed, joined = (text_strokes("o dog", origin=(0, 0), font=x) for x in ("print", "script"))
    assert printed.name_of(5) == "stroke 1 (the letter 'o')"
    assert printed.name_of(-5).endswith("""(the letter 'g' of "dog")""")
    assert joined.name_of(-5) == 'stroke 2 (the word "dog")'


def test_an_accent_may_be_a_character_of_its_own():
    assert np.array_equal(inked("e\u0301"), inked("é")) and len(inked("é")) > len(inked("e"))


@pytest.mark.parametrize(
    ("text", "settings", "words"),
    [
        (" \n", {}, "empty"),
        ("a" * 2001, {}, "limit of 2,000"),
        ("ab λ", {}, "character 4 .*GREEK SMALL LETTER LAMDA"),
        ("a\x7f", {}, r"character 2 .*U\+007F"),
        ("a", {"height": 12}, "height"),
        ("a", {"speed": np.nan}, "speed"),
        ("a", {"width": 0}, "width"),
        ("a", {"origin": (0, 0, 0)}, "origin"),
        ("a", {"font": "scrip"}, "Did you mean 'script'"),
        ("B" * 2000, {"speed": 0.05}, "limit of an hour"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_written_is_refused(text, settings, words):
    with pytest.raises(LimbworkError, match=words):
        inked(text, **settings)
