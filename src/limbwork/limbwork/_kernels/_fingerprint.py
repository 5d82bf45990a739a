"""A hash of all that goes into a kernel, found as numba finds it: by the names in its code."""

import functools
import hashlib
import re
import sys
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.types import BaseTuple, Record

_DECORATORS = "limbwork._kernels._compile"  # none of its code ends up in a kernel

# The bodies of methods, by a record's fields and then by name: see `_methods`.
METHODS: dict[frozenset[str], dict[str, Any]] = {}
LOADERS: dict[frozenset[str], tuple[Any, ...]] = {}


def fingerprint(kernel: Any, *others: Any) -> str:
    """Hash a kernel with the functions and constants that it reaches, and with ``others``."""
    packages = "limbwork", kernel.__module__.partition(".")[0]
    queue, seen, facts = [kernel, *others], dict[int, int](), []
    for value in queue:
        if isinstance(value, tuple | list | BaseTuple):
            queue += value
            kind = getattr(value, "instance_class", type(value))  # a stored kernel imports it
            value = len(value), kind, getattr(kind, "_fields", ())
        elif callable(value) or isinstance(value, ModuleType):
            if id(value) not in seen and _home(value).startswith(packages):
                queue += _ingredients(value, packages)
            value = seen.setdefault(id(value), len(seen)), getattr(value, "__name__", value)
        elif isinstance(value, CodeType):
            queue += value.co_consts
            value = value.co_code.hex(), value.co_names, value.co_varnames
        elif isinstance(value, np.ndarray | np.void):
            value = value.dtype, value.shape, value.tobytes().hex()
        elif isinstance(value, set | frozenset):
            value = sorted(map(repr, value))
        elif value is METHODS or value is LOADERS:
            continue  # only those of the kernel's own arguments count
        facts.append(value)
    return hashlib.sha256(re.sub(r" at 0x\w+", "", repr(facts)).encode()).hexdigest()[:24]


def bodies_for(signature: Any) -> list[Any]:
    """What the methods of a kernel's arguments come to. Its own code does not name them."""
    return [body for key in _records(signature) for body in METHODS.get(key, {}).values()]


def loaders_for(signature: Any) -> list[Any]:
    """What must be called before a kernel with these arguments is loaded or compiled."""
    return [load for key in _records(signature) for load in LOADERS.get(key, ())]


def _records(signature: Any) -> list[frozenset[str]]:
    kinds = [getattr(each, "dtype", each) for each in signature]
    return [frozenset(each.fields) for each in kinds if isinstance(each, Record)]


def note_sources() -> None:
    """Hash the loaded modules now: by the time that a kernel compiles, their files may be newer."""
    for name, module in list(sys.modules.items()):
        if name.startswith("limbwork.") and module.__file__:
            _source(name)


def _ingredients(value: Any, packages: tuple[str, ...]) -> list[Any]:
    """What one of our own modules, classes or functions is made of."""
    if isinstance(value, ModuleType):
        homes = dict.fromkeys([value.__name__, *_globals_by_home(value.__name__)])
        return [_extensions(home) for home in homes if home.startswith(packages)]
    function = getattr(value, "__wrapped__", value)
    if not isinstance(function, FunctionType):
        return [_source(_home(value))]
    names, modules, named = _names(function.__code__), [sys.modules[function.__module__]], []
    for module in modules:  # the names may be globals, or attributes of modules among those
        for each in [vars(module)[name] for name in names if name in vars(module)]:
            named.append(each)
            is_module = isinstance(each, ModuleType) and each.__name__.startswith(packages)
            if is_module and each not in modules:
                modules.append(each)
    options = str(getattr(value, "targetoptions", ""))
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, options, modules[0], *cells, *named]


def _names(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _extensions(module: str) -> list[Any]:
    """Overloads, operators and types act unnamed, so a module that uses numba counts whole."""
    homes = _globals_by_home(module)
    if module == _DECORATORS or not any(home.startswith("numba") for home in homes):
        return []
    return [_source(module), *homes.get(module, ())]


@functools.cache
def _globals_by_home(module: str) -> dict[str, list[Any]]:
    homes: dict[str, list[Any]] = {}
    for value in vars(sys.modules[module]).values():
        homes.setdefault(_home(value), []).append(value)
    return homes


def _home(value: Any) -> str:
    """The name of the module that a value is, or that defines it."""
    return str(getattr(value, "__name__" if isinstance(value, ModuleType) else "__module__", ""))


@functools.cache
def _source(module: str) -> str:
    return hashlib.sha256(Path(str(sys.modules[module].__file__)).read_bytes()).hexdigest()
