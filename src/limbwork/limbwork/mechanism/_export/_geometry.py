"""The loops' equations and their closed forms, as C.

``p`` points to the pose: each variable ``x``, with its cosine ``c`` and sine ``s`` at a hinge.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from limbwork.mechanism._export._code import Block, Sum, cross, quoted, vector
from limbwork.mechanism._linkage import End, Linkage, Loop, Step

_DUST = 1e-15  # what turning a frame leaves of a zero


def _constant(values: Iterable[float]) -> Any:
    return vector(0.0 if abs(each) < _DUST else each for each in values)


class _Mover:
    """Carries points and directions through steps."""

    def __init__(self, block: Block, linkage: Linkage, known: Iterable[int]) -> None:
        self.block, self.values = block, dict[int, dict[str, Sum]]()
        for i in known:
            parts = "x" if linkage.variables[i].slides else "xcs"
            self.values[i] = {x: block.let(f"{x}{i}", f"p->{x}[{i}]") for x in parts}

    def _travel(self, step: Step) -> Sum:
        return self.values[step.variable]["x"] * step.gain + step.offset

    def _turn(self, step: Step) -> tuple[Sum, Sum]:
        let, own = self.block.let, self.values[step.variable]
        if abs(step.gain) != 1 or "c" not in own:
            angle = self._travel(step)
            return let("geared_c", f"cos({angle})"), let("geared_s", f"sin({angle})")
        cos, sin = _constant([math.cos(step.offset), math.sin(step.offset)])
        c, s = own["c"], own["s"] * step.gain
        return let("offset_c", c * cos - s * sin), let("offset_s", s * cos + c * sin)

    def circle(self, step: Step, arm: Any) -> tuple[Any, Any, Any]:
        """An arm's parts along the axis and across it, and the latter a quarter turn on."""
        axis, arm = _constant(step.axis), self.block.vector("arm", arm)
        along = axis * self.block.let("along", axis @ arm)
        across = self.block.vector("across", arm - along)
        return along, across, self.block.vector("ahead", cross(axis, arm))

    def turned(self, step: Step, way: Any, sense: int = 1) -> Any:
        (along, across, ahead), (c, s) = self.circle(step, way), self._turn(step)
        return along + across * c + ahead * (s * sense)

    def moved(self, name: str, step: Step, point: Any, sense: int = 1) -> Any:
        if step.slides:
            point = point + _constant(step.axis) * (self._travel(step) * sense)
        else:
            pivot = _constant(step.point)
            point = pivot + self.turned(step, point - pivot, sense)
        # What is constant stays outside the name, where the next pivot may cancel it.
        fixed = vector(each.terms.get((), 0.0) for each in point)
        return fixed + self.block.vector(name, point - fixed)

    def path(self, name: str, end: End) -> list[Any]:
        """Where an end is in the frame before each of its steps, and then as drawn."""
        points = [_constant(end.point)]
        for step in reversed(end.steps):
            points.append(self.moved(name, step, points[-1]))
        return points[::-1]

    def add_slopes(self, end: End, path: Sequence[Any], way: Any, row: list[Sum]) -> None:
        """Add how fast each variable moves an end along ``way``."""
        for step, point in zip(end.steps, path, strict=False):
            motion = _constant(step.axis)
            if not step.slides:
                motion = self.block.vector("motion", cross(motion, point - _constant(step.point)))
            row[step.variable] += (way @ motion) * step.gain
            if not step.slides:
                way = self.block.vector("way", self.turned(step, way, -1))


def _ends(loop: Loop) -> dict[str, End]:
    return {"from": loop.first, "to": loop.second, "rod": loop.rod or End((0.0, 0.0, 0.0))}


def linearise(linkage: Linkage, table: Any) -> tuple[Block, list[list[Sum]]]:
    """Code that fills ``loops`` as `_equations.linearise` does, and the slopes' names by rows."""
    block, size, lever = Block("p", "loops"), len(linkage.variables), table["lever"]
    mover, slopes = _Mover(block, linkage, range(size)), list[list[Sum]]()
    for i, (loop, length) in enumerate(zip(linkage.loops, table["loops"]["length"], strict=False)):
        kind = "a rod keeps its ends apart" if loop.rod else "its ends meet"
        block.say(f"/* {quoted(loop.name)}: {kind}. */")
        paths = {name: mover.path(f"{name}{i}", end) for name, end in _ends(loop).items()}
        apart, rod = block.vector(f"apart{i}", paths["from"][0] - paths["to"][0]), paths["rod"][0]
        equations = [(vector(k == j for j in range(3)), apart[k]) for k in range(3)]
        scale = 1 / lever
        if loop.rod:
            equations, scale = [(apart, (apart @ apart - rod @ rod) * 0.5)], scale / length
        for way, gap in equations:
            row, at = [Sum()] * size, len(slopes)
            for (name, end), own in zip(_ends(loop).items(), (way, -way, -rod), strict=True):
                mover.add_slopes(end, paths[name], own, row)
            block.say(f"loops->gap[{at}] = {block.let(f'gap{at}', gap) * scale};")
            for j, unit in enumerate(table["units"][:size]):
                slope = block.let(f"slope{j}_{at}", row[j]) * (scale * unit)
                block.say(f"loops->slope[{j}][{at}] = {slope};")
            slopes.append(
                [Sum(f"loops->slope[{j}][{at}]" if x.terms else 0) for j, x in enumerate(row)]
            )
    return block, slopes


