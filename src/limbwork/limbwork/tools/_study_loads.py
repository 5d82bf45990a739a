"""How a study's filter and loads reach each step that needs joint forces, trial by trial."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from limbwork.errors import FileError, LimbworkError, option, unknown_name
from limbwork.tools._forces import AUTO, PREDICT, ForceSettings
from limbwork.tools._parts import formats
from limbwork.tools._predicting import PredictingSettings
from limbwork.tools._settings import declared
from limbwork.tools._step import Values

_FILTER_KEYS = {"method", "cutoff", "window", "order", "filter"}


def prepare_loads(settings: ForceSettings, study: Values) -> Values:
    """The settings for the filter and the loads that hold for every trial of a study."""
    pattern, loads = study["ground_reactions"], formats.ExternalLoads()
    named = not settings.no_loads and bool(settings.loads or settings.load or settings.merged.loads)
    keys: Values = {"filter": settings.chosen_filter, "load": ()}
    if settings.predicts and study["smoothing_filter"] and settings.cutoff is None:
        smooth = not (settings.method or (settings.merged.cutoff or 0) > 0)
        keys |= {"filter": None, "cutoff": -1.0} if smooth else {}
    if isinstance(path := settings.loads, Path) and not (path.suffix or path.is_file()):
        words = unknown_name("kind of loads", path.name, (AUTO, PREDICT))
        raise LimbworkError(f"{words}, or the name of an ExternalLoads file")
    unmeasured = settings.loads == PREDICT or (settings.predicts and not (named or pattern))
    if unmeasured and not (settings.load or settings.no_loads):
        return keys | {"loads": PREDICT}
    if settings.loads == AUTO and not (settings.load or settings.no_loads):
        return keys | {"loads": AUTO, "loads_like": study["smoothing_filter"] or keys["filter"]}
    if named and not pattern:
        remedy = f"find each trial's with {option('load_data')}"
        raise LimbworkError(f"the setups have external loads; {remedy}")
    if pattern and not settings.no_loads and not pattern.lower().endswith(".xml"):
        if not named:
            raise LimbworkError(
                f"nothing says which bodies the {option('load_data')} act on; give "
                f"{option('loads', AUTO)}, name an ExternalLoads file under `setups.loads`, or "
                "match each trial's own .xml"
            )
        loads = replace(settings.external, data=None)
    return keys | {"loads": loads}


def as_in_id(section: str, keys: Values, study: Values, kind: type = PredictingSettings) -> Values:
    """A later step's settings: those of the study's ``id``, but for what its section says.

    It shares those of the ``kind`` of settings.
    """
    theirs = study["id_settings"]
    own = {key for key, value in dict(study[section] or {}).items() if value is not None}
    if own & {"loads", "load"}:
        problem = f"{section} takes the study's loads; move that key to the top of the file"
        raise LimbworkError(problem)
    shared = {*declared(kind), "filter", "loads_like"}
    shared -= _FILTER_KEYS if own & _FILTER_KEYS else set()
    inherited = {"cutoff": -1.0, "exclude": theirs["setup"].exclude}
    inherited |= {} if "loads_like" in theirs else {"force_cutoff": -1.0}
    inherited |= {key: value for key, value in theirs.items() if key in shared}
    return inherited | {k: v for k, v in keys.items() if k in own or k not in shared}


def wire_loads(keys: Values, trial: Values) -> Values:
    """The settings with one trial's own loads."""
    reactions: Path | None = keys.pop("load_data")
    if keys["loads"] == PREDICT or (reactions is None and keys.get("fill_steps")):
        return keys | {"loads": PREDICT, "loads_up_axis": None}
    if reactions is None or keys.get("no_loads"):
        keys.pop("loads_output", None)
        return keys | {"loads": (), "loads_up_axis": None}
    if reactions.suffix.lower() != ".xml":
        loads = formats.ExternalLoads(data=reactions)
        loads = loads if keys["loads"] == AUTO else replace(keys["loads"], data=reactions)
    elif (loads := formats.read_external_loads(reactions)).data is None:
        raise FileError(reactions, "no file of forces is named; fill in <datafile>")
    if keys["loads"] == AUTO:  # which finds the axes of another file's plates by itself
        own = {"loads_up_axis": trial.get("up_axis")} if loads.data == trial["markers"] else {}
        return own | keys | {"load_data": loads.data}
    return {"loads_up_axis": trial.get("up_axis")} | keys | {"loads": loads}
