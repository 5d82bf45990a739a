"""The gait of a whole study: its tidy tables, and its groups' curves for the report."""

import collections
import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.formats.recordings import parse_plain_block, tidy_cells, tidy_file
from limbwork.gait import MEASURES, PERCENT, Curve, in_words, mean_and_spread
from limbwork.study._charts import Line, Panel
from limbwork.study._participants import column_key
from limbwork.study._plan import Study, labels_of
from limbwork.study._summary import TrialResult
from limbwork.tools import Values

GAIT_TABLES = ("events", "cycles", "curves")

_MOST_GROUPS = 8  # one for each colour
_SIDES = ("left", "right")
_HEADINGS = {"angle": "Angles", "moment": "Moments", "power": "Powers", "force": "Ground reaction"}
_HEADINGS |= {"activation": "Muscle activations", "load": "Joint loads"}
_REMARK = (
    "Mean and standard deviation over people, each by their own mean; for one person, over the "
    "cycles. All but the angles are those of whole cycles."
)


class Comparison(NamedTuple):
    """A section of the report: each group's CSS class, name and cells, and panels of charts."""

    title: str
    remark: str
    measures: list[str]
    groups: list[tuple[str, str, list[str]]]
    panels: list[Panel]


def write_gait_tables(
    paths: Mapping[str, Path], study: Study, results: Sequence[TrialResult]
) -> list[Path]:
    """Join each kind of table over the trials, with their groups and conditions in front."""
    done = [
        (labels_of(x), y)
        for x, y in zip(study._trials, results, strict=True)
        if "cycles" in y.files
    ]
    for kind, path in paths.items() if done else ():
        with tidy_file(path) as stream:
            writer = csv.writer(stream, lineterminator="\n")
            for index, (labels, result) in enumerate(done):
                rows = _rows(result.files[kind])
                own = next(rows)
                front = [f"{x}_label" if x in (*own, "status") else x for x in labels]
                writer.writerows([[*tidy_cells([*front, "status"]), *own]] * (index == 0))
                cells = tidy_cells([*labels.values(), result.status])
                writer.writerows(cells + row for row in rows)
    return list(paths.values()) if done else []


def _rows(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="utf-8", newline="") as stream:
        yield from csv.reader(stream)


def _cycles(facts: Values) -> tuple[list[str], Floats]:
    """A trial's sides, and for each cycle whether it is whole, its measures, and its curves."""
    headings, *cycles = _rows(facts["cycles"])
    columns = [headings.index(name) for name in MEASURES]
    own = [[row[i] or "nan" for i in columns] for row in cycles]
    whole = np.array([row[headings.index("whole")] == "TRUE" for row in cycles])
    text, count = facts["curves"].read_text(encoding="utf-8"), len(facts["gait_curves"])
    lines = [line.split(",", 3)[3] for line in text.split("\n")[1:] if line]  # less their labels
    if (points := parse_plain_block("\n".join(lines), ",", ".")) is None:
        points = np.array([[x or "nan" for x in line.split(",")] for line in lines], float)
    curves = points.reshape(len(cycles), len(PERCENT) * count)
    numbers = np.column_stack([whole, np.array(own, float).reshape(len(cycles), len(MEASURES))])
    return [row[0] for row in cycles], np.hstack([numbers, curves])


class _Sums:
    """One person's cycles in one group, in memory that does not grow with their number."""

    def __init__(self) -> None:
        self.moments: Floats = np.zeros((3, 1))

    def add(self, rows: Floats) -> None:
        known = np.nan_to_num(rows)
        self.moments = self.moments + np.sum([np.isfinite(rows), known, known**2], axis=1)

    def mean_and_spread(self) -> tuple[Floats, Floats]:
        count, total, squares = self.moments
        with np.errstate(all="ignore"):
            variance = (squares - total**2 / count) / np.maximum(count - 1, 1)
            return total / count, np.where(count > 1, np.sqrt(np.maximum(variance, 0)), np.nan)


