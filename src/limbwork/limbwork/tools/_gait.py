"""``limbwork gait``."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterator
from typing import Annotated, Any

from limbwork.errors import LimbworkError, listed, option
from limbwork.tools import _forces, _muscles, _predicting, _study_loads
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import _core, formats, gait, kinetics, plots, recordings
from limbwork.tools._settings import REQUIRED, Either, Input, declared, setting
from limbwork.tools._step import InStudy, Result, Step, Values

_FROM_FILE = ("auto", "file")
_Source = Annotated[Any, kinds.choice("auto", "plates", "file", "motion")]


class GaitSettings(_muscles.MuscleSettings):
    """The result is a `Gait`."""

    output: kinds.OutputFolder = setting("The folder for the tables and the figure.", REQUIRED)
    events: _Source = setting(
        "Where strikes and offs come from; auto takes the best for each.", "auto"
    )
    event_data: Input = setting(
        "A C3D file, or a table like events.csv; by default the loads' C3D."
    )
    figure: Either = setting("Draw gait.png; by default, but for a study, whose report has it.")
    muscles: Either = setting(
        "Add activations and joint loads, by static optimisation; in a study, if it has analyze."
    )

    unseen: Any = None  # as for `analyse_gait`

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.muscles:
            self._count_muscles_in()
        self._assume_a_lab()

    def _setup(self) -> formats.IdSetup:
        return formats.IdSetup(cutoff=_forces.WALK_CUTOFF)


def run(settings: GaitSettings) -> Result:
    """Gait cycles of a walk or a run: events, curves, and measures of time and distance.

    Angles and loads are filtered at 6 Hz, unless you choose otherwise. Force plates in the loads'
    data go to the feet that stand on them.
    """
    if not (settings.model and settings.motion):
        raise LimbworkError(f"give both {option('model')} and {option('motion')}")
    with _core.accepting("no-loads", "beside-plates"):  # the cycles say which are whole
        forces = _forces.solve(settings, settings.model, settings.motion)
    stated, data = settings.event_data, settings.external.data
    stated = stated or (data if data and recordings.is_c3d(data) else None)
    listed_events = formats.read_events(stated) if stated and settings.events in _FROM_FILE else ()
    found = gait.analyse_gait(
        forces, events=settings.events, event_data=listed_events, unseen=settings.unseen
    )
    found = _with_muscles(settings, forces, found) if settings.muscles else found
    files = {kind: path for kind, path, _ in STEP.named_outputs(settings)}
    recordings.write_tidy(
        files["events"],
        ("time", "side", "event"),
        ((round(x.time, 4), *x[1:3]) for x in found.events),
    )
    headings = "side", "cycle", "start_s", "off_s", "end_s", "strike_from", "whole", *gait.MEASURES
    headings += ("loads",) * settings.predicts
    recordings.write_tidy(files["cycles"], headings, _cycle_rows(found, settings.predicts))
    headings = "side", "cycle", "percent", *(each.name for each in found.curves)
    recordings.write_tidy(files["curves"], headings, _curve_rows(found))
    if "figure" in files:
        plots.plot_gait(files["figure"], found)
    if "muscles_figure" in files:
        plots.plot_muscles(files["muscles_figure"], found)
    return Result(found, _predicting.describe(forces) + _describe(found), lambda: _findings(found))


def _with_muscles(
    settings: GaitSettings, forces: kinetics.JointForces, found: gait.Gait
) -> gait.Gait:
    assert forces.footwork
    if not forces.trajectory.model.muscles:
        raise LimbworkError(f"the model has no muscles; leave {option('muscles')} out")
    _muscles.report_exclusions(settings, forces.trajectory.model)
    known = gait.in_whole_cycles(found, forces.trajectory.times)
    trial = kinetics.loaded_motion(forces, damping=settings.damping, airborne=known)
    effort = _muscles.optimize(settings, trial)
    motion, loads = (trial.model, trial.times, trial.q), trial.reactions(effort).force
    return gait.with_muscles(found, forces.footwork, *motion, effort.activations, loads)


def _numbered(found: gait.Gait) -> Iterator[tuple[gait.Cycle, int]]:
    counts = collections.Counter[str]()
    for cycle in found.cycles:
        counts[cycle.side] += 1
        yield cycle, counts[cycle.side]


def _cycle_rows(found: gait.Gait, with_loads: bool) -> Iterator[tuple[Any, ...]]:
    for each, number in _numbered(found):
        times = (round(time, 4) for time in (each.start, each.off, each.end))
        last = *each.measures.values(), *[each.loads] * with_loads
        yield each.side, number, *times, each.source, each.whole, *last


def _curve_rows(found: gait.Gait) -> Iterator[tuple[Any, ...]]:
    for (cycle, number), curves in zip(_numbered(found), found.values.round(5), strict=True):
        for percent, values in enumerate(curves.tolist()):
            yield cycle.side, number, percent, *values


def _describe(found: gait.Gait) -> list[str]:
    sources = collections.Counter(each.source for each in found.events)
    lines = [", ".join(f"{n} events from {source}" for source, n in sources.most_common())]
    for side in ("left", "right"):
        cycles = [each for each in found.cycles if each.side == side]
        whole = listed(f"{x.start:.2f} to {x.end:.2f} s" for x in cycles if x.whole)
        lines.append(f"{side}: {len(cycles)} cycles; whole, with moments: {whole or 'none'}")
    if found.cycles:
        lines.append(f"{'':20}{'left':>16}{'right':>16}")
        left, right = found.measures("left"), found.measures("right")
        for name, title in gait.MEASURES.items():
            cells = (gait.in_words(*side[name]) for side in (left, right))
            lines.append(f"{title:20}" + "".join(f"{cell:>16}" for cell in cells))
    return [line for line in lines if line]


def _findings(found: gait.Gait) -> Values:
    means = {name: mean for name, (mean, _) in found.measures().items() if not math.isnan(mean)}
    counts = {"cycles": len(found.cycles), "whole_cycles": sum(x.whole for x in found.cycles)}
    return {"figures": counts | means, "gait_curves": [list(each) for each in found.curves]}


def _outputs(settings: GaitSettings) -> list[tuple[Any, ...]]:
    tables = [(kind, settings.output / f"{kind}.csv") for kind in ("events", "cycles", "curves")]
    drawn = settings.figure is not False
    return [
        *tables,
        ("figure", drawn and settings.output / "gait.png"),
        ("muscles_figure", drawn and settings.muscles and settings.output / "muscles.png"),
    ]


def _prepare(keys: Values, study: Values) -> Values | None:
    """The moments are those of the study's inverse dynamics, but for what ``gait`` itself says."""
    asked_for = study["gait"] or keys.keys() - declared(_muscles.MuscleSettings)
    on_feet = study["id_settings"]["loads"] in (_forces.AUTO, _forces.PREDICT)
    if study["gait"] is False or not (asked_for or on_feet):
        return None
    muscles = study.get("muscle_settings", {})
    return {"figure": False} | muscles | _study_loads.as_in_id("gait", keys, study)


def _wire(keys: Values, trial: Values) -> Values:
    if "event_data" not in keys and trial["markers"].suffix.lower() == ".c3d":
        keys["event_data"] = trial["markers"]
    return _study_loads.wire_loads(keys, trial) | {"unseen": trial.get("unseen") or None}


_IN_STUDY = InStudy("gait", _forces.TAKES, _prepare, _wire)
STEP = Step("gait", GaitSettings, run, _outputs, _muscles.named_files, _IN_STUDY)
