"""A simulated walk whose every load and moment is known, and a lab to record it in."""

import contextlib
import warnings

import numpy as np
import pytest

from limbwork import LimbworkWarning, Series
from limbwork.formats import parse_model
from limbwork.kinetics import joint_forces
from limbwork.study._example_model import file_text
from limbwork.study._example_walk import simulate_walk

PERIOD, STRIDE = 1.1, 1.2


class Lab:
    """Step 0 is the right foot's at 0 s, step 1 the left's at 0.55 s, and so on."""

    def __init__(self, walk):
        self.walk, self.model = walk, walk.model
        self.times, self.samples = np.arange(-130, 300) / 100, np.arange(-1300, 3000) / 1000
        self.loads, self.truth = walk.loads(self.samples), walk.moments(self.times)

    def motion(self, belt=0.0, heading=0.0):
        q = self.walk.state(self.times)[0]
        x, z, yaw = map(
            self.model.coordinate_names.index, ("pelvis_tx", "pelvis_tz", "pelvis_rotation")
        )
        place = (q[:, x] - belt * self.times - 1j * q[:, z]) * np.exp(1j * heading)
        q[:, x], q[:, z], q[:, yaw] = place.real, -place.imag, heading
        return Series(self.times, self.model.coordinate_names, q)

    def step(self, number):
        """(samples, 9), zero outside it."""
        own = np.floor(self.samples / PERIOD - number / 2) == 0
        return self.loads["left" if number % 2 else "right"] * own[:, None]

    def during(self, number, margin=0.0):
        start = number * PERIOD / 2
        return (self.times > start + margin) & (self.times < start + 0.62 * PERIOD - margin)

    def corners(self, number, front=0.3, back=0.2):
        x = number * STRIDE / 2
        return np.array(
            [(x + front, 0, 0.3), (x - back, 0, 0.3), (x - back, 0, -0.3), (x + front, 0, -0.3)]
        )

    def series(self, *plates):
        parts = "force_{}_v", "force_{}_p", "torque_{}_"
        names = [
            f"ground_{x.format(i + 1)}{a}" for i in range(len(plates)) for x in parts for a in "xyz"
        ]
        return Series(self.samples, names, np.hstack(plates))

    def solve(self, *plates, motion=None, **options):
        options = {"loads": "auto", "load_data": plates and self.series(*plates), **options}
        return joint_forces(self.model, motion or self.motion(), **options)

    def error(self, result, side):
        """(frames,) the largest of that leg's, in N·m."""
        names = self.model.dof_names
        leg = [
            i
            for i, x in enumerate(names)
            if x.startswith(("hip", "knee", "ankle")) and x[-1] == side
        ]
        return np.abs(result.trajectory.tau - self.truth)[:, leg].max(axis=1)


@pytest.fixture(scope="session")
def lab():
    return Lab(simulate_walk(parse_model(file_text("figure.osim")), 1.0, PERIOD, STRIDE))


@pytest.fixture
def said():
    """`with said(*codes) as messages:` holds that just these warnings are given."""

    @contextlib.contextmanager
    def expect(*codes):
        messages = {}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LimbworkWarning)
            yield messages
        for each in (x.message for x in caught if isinstance(x.message, LimbworkWarning)):
            messages[each.code] = f"{messages.get(each.code, '')} {each}"
        assert messages.keys() == set(codes), messages

    return expect
