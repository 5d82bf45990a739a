"""Units as files spell them, and what they are in SI."""

import math
import re

from limbwork.errors import LimbworkError, unknown_name

_DEGREES = 180 / math.pi

# Unit: its SI unit, how many of it make one of those, and its other spellings.
_UNITS: dict[str, tuple[str, float, str]] = {
    "m": ("m", 1, "meter meters metre metres"),
    "dm": ("m", 10, ""),
    "cm": ("m", 100, "centimeter centimeters centimetre centimetres"),
    "mm": ("m", 1e3, "millimeter millimeters millimetre millimetres"),
    "um": ("m", 1e6, "µm μm micron microns"),
    "in": ("m", 1 / 0.0254, "inch inches"),
    "ft": ("m", 1 / 0.3048, "feet"),
    "m/s": ("m/s", 1, ""),
    "mm/s": ("m/s", 1e3, ""),
    "m/s^2": ("m/s^2", 1, "m/s2 m/s²"),
    "mm/s^2": ("m/s^2", 1e3, "mm/s2 mm/s²"),
    "rad": ("rad", 1, "rads radian radians"),
    "deg": ("rad", _DEGREES, "degs deg. degree degrees ° º"),
    "rad/s": ("rad/s", 1, ""),
    "deg/s": ("rad/s", _DEGREES, "°/s deg/sec degrees/s degrees/second"),
    "rad/s^2": ("rad/s^2", 1, "rad/s2 rad/s²"),
    "deg/s^2": ("rad/s^2", _DEGREES, "deg/s2 deg/s² °/s²"),
    "N": ("N", 1, "newton newtons"),
    "kN": ("N", 1e-3, ""),
    "N*m": ("N*m", 1, "nm n.m n·m n-m m.n"),
    "N*mm": ("N*m", 1e3, "nmm n.mm n·mm n-mm mm.n"),
    "N*m/kg": ("N*m/kg", 1, "nm/kg n.m/kg n·m/kg"),
    "N*mm/kg": ("N*m/kg", 1e3, "nmm/kg n.mm/kg n·mm/kg"),
    "s": ("s", 1, "sec secs second seconds"),
    "ms": ("s", 1e3, "msec millisecond milliseconds"),
    "us": ("s", 1e6, "µs μs microseconds"),
    "ns": ("s", 1e9, "nanoseconds"),
    "min": ("s", 1 / 60, "minutes"),
}
_SPELLINGS = {
    spelling: unit
    for unit, (_, _, others) in _UNITS.items()
    for spelling in (unit.lower(), *others.split())
}
_BRACKETED = re.compile(r"[(\[\uff08]([^()\[\]]{1,20})[)\]\uff09]$")
# Not "_m", "_in" or "_s", which end many a name; "_rad" may too, but changes no value.
_SUFFIX = re.compile(
    r"[ _/.-](deg(?:s|rees?)?(?:(?:_per_|[_/])s(?:\^?2)?)?|mm|cm|nmm|kn)$|[ _]?(°)$", re.IGNORECASE
)


def known_unit(text: str) -> str:
    """Our spelling of a unit, or "" if ``text`` is none that we know."""
    return _SPELLINGS.get("".join(text.split()).strip("()[]").lower(), "")


def is_length(unit: str) -> bool:
    """Whether a unit, in our spelling, is one of length."""
    return in_si(unit)[0] == "m"


def length_unit(text: str) -> str:
    """Our spelling of a unit that must be a length."""
    unit = known_unit(str(text))
    if in_si(unit)[0] != "m":
        lengths = [each for each in _UNITS if in_si(each)[0] == "m"]
        raise LimbworkError(unknown_name("length unit", text, lengths))
    return unit


def in_si(unit: str) -> tuple[str, float]:
    """The SI unit, and the number to divide values by. An unknown unit stays as it is."""
    return _UNITS[unit][:2] if unit in _UNITS else (unit, 1)


def split_unit(heading: str) -> tuple[str, str]:
    """Take ``knee (deg)`` or ``knee [deg]`` apart. Other brackets are part of the name."""
    found = _BRACKETED.search(heading)
    if found and found.start() and (unit := known_unit(found[1])):
        return heading[: found.start()].rstrip(" _"), unit
    return heading, ""


def split_suffix(name: str) -> tuple[str, str]:
    """Take ``knee_deg``, ``knee_deg_s`` or ``reach_mm`` apart."""
    found = _SUFFIX.search(name)
    if found and found.start():
        spelling = re.sub("_per_|_", "/", (found[1] or found[2]).lower())
        if unit := known_unit(spelling):
            return name[: found.start()], unit
    return name, ""
