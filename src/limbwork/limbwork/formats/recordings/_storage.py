"""OpenSim's MOT and STO files: settings, ``endheader``, then named columns."""

import re
from dataclasses import replace
from pathlib import Path

from limbwork.errors import option
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._axes import marker_columns, with_length_unit
from limbwork.formats.recordings._columns import read_columns, time_unit
from limbwork.formats.recordings._headers import find_header
from limbwork.formats.recordings._numbers import is_number
from limbwork.formats.recordings._recording import OPENSIM_TABLE, Recording
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._units import is_length, known_unit, split_unit

_END = re.compile(r'[\s"]*end_? ?header\W*$', re.IGNORECASE)
_KEYS = "version|nrows|ncolumns|datarows|datacolumns|in_? ?degrees|datatype|units"
_SETTING = re.compile(rf'({_KEYS})[\s"=:,;]+([\w.]*)$', re.IGNORECASE)
_PROSE = re.compile(r"angles are in (degrees|radians)", re.IGNORECASE)
_NO_ANGLES = re.compile(r"Actuator(Forces|Powers|Speeds)|Model(Forces|Probes)")  # yet that prose
_ANSWERS = {"yes": True, "y": True, "true": True, "1": True}
_ANSWERS |= {"no": False, "n": False, "false": False, "0": False}
_POINT_KINEMATICS = re.compile(
    r"(position|velocity|acceleration).{0,60}\bpoint\b|^point(pos|vel|acc)", re.I | re.M
)
_PER_TIME = {
    "velocities": "/s",
    "accelerations": "/s^2",
    "pointvelocity": "/s",
    "pointacceleration": "/s^2",
}


def is_storage(table: Table) -> bool:
    """Whether a header ends as OpenSim's do, whatever the file is called."""
    return any(map(_END.match, table.head))


def read_storage(table: Table) -> Recording:
    """Read the columns as they are written, and what the header says about their units."""
    end = next(index for index, line in enumerate(table.head) if _END.match(line))
    settings = {}
    for index, line in enumerate(table.head[:end]):
        if found := _SETTING.match(line.strip(' \t",;')[:100]):
            settings[re.sub("[_ ]", "", found[1].lower())] = (found[2].lower(), index)
    kind, index = settings.get("datatype", ("double", 0))
    if kind != "double":
        raise table.error(f"cells of type '{kind}' are not supported; flatten the table", index)
    at = next((i for i in range(end + 1, len(table.head)) if table.cells(i)), None)
    if at is not None and time_unit(split_unit(table.cells(at)[0])[0]) is None:
        at = find_header(table, at) or at
    if at is None or is_number(table.cells(at)[0]):
        raise table.error("no column names follow 'endheader'; add them, with 'time' first", at)
    cells = [cell for cell in table.cells(at) if cell]
    if len(cells) < table.width == len(spaced := " ".join(cells).split()):
        cells = spaced  # tabs and spaces mixed
    names, units = zip(*map(split_unit, cells), strict=True)
    recording = read_columns(table, OPENSIM_TABLE, at + 1, names, units)
    said = {key: text for key, (text, _) in settings.items()}
    table.check_count("nColumns", said.get("ncolumns") or said.get("datacolumns", ""), len(names))
    table.check_row_count("nRows", said.get("nrows") or said.get("datarows", ""), recording)
    recording = replace(recording, in_degrees=_in_degrees(table, end, settings))
    if recording.in_degrees is not None and not recording.units_from:
        source = f"line {settings['indegrees'][1] + 1}" if "indegrees" in settings else "the header"
        recording = replace(recording, units_from=source)
    if is_length(unit := known_unit(said.get("units", ""))):
        recording = with_length_unit(recording, unit, f"line {settings['units'][1] + 1}")
        if 0 < 3 * len(marker_columns(recording)) == recording.units.count(unit) == len(names) - 1:
            return replace(recording, kinds=("markers",))
    return _with_body_units(recording, table.head[:end])


def _with_body_units(recording: Recording, header: list[str]) -> Recording:
    """BodyKinematics and PointKinematics write lengths as ``_X``, and angles as ``_Ox``."""
    names = recording.names or ()
    bodies = {name[:-3] for name in names if name.endswith("_Ox")} | {"center_of_mass"}
    of_points = len(names) == 3 and _POINT_KINEMATICS.search("\n".join(header))
    if not of_points and len(bodies) == 1 and "center_of_mass_X" not in names:
        return recording
    per_time = _PER_TIME.get("".join(header[:1]).strip(' \t",;').lower(), "")
    angle = ("deg" if recording.in_degrees else "rad") + per_time
    units = list(recording.units)
    for column, (body, _, axis) in enumerate(name.rpartition("_") for name in names):
        if (of_points or body in bodies) and axis in ("X", "Y", "Z", "Ox", "Oy", "Oz"):
            units[column] = units[column] or (angle if axis[0] == "O" else f"m{per_time}")
    return replace(recording, units=tuple(units))


def _in_degrees(table: Table, end: int, settings: dict[str, tuple[str, int]]) -> bool | None:
    prose = _PROSE.search("\n".join(table.head[:end]))
    described = prose[1].lower() == "degrees" if prose else None
    old_motion = "version" not in settings and Path(table.path).suffix.lower() != ".sto"
    if "indegrees" not in settings:
        if (unit := known_unit(settings.get("units", ("", 0))[0])) in ("deg", "rad"):
            return unit == "deg"
        return described if prose else old_motion or None
    answer, index = settings["indegrees"]
    if answer not in _ANSWERS:
        raise table.error(f"inDegrees is '{answer}'; write yes or no", index)
    flagged = _ANSWERS[answer]
    if prose and described != flagged and not _NO_ANGLES.match(table.head[0]):
        remedy = f"give {option('in_degrees')}" if described else "write inDegrees=no"
        doubt = f"though the header also says '{prose[0]}'; if that is true, {remedy}"
    elif old_motion and not flagged:
        doubt = "but OpenSim would assume degrees; add the line version=1"
    else:
        return flagged
    problem = f"inDegrees={answer} is followed, {doubt}"
    warn_in(table.path, "angle-unit", problem, index + 1, in_degrees=flagged)
    return flagged
