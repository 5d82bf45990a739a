"""Functions that each type of record does in its own way, chosen as a kernel is compiled."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from limbwork._kernels._compile import INLINED, Function
from limbwork._kernels._fingerprint import LOADERS, METHODS


def method(declared: Function) -> Function:
    """Declare a function whose first argument is a record. `implement` gives it its bodies."""

    @functools.wraps(declared)
    def call(record: Any, *arguments: Any) -> Any:
        return METHODS[frozenset(record.dtype.names)][declared.__name__](record, *arguments)

    @overload(call, jit_options=INLINED, strict=False)
    def choose(record: Any, *_: Any) -> Any:
        return METHODS[frozenset(record.fields)][declared.__name__]

    return call  # type: ignore[return-value]


def implement(dtype: np.dtype[Any], *loaders: Any, **bodies: Callable[..., Any]) -> None:
    """Give plain functions as the methods of these names, for records of this type.

    The ``loaders`` are those of the functions that they call `apart`.
    """
    fields = frozenset(dtype.names or ())
    METHODS[fields], LOADERS[fields] = bodies, loaders
