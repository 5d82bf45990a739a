"""Putting the header together."""

import functools
import hashlib
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

import limbwork
from limbwork._core import Floats, warn
from limbwork.errors import LimbworkError, option
from limbwork.mechanism import _control as control
from limbwork.mechanism import _equations, _limb, _mechanism, _solve
from limbwork.mechanism._check import check_mechanism
from limbwork.mechanism._clamp import limits_of
from limbwork.mechanism._export import _algebra, _geometry
from limbwork.mechanism._export._code import Sum, number, quoted, wrapped
from limbwork.mechanism._mechanism import Mechanism
from limbwork.mechanism._table import TO_JOINTS, TO_MOTORS

_LEAST_VOLUME = 1e-5  # below it, some equations repeat others, or a rod spins
_GUARD = "@guard@"  # no name can hold this, once it is quoted


class Limits(NamedTuple):
    """What the clamp needs.

    Attributes:
        ranges: (n, 2) what each joint spans over all the legal poses.
        box, travels: (n, 2) the ranges of the joints, and of the motors as the drives read. With
            no travels, the other limits are known to stop every pose first.
        radii: The reach. With ``scales`` it is laid out as `_clamp` says; without, it goes round
            the plane of two joints, from the first to the second.
        max_tilt: The cone of two joints, which ``cone_steps`` of Newton's method find.
    """

    ranges: Floats
    box: Floats
    travels: Floats | None
    radii: Floats
    scales: Floats | None = None
    max_tilt: float = math.inf
    cone_steps: int = 0


def c_header(mechanism: Mechanism, name: str) -> str:
    """The text of a C99 header with a mechanism's maps and its clamp.

    It warns of whatever `check_mechanism` finds wrong.

    Args:
        name: What each name in the header starts with: a C identifier.
    """
    if not isinstance(mechanism, Mechanism):
        kind = type(mechanism).__name__
        raise LimbworkError(f"expected a Mechanism, as load_mechanism returns, not {kind}")
    problems, count = [*check_mechanism(mechanism).problems], len(mechanism.joints)
    try:
        own = limits_of(mechanism)[0]
    except LimbworkError as error:
        return write_c(mechanism, name, None, [*problems, f"it has no clamp, since {error}"])
    radii = own["radii"][: 2 * count * (own["cells"] + 1) ** (count - 1)]
    fields = {each: own[each][:count] for each in ("ranges", "box", "travels", "scales")}
    limits = Limits(radii=radii, **fields)
    return write_c(mechanism, name, limits, problems)


def write_c(mechanism: Mechanism, name: str, limits: Limits | None, problems: Iterable[str]) -> str:
    """`c_header`, with these limits and these findings."""
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        raise LimbworkError(
            f"the name {name!r} is not a C identifier; use letters, digits and _, with no digit "
            f"first, as in {option('name', 'left_ankle')}"
        )
    for problem in (problems := [*problems]):
        warn("failed-check", f"the header {name} must not drive a robot: {problem}")
    values = {"N": name, "limits": limits, "problems": problems, **_described(mechanism, name)}
    values["known"] = _known(mechanism, limits)
    text = _templates().get_template("header.h.jinja").render(values)
    # With a guard by name alone, a second header of that name would be skipped in silence.
    digest = hashlib.sha256(text.encode()).hexdigest()[:12].upper()
    return text.replace(_GUARD, f"LIMBWORK_{digest}_H")


def _known(mechanism: Mechanism, limits: Limits | None) -> Floats:
    """(n, 2) around the workspace. A last pose outside it may belong to another assembly."""
    table, joints = mechanism._table[0], [*mechanism._linkage.joints]
    poses = table["samples"][: table["sample_count"], joints]
    poses = np.vstack([poses, limits.ranges.T]) if limits else poses
    spare = _solve.STRIDE * table["units"][joints]
    return np.stack([poses.min(0) - spare, poses.max(0) + spare], -1)


def _described(mechanism: Mechanism, name: str) -> dict[str, Any]:
    linkage, table = mechanism._linkage, mechanism._table[0]
    size, count, rows = len(linkage.variables), len(linkage.joints), int(table["rows"])
    equations, slopes = _geometry.linearise(linkage, table)
    direct = rows <= _algebra.MOST_UNKNOWNS and all(
        plan["count"] == rows and plan["volume"] > _LEAST_VOLUME for plan in table["plans"]
    )
    ways = [_way(mechanism, way, name) for way in (TO_MOTORS, TO_JOINTS)]
    for way, plan in zip(ways, table["plans"], strict=True):
        way["step"] = _algebra.newton_step(slopes, plan) if direct else None
    samples, units = table["samples"][: table["sample_count"], :size], table["units"][:size]
    return {
        "mechanism": mechanism,
        "variables": linkage.variables,
        "n": count,
        "rows": rows,
        "table": table,
        "units": units,
        "ways": ways,
        "equations": equations,
        "rates": _algebra.rates(slopes, table) if direct else None,
        "jacobian": _jacobian(mechanism),
        "determinant": _algebra.determinant(_algebra.named("jacobian", count)),
        "inverse": _algebra.inverse(count),
        "samples": samples,
        "passive": size > len({*linkage.joints, *linkage.motors}),
    }


def _way(mechanism: Mechanism, way: int, name: str) -> dict[str, Any]:
    linkage, table = mechanism._linkage, mechanism._table[0]
    plan = table["plans"][way]
    unknowns = plan["unknowns"][: plan["count"]].tolist()
    closed = unknowns[: plan["closed"]]
    hinges = (v for v in closed if not linkage.variables[v].slides)
    return {
        "to": ("motors", "joints")[way],
        "given": (linkage.joints, linkage.motors)[way],
        "unknowns": unknowns,
        "closed": closed,
        "rest": unknowns[len(closed) :],
        "exact": len(closed) == len(unknowns) == table["rows"],
        "roots": _geometry.roots(linkage, table, plan, name),
        "angles": [v for v in hinges if not linkage.is_geared(v)],
        "volume": plan["volume"],
    }


def _jacobian(mechanism: Mechanism) -> list[Sum]:
    """By rows, from the ``rates`` of the unknowns in levers."""
    linkage, table = mechanism._linkage, mechanism._table[0]
    unknowns, units = table["plans"][TO_MOTORS]["unknowns"].tolist(), table["units"]
    return [
        Sum(float(motor == joint) * sign)
        if motor in linkage.joints
        else Sum(f"rates[{k}][{unknowns.index(motor)}]") * (sign * units[motor] / units[joint])
        for motor, sign in zip(linkage.motors, table["signs"], strict=False)
        for k, joint in enumerate(linkage.joints)
    ]


def _numbers(values: Any) -> str:
    return ", ".join(map(number, np.ravel(values)))


def _linear(name: str, gain: float = 1.0, offset: float = 0.0) -> Sum:
    return Sum(name) * gain + offset


@functools.cache
def _templates() -> Any:
    import jinja2  # nothing else in this part needs it

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("limbwork.mechanism._export", "data"),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters.update(number=number, numbers=_numbers, quoted=quoted, wrapped=wrapped)
    templates.filters["linear"] = _linear
    templates.globals.update(solve=_solve, limb=_limb, control=control, math=math)
    templates.globals.update(guard=_GUARD, version=limbwork.__version__)
    templates.globals.update(ridge=_equations._RIDGE, singular=_mechanism._SINGULAR)
    templates.globals.update(settled=_solve._SETTLED, round_trip=_limb._ROUND_TRIP)
    return templates
