"""The demo's live read-out, made only of what the other nodes publish and serve."""

import contextlib
import math
import sys
import time
from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState

from limbwork_interfaces.msg import ArmState
from limbwork_interfaces.srv import InverseDynamics
from limbwork_ros._node import OK, LimbNode
from limbwork_ros._run import run

_ANKLES = [f"{side}_ankle_{joint}" for side in ("left", "right") for joint in ("pitch", "roll")]
_FORELIMB = ["L_Shoulder_yaw", "L_Shoulder_pitch", "L_Shoulder_roll", "L_Elbow_pitch"]
_ARM = ["arm_shoulder", "arm_elbow", "arm_wrist"]
_STALE_AFTER = 3.0
_CLEAR_SCREEN = "\033[H\033[J"


class Newest(dict[str, Any]):
    """The newest value under each name; reading one that has gone stale is a KeyError."""

    def note(self, values: Mapping[str, Any]) -> None:
        now = time.monotonic()
        self.update({name: (now, value) for name, value in values.items()})

    def __getitem__(self, name: str) -> Any:
        noted, value = super().__getitem__(name)
        if time.monotonic() - noted > _STALE_AFTER:
            raise KeyError(name)
        return value

    def degrees(self, *names: str) -> str:
        return " ".join(f"{math.degrees(self[name]):+6.1f}°" for name in names)


class DemoReadout(LimbNode):
    """Prints one line for each part of the demo.

    Topics:
        joint_commands, motor_commands: What the ankles were told.
        joint_states: The ankles' and the limb's angles.
        body/joint_states: The figure's angles.
        arm_state: What the muscle arm is doing.
        /diagnostics: What the other nodes complain of.
    """

    def __init__(self) -> None:
        super().__init__("demo_readout")
        self._duration = self.parameter(
            "duration", 0.0, "Seconds to run once every part is live; 0 for ever.", low=0
        )
        patience = self.parameter(
            "patience", 600.0, "With a duration, seconds to wait for every part.", low=0
        )
        self._give_up_at = time.monotonic() + patience
        self._live_since: float | None = None
        self._commanded, self._measured, self._other = Newest(), Newest(), Newest()
        self._complaints: dict[str, str] = {}
        self._follow("joint_commands", self._commanded)
        self._follow("motor_commands", self._commanded)
        self._follow("joint_states", self._measured)
        self._follow("body/joint_states", self._measured)
        self.subscribe(ArmState, "arm_state", lambda state: self._other.note({"arm": state}), 1)
        self.subscribe(DiagnosticArray, "/diagnostics", self._note_diagnostics, 50)
        self._dynamics = self.create_client(InverseDynamics, "inverse_dynamics")
        self._request: Any = None
        self._on_terminal = sys.stdout.isatty()
        self.every(0.2 if self._on_terminal else 1.0, self._show)

    def _follow(self, topic: str, store: Newest) -> None:
        def note(state: JointState) -> None:
            pairs = zip(state.name, state.position, strict=False)
            store.note({name: value for name, value in pairs if math.isfinite(value)})

        self.subscribe(JointState, topic, note)

    def _note_diagnostics(self, array: DiagnosticArray) -> None:
        for status in array.status:
            node = status.name.removeprefix(self.get_namespace().rstrip("/") + "/")
            if node != status.name:
                self._other.note({f"{node}: {pair.key}": pair.value for pair in status.values})
                self._complaints[node] = "" if status.level == OK else status.message

    def _ankle(self, side: str) -> str:
        joints = [f"{side}_ankle_{joint}" for joint in ("pitch", "roll")]
        motors = [f"{side}_ankle_motor_{motor}" for motor in "ab"]
        return (
            f"commanded {self._commanded.degrees(*joints)}"
            f"  motors {self._commanded.degrees(*motors)}"
            f"  measured {self._measured.degrees(*joints)}"
        )

    def _forelimb(self) -> str:
        residual = float(self._other["sequential_ik: L_arm residual (m)"])
        return f"angles {self._measured.degrees(*_FORELIMB)}  marker fit {1e3 * residual:.1f} mm"

    def _body(self) -> str:
        rms = float(self._other["body/marker_ik: marker RMS (m)"])
        hip, knee = (self._measured.degrees(f"{joint}_flexion_r") for joint in ("hip", "knee"))
        return f"hip {hip}  knee {knee}  marker RMS {1e3 * rms:.1f} mm"

    def _torques(self) -> str:
        names = _ANKLES + _FORELIMB + _ARM
        request = InverseDynamics.Request(name=names, position=[self._measured[n] for n in names])
        if self._request is not None:
            self._dynamics.remove_pending_request(self._request)
            if self._request.done() and (response := self._request.result()).success:
                self._other.note(dict(zip(response.name, response.effort, strict=True)))
        self._request = self._dynamics.call_async(request)
        return "to hold the pose: " + "  ".join(
            f"{label} {self._other[name]:+.3f} N·m"
            for label, name in (("ankle", _ANKLES[0]), ("shoulder", names[5]), ("elbow", names[7]))
        )

    def _arm(self) -> str:
        state = self._other["arm"]
        return (
            f"angles {self._measured.degrees(*_ARM)}"
            f"  pen at {state.tip.x:+.3f} {state.tip.y:+.3f} m  pressure {state.pressure:.2f}"
            f"{'  writing' if state.mode == ArmState.WRITING else ''}"
        )

    def _show(self) -> None:
        parts = {
            "left ankle": lambda: self._ankle("left"),
            "right ankle": lambda: self._ankle("right"),
            "forelimb IK": self._forelimb,
            "body IK": self._body,
            "torques": self._torques,
            "muscle arm": self._arm,
        }
        lines, waiting = [], []
        for label, describe in parts.items():
            try:
                lines.append(f"  {label:12} {describe()}")
            except KeyError:
                lines.append(f"  {label:12} waiting")
                waiting.append(label)
        with contextlib.suppress(KeyError):  # the demo can run without its web page
            lines.append(f"  {'see it at':12} {self._other['drawing: address']}")
        lines += [f"  ! {node}: {text}" for node, text in self._complaints.items() if text]
        now = time.monotonic()
        if self._live_since is None and not waiting:
            self._live_since = now
        if self._live_since is not None:
            title = f"Limbwork demo, live for {now - self._live_since:.0f} s"
            prefix = _CLEAR_SCREEN if self._on_terminal else ""
            print(prefix + "\n".join([title, *lines, ""]), flush=True)
            self.finished |= 0 < self._duration <= now - self._live_since
        elif self._duration and now > self._give_up_at:
            sys.exit(f"The demo did not come up. Still waiting for: {', '.join(waiting)}")


def main() -> None:
    run(DemoReadout)
