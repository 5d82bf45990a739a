"""Arithmetic that writes itself out as C, without the terms that the geometry makes zero."""

import itertools
import math
import re
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np

_CANCELLED = 4e-16  # of a term: what is left of a sum below this is rounding
_WIDTH = 100
_PLAIN = re.compile(rb"[\w .,:/+()-]")


class Sum:
    """A polynomial in C variables. ``terms`` has a number for each product of their names."""

    def __init__(self, value: "Sum | float | str" = 0.0) -> None:
        self.terms: dict[tuple[str, ...], float]
        if isinstance(value, Sum):
            self.terms = dict(value.terms)
        elif isinstance(value, str):
            self.terms = {(value,): 1.0}
        else:
            self.terms = {(): float(value)} if value else {}

    def _add(self, names: tuple[str, ...], size: float) -> None:
        total = self.terms.get(names, 0.0) + size
        if abs(total) > _CANCELLED * abs(size):
            self.terms[names] = total
        else:
            self.terms.pop(names, None)

    def __add__(self, other: "Sum | float") -> "Sum":
        total = Sum(self)
        for names, size in Sum(other).terms.items():
            total._add(names, size)
        return total

    def __mul__(self, other: "Sum | float") -> "Sum":
        product = Sum()
        for (a, x), (b, y) in itertools.product(self.terms.items(), Sum(other).terms.items()):
            product._add(tuple(sorted(a + b)), x * y)
        return product

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Sum":
        return self * -1.0

    def __sub__(self, other: "Sum | float") -> "Sum":
        return self + -Sum(other)

    def __str__(self) -> str:
        terms = []
        for names, size in self.terms.items():
            short = float(f"{abs(size):.14g}")  # 0.0025 reads better than 0.0025000000000000005
            factor = short if math.isclose(short, abs(size), rel_tol=_CANCELLED) else abs(size)
            factors = names if names and factor == 1 else (number(factor), *names)
            terms.append(("- " if size < 0 else "+ ") + " * ".join(factors))
        return re.sub(r"^\+ |(?<=^-) ", "", " ".join(terms)) or "0.0"


class Block:
    """The body of a function. A value that nothing uses is left out of it."""

    def __init__(self, *parameters: str) -> None:
        self._parameters = parameters
        self._lines: list[tuple[str | None, str]] = []
        self._known: dict[str, str] = {}

    def let(self, name: str, value: Sum | str) -> Sum:
        """Name a value, unless it is a single factor or has a name."""
        if isinstance(value, Sum) and len(value.terms) < 2 and sum(map(len, value.terms)) < 2:
            return value
        if (text := str(value)) not in self._known:
            names = itertools.chain([name], (f"{name}_{i}" for i in itertools.count(2)))
            taken = set(self._known.values())
            self._known[text] = name = next(x for x in names if x not in taken)
            self._lines.append((name, f"const double {name} = {text};"))
        return Sum(self._known[text])

    def vector(self, name: str, values: Iterable[Sum]) -> Any:
        return vector(self.let(f"{name}_{x}", y) for x, y in zip("xyz", values, strict=True))

    def say(self, statement: str) -> None:
        self._lines.append((None, statement))

    def __str__(self) -> str:
        used, kept = set[str](), list[str]()
        for name, line in reversed(self._lines):
            if name is None or name in used:
                kept.append(line)
                used.update(() if line.startswith("/*") else re.findall(r"(?<![>\w])\w+", line))
        kept += [f"(void){name};" for name in self._parameters if name not in used]
        return "\n".join(wrapped(line, 4, 8) for line in reversed(kept))


def vector(values: Iterable[Sum | float]) -> Any:
    return np.array([Sum(each) for each in values], dtype=object)


def cross(a: Any, b: Any) -> Any:
    return vector(a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3))


def number(value: float) -> str:
    """A literal that reads back as the same double."""
    return repr(float(value)) if math.isfinite(value) else "-" * int(value < 0) + "HUGE_VAL"


def quoted(text: str) -> str:
    """A string literal. It is safe in a comment too: it has no star, trigraph or line break."""
    octets = (bytes([each]) for each in text.encode(errors="backslashreplace"))
    return '"' + "".join(x.decode() if _PLAIN.match(x) else f"\\{x[0]:03o}" for x in octets) + '"'


def wrapped(text: str, first: int, rest: int) -> str:
    """Indented lines, which keep a product together."""
    lines = textwrap.fill(
        text.replace(" * ", "\0*\0"),
        _WIDTH,
        initial_indent=" " * first,
        subsequent_indent=" " * rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines.replace("\0", " ")
