"""The unit and the rate that a table's title or comments state, such as ``Units: mm``."""

import re
from collections.abc import Iterable
from dataclasses import replace

from limbwork.errors import option
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._axes import marker_columns, with_length_unit
from limbwork.formats.recordings._numbers import header_number
from limbwork.formats.recordings._recording import Recording
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._units import in_si, is_length, known_unit

_LONGEST_LINE = 300
_KEY = r"(?:^|[,;\t|(])[\s\"#%/]{0,9}"
_IS = r"[\s\":=,;|]{1,9}"
_NUMBER = r"(\d{1,9}(?:[.,]\d{1,9})?)"
_RATES = (
    re.compile(
        rf"{_KEY}(?:(?:sampl(?:e|ing)|frame|data|capture|camera|acquisition)?[ _]?"
        rf"(?:rate|freq(?:uency)?)|fps|fs|frames per second)(?:[ _]?[(\[]?(?:hz|fps)[)\]]?)?{_IS}"
        rf"{_NUMBER} ?(khz|hz|fps|(?=[\s\"]*(?:$|[,;\t|)])))"
    ),
    re.compile(rf"(?:sampled|recorded|captured) at {_NUMBER} ?(khz|hz|fps)"),
)
_FRAMES = re.compile(rf"{_KEY}(number of frames){_IS}(\d+)")
_QUANTITY = re.compile(
    r"(?<![a-z])(unit|length|position|coordinate|translation|marker|angle|rotation|value|data|all)"
)
# A unit that a number follows belongs to that number, as in "leg length (cm): 90".
_UNIT = re.compile(r"(?<![\w/*·.-])(?<!\d )(?<!not in )([a-zµ]+|°)(?![\w/*·^-]|\.\w|\W{0,4}\d)")
_LEAD = re.compile(r"(\bin|\bare|units?|[:=(\[,;\t|])[\s\"]*$")
_IN_DEGREES = re.compile(rf"in_?degrees{_IS}(yes|true|no|false)")
_DEGREES = re.compile(r"(?<!\d)(?<!\d )\bdeg(rees)?\b(?! of|\W{0,4}\d)")


def with_stated(table: Table, indices: Iterable[int], recording: Recording) -> Recording:
    """Add what these lines of the head state. A column's own unit counts first."""
    lines = {i + 1: table.head[i][:_LONGEST_LINE].lower() for i in indices}
    units: dict[str, int] = {}
    rates: dict[float, int] = {}
    for number, line in lines.items():
        units = dict.fromkeys(_units(line), number) | units
        for value, unit in (each for pattern in _RATES for each in pattern.findall(line)):
            rates.setdefault((header_number(value) or 0) * (1000 if unit == "khz" else 1), number)
        if found := _FRAMES.search(line):
            table.check_row_count(f"'{found[1]}'", found[2], recording)
    if len(rates) == 1 and (rate := next(iter(rates))):
        source = recording.rate_from or f"line {rates[rate]}"
        recording = replace(recording, rate=rate, rate_from=source)
    if len(lengths := list(filter(is_length, units))) == 1:
        unit, loads = lengths[0], any(in_si(each)[0].startswith("N") for each in units)
        recording = with_length_unit(recording, unit, f"line {units[unit]}", loads)
        own = any(each.units for each in marker_columns(recording))
        if unit != "m" and not own and not any(recording.units):
            problem = (
                f"this states {unit}, but no column is known for a length, so none is converted"
            )
            remedy = f"head those that are as in 'name ({unit})'"
            warn_in(table.path, "unit-unused", f"{problem}; {remedy}", units[unit], unit=unit)
    if len(angles := [unit for unit in units if unit in ("deg", "rad")]) == 1:
        source = recording.units_from or f"line {units[angles[0]]}"
        return replace(recording, in_degrees=angles == ["deg"], units_from=source)
    mention = next((number for number, line in lines.items() if _DEGREES.search(line)), None)
    if mention and not any(recording.units):
        problem = "this speaks of degrees, but doesn't settle the angles' unit, so radians are the"
        remedy = f"default; give {option('in_degrees')} if they are degrees"
        warn_in(table.path, "angle-unit", f"{problem} {remedy}", mention)
    return recording


def _units(line: str) -> list[str]:
    if found := _IN_DEGREES.search(line):
        return ["deg" if found[1] in ("yes", "true") else "rad"]
    if alone := known_unit(line.strip(' \t"#%/,;.').removeprefix("in ")):
        return [alone]
    if not (quantity := _QUANTITY.search(line)):
        return []
    return [
        known_unit(word[1])
        for word in _UNIT.finditer(line, quantity.end())
        if word[1] != "in" and _LEAD.search(line[max(0, word.start() - 12) : word.start()])
    ]