def _factors(study: Study) -> list[tuple[str, ...]]:
    """What to compare by: ``group_by``, or else each label that has a few values, by itself."""
    if study._group_by:
        return [study._group_by]
    labels, factors = [labels_of(trial) for trial in study._trials], []
    person = study._trials[0].participant
    columns, keys = dict(person.columns), {column_key(name) for name, _ in person.names}
    for name in labels[0].keys() - {"participant", "trial", *keys}:
        values = {each[name] for each in labels}
        measured = name in columns and name != "group" and all(map(_is_number, values))
        unique = name in columns and name != "group" and len(values) == len(study._participants)
        if 1 < len(values) <= _MOST_GROUPS and not measured and not unique:
            factors.append((name,))
    return sorted(factors)


def _is_number(text: str) -> bool:
    return not text or text.lstrip("+-").replace(".", "", 1).isdigit()


def comparisons(
    study: Study, results: Sequence[TrialResult], facts: Sequence[Values]
) -> list[Comparison]:
    """Left against right, and then the groups."""
    factors, curves = [("side",), *_factors(study)], []
    sums = {by: collections.defaultdict[str, dict[str, _Sums]](dict) for by in factors}
    for trial, result, own in zip(study._trials, results, facts, strict=True):
        if not result.figures.get("cycles"):
            continue
        curves, (sides, rows) = own["gait_curves"], _cycles(own)
        for side, by in ((side, by) for side in dict.fromkeys(sides) for by in factors):
            labels = labels_of(trial) | ({"side": side} if by is factors[0] else {})
            people = sums[by][", ".join(labels[name] or "none" for name in by)]
            people.setdefault(trial.participant.name, _Sums()).add(rows[np.array(sides) == side])
    return [_compared(by, sums[by], curves, by is factors[0]) for by in factors if curves]


def _compared(
    by: tuple[str, ...], groups: dict[str, dict[str, _Sums]], curves: list[list[str]], sides: bool
) -> Comparison:
    table, bands = [], {}
    for index, (name, people) in enumerate(sorted(groups.items())[:_MOST_GROUPS]):
        each = [sums.mean_and_spread() for sums in people.values()]
        mean, spread = mean_and_spread(np.array(each)[:, 0]) if each[1:] else each[0]
        cycles, whole = np.sum([sums.moments[:2, 0] for sums in people.values()], axis=0)
        measures = np.transpose([mean, spread])[1 : 1 + len(MEASURES)]
        cells = [in_words(*each) for each in measures]
        kind = name if sides else f"g{index}"
        table.append((kind, name, [f"{x:.0f}" for x in (len(people), cycles, whole)] + cells))
        bands[name, kind] = mean, spread
    title = "Gait: left and right" if sides else f"Gait by {' and '.join(by)}"
    more = f" Only the first {_MOST_GROUPS} of {len(groups)} groups are shown." * (
        len(groups) > _MOST_GROUPS
    )
    panels = [_panel(heading, "", curves, bands, [kind]) for kind, heading in _HEADINGS.items()]
    return Comparison(title, _REMARK + more, [*MEASURES.values()], table, panels)


def _panel(
    heading: str,
    remark: str,
    curves: list[list[str]],
    bands: Mapping[tuple[str, str], tuple[Floats, Floats]],
    quantities: Sequence[str],
) -> Panel:
    """The known curves of some quantities, with a line for each name and CSS class in ``bands``."""
    shape = len(bands), 2, len(PERCENT), len(curves)
    tables = np.array([*bands.values()])[..., 1 + len(MEASURES) :].reshape(shape).swapaxes(2, 3)
    known = np.isfinite(tables[:, 0]).any(axis=(0, 2))
    named = [Curve(*each) for each in curves]
    shown = [n for x in quantities for n in np.flatnonzero(known) if named[n].quantity == x]
    lines = [
        Line(name, kind, mean[shown], spread[shown])
        for (name, kind), (mean, spread) in zip(bands, tables, strict=True)
    ]
    titles, units = [named[n].title for n in shown], [named[n].unit for n in shown]
    return Panel(heading, remark, titles, units, PERCENT, "%", lines)


def trial_cycles(facts: Values) -> list[Panel]:
    """One trial's angles and moments over its left and its right cycles, if it has any."""
    if not facts.get("gait_curves") or not (cycles := _cycles(facts))[0]:
        return []
    bands = {(x, x): mean_and_spread(cycles[1][np.array(cycles[0]) == x]) for x in _SIDES}
    remark = "left in red, right in blue: mean and standard deviation"
    return [_panel("Gait cycles", remark, facts["gait_curves"], bands, ["angle", "moment"])]
