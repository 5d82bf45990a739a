"""A `SerialView` over a workspace: in words, as lines for a model file, and as a table."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np

from limbwork._core import Floats, PathLike, write_text
from limbwork.errors import listed, option
from limbwork.formats.recordings import guarded_cell
from limbwork.mechanism._check import joint_grid
from limbwork.mechanism._clamp import clamp
from limbwork.mechanism._mechanism import Mechanism
from limbwork.mechanism._serial import serial_view

_QUANTITIES = {  # each column of the table: in words, with its unit at a hinge and at a slide
    "inertia": ("inertia", "kg·m²", "kg"),
    "link_inertia": ("  of cranks and rods", "kg·m²", "kg"),
    "effort": ("effort, alone", "N·m", "N"),
    "effort_together": ("effort, all at once", "N·m", "N"),
    "speed": ("speed, alone", "rad/s", "m/s"),
    "speed_together": ("speed, all at once", "rad/s", "m/s"),
}
_NOTABLE = 0.005


class SerialReport:
    """Print it. ``poses`` are (poses, n), by default a grid of the legal ones; home goes first."""

    def __init__(self, mechanism: Mechanism, poses: Floats | None = None, **motors: Any) -> None:
        if poses is None:
            grid = joint_grid(mechanism).reshape(-1, len(mechanism.joints))
            poses = grid[clamp(mechanism, grid)[1] == 0]
        self.mechanism, self.poses = mechanism, np.vstack([mechanism.home, poses])
        self.view = serial_view(mechanism, self.poses, **motors)
        every = {name: getattr(self.view, name) for name in _QUANTITIES}
        self.values = {
            k: np.einsum("...ii->...i", x) if x.ndim == 3 else x for k, x in every.items()
        }
        self.typical = {name: np.median(each, axis=0) for name, each in self.values.items()}
        self._has_rotors = np.linalg.matrix_rank(self.view.rotor_inertia[0]) == len(
            mechanism.joints
        )

    def __str__(self) -> str:
        parts = self._table(), self._to_paste(), self._cautions()
        return "\n\n".join(filter(None, map("\n".join, parts)))

    def _table(self) -> Iterator[str]:
        mechanism = self.mechanism
        yield f"{mechanism.name}, over {len(self.poses)} legal poses; typical is their median"
        for i, (joint, slides) in enumerate(
            zip(mechanism.joints, mechanism.joint_slides, strict=True)
        ):
            yield f"\n{joint}\n{'':30}{'home':>11}{'least':>11}{'typical':>11}{'greatest':>11}"
            for name, (words, *units) in _QUANTITIES.items():
                own = self.values[name][:, i]
                if "together" in name and len(mechanism.joints) == 1:
                    continue
                numbers = own[0], own.min(), self.typical[name][i], own.max()
                cells = "".join(f"{x:11.4g}" if x < np.inf else f"{'none':>11}" for x in numbers)
                yield f"  {words:21}{units[int(slides)]:7}{cells}"

    def _to_paste(self) -> Iterator[str]:
        typical, choices = self.typical, {"": "Typical values"}
        if not all(np.allclose(typical[x], typical[f"{x}_together"]) for x in ("effort", "speed")):
            choices = {
                "": "Typical values for one joint alone, which flatter the motors",
                "_together": "Or for all at once, which leave some of their strength unused",
            }
        for suffix, title in choices.items():
            lines = []
            numbers = typical["inertia"], typical[f"effort{suffix}"], typical[f"speed{suffix}"]
            joints = [*zip(map(quoteattr, self.mechanism.joints), *numbers, strict=True)]
            for name, inertia, effort, _ in joints:
                # The links' alone would replace a fair armature with next to none.
                known = f' armature="{inertia:.4g}"' * bool(self._has_rotors)
                known += f' actuatorfrcrange="{-effort:.4g} {effort:.4g}"' * bool(effort < np.inf)
                lines += [f"  MJCF  <joint name={name}{known}/>"] * bool(known)
            for name, _, effort, speed in joints:
                limits = {"effort": effort, "velocity": speed}
                if known := "".join(f' {k}="{x:.4g}"' for k, x in limits.items() if x < np.inf):
                    lines.append(f"  URDF  <joint name={name}> <limit{known}/> </joint>")
            if lines:
                yield from (f"{title}:", *lines)

    def _cautions(self) -> Iterator[str]:
        joints, inertia = self.mechanism.joints, self.view.inertia
        yield "What these numbers leave out:"
        yield "- They change with the pose, from the least to the greatest above."
        sizes = np.sqrt(self.values["inertia"]) + 1e-150
        coupling = np.abs(np.triu(inertia / sizes[:, :, None] / sizes[:, None], 1)).max(axis=0)
        for i, k in np.argwhere(coupling > _NOTABLE):
            yield (
                f"- Accelerating {joints[i]} loads {joints[k]}, which no armature can do: their "
                f"shared inertia is up to {coupling[i, k]:.0%} of their own."
            )
        for name in ("effort", "speed"):
            limited = np.isfinite(alone := self.typical[name])
            shares = self.typical[f"{name}_together"][limited] / alone[limited]
            if shares.min(initial=1) < 1 - _NOTABLE:
                yield (
                    f"- The joints share their motors: all at once, one has {shares.min():.0%} "
                    f"of its {name}. MechanismMap applies the true limits."
                )
        yield "- Friction, play and the fall of torque with speed. An MJCF has no speed limit."
        lacking = {
            "armature": not self._has_rotors,
            "max_torque": np.isinf(self.view.effort).any(),
            "max_speed": np.isinf(self.view.speed).any(),
        }
        if names := [name for name, lacks in lacking.items() if lacks]:
            yield f"- A motor has no {' or '.join(names)}; give {listed(map(option, names))}."


def write_serial_table(path: PathLike, reports: Iterable[SerialReport]) -> None:
    """A CSV in SI units, with a row for each joint at each pose."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["mechanism", "pose", "joint", "position", *_QUANTITIES])
    for report in reports:
        name, *joints = map(guarded_cell, (report.mechanism.name, *report.mechanism.joints))
        values = np.stack([report.poses, *report.values.values()], axis=-1)
        for pose, i in np.ndindex(report.poses.shape):
            writer.writerow([name, pose, joints[i], *(f"{x:.9g}" for x in values[pose, i])])
    write_text(path, text.getvalue())