def roots(linkage: Linkage, table: Any, plan: Any, prefix: str) -> Block:
    """Code that solves a plan's closed forms, and returns the least sine of `_equations.root`."""
    block = Block("p")
    mover = _Mover(block, linkage, plan["given"][: table["dofs"]].tolist())
    least = "1.0"
    for k in range(plan["closed"]):
        i, v, branch = int(plan["loops"][k]), int(plan["unknowns"][k]), plan["branches"][k]
        loop, name = linkage.loops[i], linkage.variables[v].name
        block.say(f"/* {quoted(loop.name)} gives {quoted(name)}. */")
        step, point, target, square, sign = _isolated(mover, loop, i, v)
        if step.slides:
            sine = _slide_root(mover, step, point - target, square, branch * sign)
            sine *= 1 / table["loops"][i]["length"]
        else:
            sine = _hinge_root(mover, step, point, target, square, branch * sign)
            if linkage.is_geared(v):
                block.say(f"{prefix}_find_angle(p, {v});")
                mover.values[v]["x"] = block.let(f"x{v}", f"p->x[{v}]")
        sine = block.let(f"sine{v}", str(sine))
        least = str(block.let(f"least{v}", f"{sine} < {least} ? {sine} : {least}"))
    block.say(f"return {least};")
    return block


def _isolated(mover: _Mover, loop: Loop, i: int, v: int) -> tuple[Step, Any, Any, Sum, int]:
    """A rod's equation as sign · (|step(point) - target|² - square), where v moves the step."""
    ends = _ends(loop)
    name, at = next(
        (name, k) for name, x in ends.items() for k, y in enumerate(x.steps) if y.variable == v
    )
    end = ends.pop(name)
    first, second = (mover.path(f"{other}{i}", x)[0] for other, x in ends.items())
    target, span = (vector([0, 0, 0]), first - second) if name == "rod" else (first, second)
    span = mover.block.vector(f"span{i}", span)
    for step in end.steps[:at]:
        target = mover.moved(f"target{i}", step, target, -1)
    point = mover.path(f"{name}{i}", End(end.point, end.steps[at + 1 :]))[0]
    return end.steps[at], point, target, span @ span, -1 if name == "rod" else 1


def _rooted(block: Block, v: int, square: Sum) -> Sum:
    square = block.let(f"square{v}", str(square))
    block.say(f"if (!({square} >= 0.0)) return NAN;")
    return block.let(f"root{v}", f"sqrt({square})")


def _slide_root(mover: _Mover, step: Step, apart: Any, square: Sum, branch: float) -> Sum:
    block, v = mover.block, step.variable
    apart = block.vector(f"apart{v}", apart)
    along = block.let(f"along{v}", _constant(step.axis) @ apart)
    root = _rooted(block, v, along * along - apart @ apart + square)
    travel = root * math.copysign(1, branch * step.gain) - along
    x = block.let(f"x{v}", str((travel - step.offset) * (1 / step.gain)))
    block.say(f"p->x[{v}] = {x};")
    mover.values[v] = {"x": x}
    return root


def _hinge_root(
    mover: _Mover, step: Step, point: Any, target: Any, square: Sum, branch: float
) -> Sum:
    """The equation is a cos x + b sin x = k."""
    block, v, pivot = mover.block, step.variable, _constant(step.point)
    along, across, ahead = mover.circle(step, point - pivot)
    hub = block.vector(f"hub{v}", pivot + along - target)
    cos, sin = _constant([math.cos(step.offset), math.sin(step.offset)])
    a = block.let(f"a{v}", hub @ (across * cos + ahead * sin))
    b = block.let(f"b{v}", hub @ (ahead * cos - across * sin) * step.gain)
    k = block.let(f"k{v}", (square - hub @ hub - across @ across) * 0.5)
    size = block.let(f"size{v}", a * a + b * b)
    root = _rooted(block, v, size - k * k)
    scale, side = block.let(f"scale{v}", f"1.0 / ({size})"), root * -branch
    c = block.let(f"c{v}", f"({a * k - b * side}) * {scale}")
    s = block.let(f"s{v}", f"({b * k + a * side}) * {scale}")
    block.say(f"p->c[{v}] = {c};")
    block.say(f"p->s[{v}] = {s};")
    mover.values[v] = {"c": c, "s": s}
    return root * Sum(f"sqrt({scale})")
