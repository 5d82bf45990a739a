"""Visual3D's ASCII export: rows of file, signal, type, folder and component above each column."""

import collections
import re
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np

from limbwork.errors import listed, option
from limbwork.formats.recordings._columns import read_channels
from limbwork.formats.recordings._recording import REACTIONS, Kind, Recording, Wanted
from limbwork.formats.recordings._table import Table

_COMPONENTS = re.compile(r'[\s"]*item[\s",;|]+[xyz\d]\b', re.IGNORECASE)
_POINTS = ("TARGET", "LANDMARK")
_MODELLED = "LINK_MODEL_BASED"
_PLATES = {"FORCE": "N", "COFP": "m", "FREEMOMENT": "N*m"}
_CLOCKS = dict.fromkeys((*_PLATES, "ANALOG"), "ANALOGTIME") | {"DERIVED": "DERIVEDTIME"}
_NOT_SAMPLED = ("FRAME_NUMBERS", "METRIC", "EVENT_LABEL")
_RATES_OF_TURN = {"acc": "deg/s^2", "vel": "deg/s"}


class _Signal(NamedTuple):
    file: str
    name: str
    type: str
    folder: str


def is_visual3d(table: Table) -> bool:
    """Whether the row of components, which starts with ``ITEM``, has four rows above it."""
    return (table.find(_COMPONENTS) or 0) >= 4


def read_visual3d(table: Table, wanted: Wanted) -> Recording:
    """Read one trial's signals of one rate. Units are SI, but for a model's angles."""
    at = table.find(_COMPONENTS) or 0
    components = table.cells(at)
    above = [index for index in range(at) if table.cells(index)][-4:]
    signals = _signals(table, above, at)
    sampled = {each: x for each, x in signals.items() if each.type not in _NOT_SAMPLED}
    points = {each: x for each, x in sampled.items() if each.type in _POINTS}
    others = {each: x for each, x in sampled.items() if each not in points}
    plates = {each: x for each, x in others.items() if each.type in _PLATES}
    of_markers = bool(points) and (wanted.kind != "motion" or not others)
    fitting = points if of_markers else (wanted.section == REACTIONS and plates) or others
    if not fitting:
        raise table.error("this holds no signal that changes with time; export one", at)
    chosen = _one_section(table, wanted, list(fitting), above[0])
    uses, channels = collections.Counter(each.name for each in chosen), {}
    for signal in chosen:
        name, columns = signal.name, signals[signal]
        name += f"_{signal.type}" * (uses[name] > 1 or signal.type in _PLATES)
        vector = len(columns) == 3 or (len(columns) == 4 and signal.type in _POINTS)
        numbered = vector and components[columns[0]].isdecimal()
        axes = "XYZR" if numbered else [components[column] for column in columns]
        for column, axis in zip(columns, axes, strict=False):
            channels[column] = f"{name}_{axis}" if len(columns) > 1 else name, _unit(signal)
    clock = _Signal(chosen[0].file, _clock(chosen[0]), "FRAME_NUMBERS", "")
    clocks = {each._replace(name=each.name.upper(), folder=""): x[0] for each, x in signals.items()}
    time, width = clocks.get(clock), len(components)
    if time is None and clock.name == "DERIVEDTIME":
        time = clocks.get(clock._replace(name="TIME"))
    rows = read_channels(table, "Visual3D ASCII", at + 1, width, channels, frame=0, time=time)
    if len(chosen) < len(sampled):  # beside longer columns, these end in blanks
        telling = rows.values if rows.times is None else rows.times[:, None]
        filled = np.flatnonzero(~np.isnan(telling).all(axis=1))
        rows = rows.only(slice(filled.max(initial=-1) + 1))
    kinds: tuple[Kind, ...] = ("markers",) if of_markers else ()
    kinds += ("motion",) if others else ()
    # Whatever the caller's model knows for an angle is in degrees, under any name.
    modelled = wanted.angles and all(each.type == _MODELLED for each in chosen)
    source = "the format" * (modelled or any(rows.units))
    return replace(rows, kinds=kinds, units_from=source, in_degrees=modelled or None)


def _signals(table: Table, above: list[int], at: int) -> dict[_Signal, list[int]]:
    """The columns of each signal."""
    count = len(table.cells(at)) - 1
    rows = [table.cells(index) for index in above]
    rows = [[" ".join(row).strip()] if count == 1 else row[not row[0] :] for row in rows]
    if len(rows) < 4 or any(len(row) != count for row in rows):
        problem = "each column needs its file, signal, type and folder in the four rows above"
        raise table.error(f"{problem}; export it again", at)
    signals = collections.defaultdict(list)
    for column, (file, name, type, folder) in enumerate(zip(*rows, strict=True), 1):
        signals[_Signal(file, name, type.upper(), folder)].append(column)
    return signals


def _one_section(table: Table, wanted: Wanted, signals: list[_Signal], at: int) -> list[_Signal]:
    """Trials, versions of a signal and rates stand side by side, and only one can be read."""
    trials = {each.file: PureWindowsPath(each.file).stem for each in signals}
    trials = trials if len(set(trials.values())) == len(trials) else {x: x for x in trials}
    versions = len({each[:3] for each in signals}) < len(signals)
    rates = len(set(map(_clock, signals))) > 1
    sections = collections.defaultdict(list)
    for each in signals:
        parts = [trials[each.file]] * (len(trials) > 1) + [each.folder] * versions
        sections["/".join(parts + [_clock(each)] * rates)].append(each)
    if len(sections) == 1:
        return signals
    if name := wanted.named(table.path, sections):
        return sections[name]
    problem = f"this holds several trials, folders or rates side by side ({listed(sections, 12)})"
    remedy = "export only one" if wanted.section else f"choose one with {option('section')}"
    raise table.error(f"{problem}; {remedy}", at)


def _clock(signal: _Signal) -> str:
    return _CLOCKS.get(signal.type, "TIME")


def _unit(signal: _Signal) -> str:
    """What a model-based signal is, only its name tells."""
    name = signal.name.lower()
    if signal.type == _MODELLED and re.search(r"angle|ang(ular)?[ _]?(vel|acc|$)", name):
        return next((unit for word, unit in _RATES_OF_TURN.items() if word in name), "deg")
    return "m" if signal.type in _POINTS else _PLATES.get(signal.type, "")
