"""The muscle arm, stepped in real time."""

import copy
import functools
import math
from typing import Any

import numpy as np
import torch
from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from limbwork import handwriting
from limbwork.errors import LimbworkError, unknown_name
from limbwork.muscle import Arm, Scribe, load_controller, page_origin
from limbwork_interfaces.msg import ArmState, Excitations, Strokes
from limbwork_ros._node import ERROR, OK, LimbNode, Status
from limbwork_ros._run import run

_LONGEST_CATCH_UP = 0.25  # s; the arm skips the rest of a longer stall
_ASTRAY = 0.02  # m
_ABSURD_SPEED = 1e4  # rad/s
_MODES = {
    ArmState.RELAXED: "relaxed: no fresh command",
    ArmState.EXCITED: "following excitations",
    ArmState.REACHING: "reaching for the target",
    ArmState.PAUSED: "paused",
    ArmState.WRITING: "writing",
}


class MuscleArm(LimbNode):
    """Follows `excitations`, `target`, `text` or `strokes`, whichever came last.

    Topics:
        excitations: All muscles in order, or some by name, and the pen's pressure.
        target: A point to reach, in `frame_id` or with no frame; z is ignored. It needs a
            `controller`.
        text: What to write. It needs a `controller` that was trained to write.
        strokes: The pen's path and pressure over time. It needs such a controller too.
        joint_states: The angles, the speeds and the muscles' torques.
        arm_state: The mode, the muscles, the pen's pressure, the tip and the target.

    Services:
        ~/reset: Go back to `start_angles`, forget the command and restart the noise.
        ~/pause: True holds the arm, which is still published.
    """

    def __init__(self) -> None:
        super().__init__("muscle_arm")
        self._generator = torch.Generator()
        weights = self.parameter("controller", "", "The weights that `limbwork arm train` saved.")
        self._controller = load_controller(weights) if weights else None
        self._arm = self._make_arm()
        parameters = self._arm.parameters
        self._muscles = list(parameters.muscle_names)
        self._joints = self.parameter(
            "joint_names",
            ["arm_shoulder", "arm_elbow", "arm_wrist"],
            "The shoulder, elbow and wrist, as the URDF names them. Two links use the first two.",
            length=3,
        )[: len(parameters.links)]
        self._frame = self.parameter("frame_id", "arm_base", "The frame at the shoulder.")
        self._seed = self.parameter(
            "seed", 0, "The seed of the noise, which each reset restarts.", low=0
        )
        self._start = self.parameter(
            "start_angles",
            [link.rest for link in parameters.links],
            "Radians at the start and after a reset.",
            length=len(parameters.links),
            low=-math.tau,
            high=math.tau,
            on_change=self._set_start,
        )
        self._timeout = self.parameter(
            "command_timeout",
            0.5,
            "Seconds after the last excitations until the muscles relax.",
            low=1e-3,
            on_change=lambda seconds: setattr(self, "_timeout", seconds),
        )
        rate = self.parameter(
            "rate",
            125.0,
            "States a second. A command waits for the next; 1 / dt gives every step.",
            low=10,
            high=2000,
        )
        self._layout = self._declare_layout()
        self._paused = False
        self._scribe: Scribe | None = None
        self._writing = False
        self._target: list[float] = []  # empty while there is none
        self._memory: Any = None
        self._reset()
        if self._controller:
            self._aim(self._arm.tip().tolist()[0])
        self._advance(1)  # compiles, and refuses a controller that doesn't fit the arm
        self._reset()

        self._joint_states = self.advertise(JointState, "joint_states")
        self._arm_state = self.advertise(ArmState, "arm_state")
        self.subscribe(Excitations, "excitations", self._take_excitations)
        self.subscribe(PointStamped, "target", self._take_target)
        self.subscribe(String, "text", self._take_text)
        self.subscribe(Strokes, "strokes", self._take_strokes)
        self.serve(Trigger, "~/reset", lambda *_: self._reset())
        self.serve(SetBool, "~/pause", lambda request, _: setattr(self, "_paused", request.data))
        self.pace(max(1 / rate, self._arm.dt), lambda _: self._tick())

    def _make_arm(self) -> Arm:
        path = self.parameter(
            "arm", "", "A YAML file of an arm, or arm26; empty for the controller's or desk arm."
        )
        trained_on = self._controller.arm_parameters if self._controller else None
        return Arm(
            1,
            parameters=path or trained_on,
            dt=self.parameter("dt", 0.004, "Seconds in a step.", low=1e-4, high=0.1),
            substeps=self.parameter(
                "substeps", 2, "Integration steps in each; too few chatter.", low=1, high=1000
            ),
            force_velocity=self.parameter(
                "force_velocity",
                "hill",
                "`published` has the original program's reversed sign, which can blow up.",
                choices=("hill", "published"),
            ),
            noise=self.parameter("noise", True, "Whether commands carry noise."),
            fatigue=self.parameter("fatigue", True, "Whether muscles tire."),
            dtype=torch.float64,
            generator=self._generator,
        )

    def _declare_layout(self) -> dict[str, Any]:
        """The arguments of `text_strokes`. Each holds from the next text on."""
        layout: dict[str, Any] = {}

        def declare(key: str, name: str, default: Any, meaning: str, **limits: Any) -> None:
            change = functools.partial(layout.__setitem__, key)
            layout[key] = self.parameter(name, default, meaning, on_change=change, **limits)

        origin = list(page_origin(self._arm))
        declare("origin", "text_origin", origin, "Where a text begins: x and y in m.", length=2)
        declare("font", "font", "print", "The hand of a text.", choices=tuple(handwriting.FONTS))
        declare("height", "text_height", 0.012, "A capital's height, in m.", low=0.001, high=0.5)
        declare("width", "text_width", 0.2, "A line's width, in m.", low=0.001)
        declare("speed", "text_speed", 1.0, "A factor on a hand's pace.", low=0.05, high=5.0)
        return layout

    def _set_start(self, angles: list[float]) -> None:
        copy.copy(self._arm).reset(angles)  # refuses now what a reset would
        self._start = angles

    def _reset(self) -> None:
        self._generator.manual_seed(self._seed)
        self._arm.reset(self._start)
        self._steps, self._stepped_to = 0, self.time.unbroken()
        self._relaxed = torch.zeros(1, len(self._muscles), dtype=torch.float64)
        self._u, self._p_cmd, self._forces = self._relaxed, 0.0, self._relaxed
        self._command, self._commanded_at = (self._relaxed, 0.0), -math.inf
        self._forget_target()

    def _forget_target(self) -> None:
        self._target, self._memory, self._scribe, self._writing = [], None, None, False

    def _take_excitations(self, message: Any) -> None:
        names, values = list(message.names) or self._muscles, list(message.excitations)
        if len(set(names)) < len(names):
            raise LimbworkError("a muscle is named twice; name each once")
        if len(values) != len(names):
            raise LimbworkError(
                f"got {len(values)} excitations for {len(names)} muscles; give each muscle one"
            )
        if not all(map(math.isfinite, [*values, message.pressure])):
            raise LimbworkError("excitations and pressure must be finite; the command was dropped")
        by_name = dict(zip(names, values, strict=True))
        for name in by_name.keys() - set(self._muscles):
            raise LimbworkError(unknown_name("muscle", name, self._muscles))
        u = self._relaxed.new_tensor([[by_name.get(name, 0.0) for name in self._muscles]])
        self._command = u.clamp(0, 1), min(max(message.pressure, 0.0), 1.0)
        self._commanded_at = self.now()
        self._forget_target()

    def _take_target(self, message: Any) -> None:
        self._check_command(message.header.frame_id)
        x, y = message.point.x, message.point.y
        nearest = self._arm.solve_tip([x, y])
        if not nearest.error.isfinite():
            raise LimbworkError("the target must be finite; it was dropped")
        if not nearest.reached:
            self.fault(
                "out of reach",
                f"target ({x:.3g}, {y:.3g}) is {nearest.error.item():.3g} m out of reach; "
                "going to the nearest point",
            )
        self._aim(nearest.tip.tolist())

    def _take_text(self, message: Any) -> None:
        self._check_command()
        self._write(handwriting.text_strokes(message.data, **self._layout))

    def _take_strokes(self, message: Any) -> None:
        self._check_command(message.header.frame_id)
        if len(message.x) != len(message.y):
            raise LimbworkError(f"got {len(message.x)} x for {len(message.y)} y; give as many")
        points = np.column_stack([message.x, message.y])
        self._write(handwriting.Strokes(message.times, points, message.pressure))

    def _check_command(self, frame: str = "") -> None:
        if self._controller is None:
            raise LimbworkError("no controller is loaded; set `controller` to a trained one")
        if frame not in ("", self._frame):
            raise LimbworkError(f"the command is in '{frame}'; give it in '{self._frame}'")

    def _aim(self, target: list[float]) -> None:
        """A writer knows only strokes, so it is led there through the air."""
        is_new = self._writing or target != self._target
        if is_new and self._controller and self._controller.task == "write":
            self._write(handwriting.Strokes(np.zeros(1), np.array([target]), np.zeros(1)))
        self._target, self._writing = target, False

    def _write(self, strokes: handwriting.Strokes) -> None:
        assert self._controller is not None
        scribe = self._scribe or Scribe(self._controller, self._arm)
        scribe.follow(strokes)
        self._scribe, self._target, self._writing = scribe, strokes.points[-1].tolist(), True

    def _mode(self) -> int:
        if self._paused:
            return ArmState.PAUSED
        if self._writing and self._scribe and not self._scribe.done:
            return ArmState.WRITING
        if self._target:
            return ArmState.REACHING
        fresh = self.now() - self._commanded_at < self._timeout
        return ArmState.EXCITED if fresh else ArmState.RELAXED

    def _tick(self) -> None:
        now, dt = self.time.unbroken(), self._arm.dt
        if self._paused:
            self._stepped_to = now
        elif (behind := now - self._stepped_to) > _LONGEST_CATCH_UP:
            self.fault("stall", f"fell {behind:.2f} s behind the clock; the machine is too busy")
            self._stepped_to = now - _LONGEST_CATCH_UP
        # Rounding to the nearest step keeps the timer's jitter from giving none and then two.
        due = max(0, round((now - self._stepped_to) / dt))
        self._stepped_to += due * dt
        self._publish(self._advance(due))

    def _advance(self, steps: int) -> int:
        """Take steps on the current command, and return the mode that they were taken in."""
        mode = self._mode()
        command = self._command if mode == ArmState.EXCITED else (self._relaxed, 0.0)
        p_cmd = self._relaxed.new_tensor([command[1]])
        for _ in range(steps):
            self._u, self._p_cmd = command
            if self._scribe:
                self._u, p_cmd = self._scribe.command()
                self._p_cmd = p_cmd.item()
            elif self._controller and self._target:
                self._u, self._memory = self._controller(self._arm, self._target, self._memory)
            self._forces = self._arm.step(self._u, p_cmd)
        self._steps += steps
        if self._scribe and math.dist(self._scribe.goal[:2], self._arm.tip().tolist()[0]) > _ASTRAY:
            self.fault("astray", "the pen is over 2 cm from its goal; write more slowly, or reset")
        if not all(abs(speed) < _ABSURD_SPEED for speed in self._arm.qd.tolist()[0]):
            self.fault("blow-up", "the arm blew up and was reset; see the warning at start", ERROR)
            self._reset()
        return mode

    def _publish(self, mode: int) -> None:
        arm = self._arm
        q, qd, (x, y) = arm.q.tolist()[0], arm.qd.tolist()[0], arm.tip().tolist()[0]
        moment_arms, absent = arm.moment_arms().numpy()[0], [0.0] * (3 - len(q))
        efforts = (self._forces.numpy()[0] @ moment_arms).tolist()
        joints = JointState(name=self._joints, position=q, velocity=qd, effort=efforts)
        joints.header.stamp, joints.header.frame_id = self.stamp(), self._frame
        self._joint_states.publish(joints)
        if self._arm_state.get_subscription_count():
            state = ArmState(
                header=joints.header,
                mode=mode,
                steps=self._steps,
                angles=q + absent,
                speeds=qd + absent,
                link_lengths=[link.length for link in arm.parameters.links] + absent,
                muscle_names=self._muscles,
                moment_arms=[each for row in moment_arms.tolist() for each in row + absent],
                excitations=self._u.tolist()[0],
                activations=arm.activation.tolist()[0],
                forces=self._forces.tolist()[0],
                fatigue=arm.fatigue.tolist()[0],
                pressure_command=self._p_cmd,
                pressure=arm.pressure.item(),
                tip=Point(x=x, y=y),
            )
            if self._writing and self._scribe:
                state.target.x, state.target.y, _ = self._scribe.goal
            elif self._target:
                state.target.x, state.target.y = self._target
            self._arm_state.publish(state)

    def status(self) -> Status:
        values = {"steps": self._steps, "most fatigue": f"{self._arm.fatigue.max().item():.4f}"}
        return Status(OK, _MODES[self._mode()], values)


def main() -> None:
    torch.set_grad_enabled(False)
    run(MuscleArm)
