"""What the report draws for one trial, from its stored results."""

import itertools
import struct
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pydantic_core

from limbwork._core import MAX_DATA_BYTES, Floats, open_bytes
from limbwork.formats import read_motion
from limbwork.study._charts import Bars, Line, Panel, Shade
from limbwork.study._gait import trial_cycles
from limbwork.tools import Values

_TO_COMMAS = bytes.maketrans(b"\t\n", b",,")


def trial_panels(facts: Values) -> list[Panel]:
    """Gait cycles, angles, moments, residuals and marker errors, as far as the trial has them."""
    panels = [*trial_cycles(facts), _angles(facts), *_forces(facts)]
    if "marker_errors" in facts:
        times, errors = _read(facts["marker_errors"], ["marker_error_RMS", "marker_error_max"])
        titles, line = ["RMS", "largest"], Line("", "angle", 1e3 * errors)
        panels.append(Panel("Marker errors", "", titles, ["mm"] * 2, times, "s", [line]))
    return panels


def trial_bars(facts: Values) -> list[Bars]:
    """Each marker's error and each coordinate's time on a limit."""

    def known(values: Values, factor: float) -> dict[str, float]:
        return {name: round(factor * x, 1) for name, x in values.items() if 0 <= x < np.inf}

    return [
        Bars("RMS error of each marker", known(facts["marker_rms"], 1e3), "mm", 40),
        Bars("Time on limits", known(facts["limit_shares"], 100), "%", 100),
    ]


def _angles(facts: Values) -> Panel:
    names = list(facts["free"])
    angular = [name for name in names if facts["free"][name] == "rad"]
    units = ["°" if unit == "rad" else unit for unit in facts["free"].values()]
    times, raw = _read(facts["motion"], names, angular)
    kinds = [kind for kind in ("smoothed", "uncertainty") if kind in facts]
    smoothed, *unsure = (_read(facts[kind], names, angular)[1] for kind in kinds)
    lines = [Line("smoothed", "angle", smoothed, *unsure), Line("raw", "raw", raw)]
    remark = "smoothed, over the raw fit in grey; distrusted where shaded"
    remark += "; the band is one standard deviation" * len(unsure)
    return Panel("Angles", remark, names, units, times, "s", lines, _shades(facts, names))


def _forces(facts: Values) -> Iterator[Panel]:
    joints, roots = facts["joint_columns"], facts["root_columns"]
    times, forces = _read(facts["forces"], [*joints, *roots])
    for heading, remark, names, values in (
        ("Moments", "", joints, forces[: len(joints)]),
        ("Root residuals", "zero if the loads explain the motion", roots, forces[len(joints) :]),
    ):
        titles = [name.rpartition("_")[0] or name for name in names]
        units = ["N" if name.rpartition("_")[2] == "force" else "N·m" for name in names]
        lines, shades = [Line("", "force", values)], _shades(facts, titles)
        yield Panel(heading, remark, titles, units, times, "s", lines, shades)


def _shades(facts: Values, coordinates: Sequence[str]) -> list[Shade]:
    shades = []
    for each in facts.get("distrusted", ()):
        charts = [index for index, name in enumerate(coordinates) if name in each["coordinates"]]
        shades.append(Shade(each["start"], each["end"], each["cause"], charts))
    return shades


def _read(path: Path, names: Sequence[str], angular: Collection[str] = ()) -> tuple[Floats, Floats]:
    """A result's times, and the named columns as rows, with the ``angular`` ones in degrees.

    The study wrote the file and has checked its hash, so the usual layout is read in one go. That
    takes a third of the time of `read_motion`, which looks for every format and fault.
    """
    with open_bytes(path, MAX_DATA_BYTES) as stream:
        header = list(itertools.takewhile(b"endheader\n".__ne__, stream))
        labels, rows = stream.readline()[:-1], stream.read().rstrip()
    try:
        columns = {name: index for index, name in enumerate(labels.decode().split("\t"))}
        cells = pydantic_core.from_json(b"[%b]" % rows.translate(_TO_COMMAS))
        packed = struct.pack(f"{len(cells)}d", *cells)
        values = np.frombuffer(packed).reshape(-1, labels.count(b"\t") + 1).T
        times, chosen = values[0], values[[columns[name] for name in names]]
        in_degrees = b"inDegrees=yes\n" in header
    except (ValueError, KeyError, struct.error):
        series, in_degrees = read_motion(path, angular=angular), False
        times, chosen = series.times, series.values.T[[*map(series.names.index, names)]]
    if not in_degrees:
        chosen[[name in angular for name in names]] *= 180 / np.pi
    return times, chosen
