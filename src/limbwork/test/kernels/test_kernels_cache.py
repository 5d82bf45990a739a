"""The kernel cache, on whichever numba is installed. `make test-old-numba` runs the oldest."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import limbwork

pytestmark = pytest.mark.slow

PACKAGE = {
    "toy/__init__.py": "",
    "toy/part/__init__.py": "from toy.part._helpers import Side, Span, half, spread, stub, twice\n"
    "from toy.part._numbers import NAME, SERIES, TABLE\n"
    "from toy.part._registered import plus_three\n",
    "toy/part/_numbers.py": """
import numpy as np
NAME, SERIES, TABLE, DEFAULT, gain = "abc", (1.0, (2.0, 3.0)), np.arange(4.0), 6.0, 5.0
UNUSED = 0
""",
    "toy/part/_helpers.py": """
import enum, typing
from limbwork._kernels import formula, inline
from toy.part._numbers import DEFAULT
class Side(enum.IntEnum):
    LEFT = 7
class Span(typing.NamedTuple):
    low: float
    high: float
@inline
def twice(x): return 2.0 * x
@formula
def half(x): return x / 2.0
@inline
def spread(x=DEFAULT): return x
def stub(x): raise NotImplementedError
""",
    "toy/part/_registered.py": """
from numba.extending import intrinsic
@intrinsic
def plus_three(_, x):
    return x(x), lambda context, builder, _, values: builder.fadd(values[0], values[0].type(3))
""",
    "toy/overloads.py": """
from numba.extending import overload
from toy.part import stub
@overload(stub)
def _(x): return lambda x: x + 8.0
""",
    "toy/kernels.py": """
import toy.part._numbers
from limbwork._kernels import inline, kernel
from toy import overloads, part
from toy.part import NAME, SERIES, TABLE, Side, Span, half, plus_three, spread, stub
@kernel
def compute(x):
    return (
        plus_three(x), stub(x), part.twice(x), half(x), below(x), spread(), len(NAME),
        SERIES[1][0], TABLE[3], toy.part._numbers.gain, Side.LEFT.value, Span(x, 9.0).high,
    )
@inline
def below(x): return x - 1.0
""",
}
RESULT = [4, 9, 2, 0.5, 0, 6, 3, 2, 3, 5, 7, 9]
# For each entry of the result: an edit, and the entry after it.
EDITS = [
    ("part/_registered", "builder.fadd", "builder.fsub", -2),
    ("overloads", "x + 8.0", "x - 8.0", -7),
    ("part/_helpers", "2.0 * x", "3.0 * x", 3),
    ("part/_helpers", "x / 2.0", "x / 4.0", 0.25),
    ("kernels", "x - 1.0", "x + 1.0", 2),
    ("part/_numbers", "6.0", "6.5", 6.5),
    ("part/_numbers", '"abc"', '"a"', 1),
    ("part/_numbers", "(2.0, 3.0)", "(2.5, 3.0)", 2.5),
    ("part/_numbers", "arange(4.0)", "arange(1.0, 5.0)", 4),
    ("part/_numbers", "5.0\n", "5.5\n", 5.5),
    ("part/_helpers", "LEFT = 7", "LEFT = 8", 8),
    ("part/_helpers", "low: float\n    high", "high: float\n    low", 1),
]
PROGRAM = """
from toy.kernels import compute
print(*compute(1.0), len(compute.stats.cache_misses))
"""


def run(folder, program=PROGRAM, **variables):
    """The numbers that a new process prints, and its log. It imports from ``folder`` first."""
    path = os.pathsep.join([str(folder), str(Path(limbwork.__file__).parents[1])])
    own = {"PYTHONPATH": path, "NUMBA_CACHE_DIR": str(folder / "cache"), "NUMBA_DISABLE_JIT": "0"}
    done = subprocess.run(
        [sys.executable, "-B", "-c", program],
        env=os.environ | own | variables,
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return [float(word) for word in done.stdout.split()], done.stderr


def edit(file, old, new):
    text = file.read_text()
    assert text.count(old) == 1
    file.write_text(text.replace(old, new))


def copy_library(folder):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(limbwork.__file__).parent, folder / "limbwork", ignore=ignored)


@pytest.fixture(scope="module")
def compiled_toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    for name, text in PACKAGE.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    assert run(folder)[0] == [*RESULT, 1]
    return folder


@pytest.fixture
def toy(compiled_toy, tmp_path):
    """A copy of the package, with the cache that the original filled."""
    return shutil.copytree(compiled_toy, tmp_path / "copy")


def test_another_installation_loads_the_kernel_despite_an_edit_that_it_never_sees(toy):
    edit(toy / "toy/part/_numbers.py", "UNUSED = 0", "UNUSED = 1")
    assert run(toy)[0] == [*RESULT, 0]


@pytest.mark.parametrize("entry", range(len(EDITS)))
def test_an_edit_to_anything_that_a_kernel_reaches_takes_effect(toy, entry):
    name, old, new, value = EDITS[entry]
    edit(toy / "toy" / f"{name}.py", old, new)
    assert run(toy)[0] == [*RESULT[:entry], value, *RESULT[entry + 1 :], 1]


def test_an_edit_to_the_arithmetic_of_lanes_takes_effect(tmp_path):
    program = """
import numpy as np
from quotient import divide
print(divide(np.array([[6.0, 3.0]]), np.zeros(16))[0, 0], len(divide.stats.cache_misses))
"""
    (tmp_path / "quotient.py").write_text("""
from limbwork._kernels import blocks, kernel
@kernel
def divide(rows, scratch):
    block = blocks.as_block(scratch, 4)
    block[0] = blocks.gather(rows, 0, 0, 4) / blocks.gather(rows, 0, 1, 4)
    blocks.write(rows, 0, 0, block)
    return rows
""")
    copy_library(tmp_path)
    # The edit comes while a process has the old code loaded, and has yet to compile it.
    editing = """
import pathlib, quotient
lanes = pathlib.Path("limbwork/_kernels/_lanes.py")
lanes.write_text(lanes.read_text().replace("IRBuilder.fdiv", "IRBuilder.fmul"))
"""
    assert run(tmp_path, editing + program)[0] == [2, 1]
    assert [run(tmp_path, program)[0] for _ in range(2)] == [[18, 1], [18, 0]]


def test_the_class_of_an_argument_may_move(toy):
    (toy / "width.py").write_text("""
from limbwork._kernels import kernel
@kernel
def width(span): return span.high - span.low
""")
    span = "import collections; Span = collections.namedtuple('Span', 'low high')"
    for home in ("first_home", "second_home"):
        (file := toy / f"{home}.py").write_text(span)
        assert run(toy, f"import width, {home}; print(width.width({home}.Span(1, 3)))")[0] == [2]
        file.unlink()


def test_a_kernel_that_holds_the_address_of_a_large_table_is_not_kept(tmp_path):
    (tmp_path / "table.py").write_text("""
import numpy as np
from limbwork._kernels import kernel
TABLE = np.arange(200_000.0)
@kernel
def look_up(row): return TABLE[row]
""")
    for _ in range(2):
        assert run(tmp_path, "import table; print(table.look_up(150_000))")[0] == [150_000]


def test_processes_that_start_together_compile_once_and_say_what_they_wait_for(toy):
    shutil.rmtree(toy / "cache")
    program = f"import logging; logging.basicConfig(level='INFO'){PROGRAM}"
    with ThreadPoolExecutor() as pool:
        results, logs = zip(*pool.map(run, [toy] * 3, [program] * 3), strict=True)
    assert sorted(results) == [[*RESULT, 0], [*RESULT, 0], [*RESULT, 1]]
    assert "compiling kernels for toy" in "".join(logs)
    assert len(list((toy / "cache/limbwork").iterdir())) == 1


def test_a_kernel_can_call_one_that_came_from_the_cache(toy):
    (toy / "caller.py").write_text("""
from limbwork._kernels import kernel
from toy.kernels import compute
@kernel
def second(x): return compute(x)[1]
""")
    program = "import caller; print(caller.compute(1.0)[1], caller.second(2.0))"
    assert run(toy, program)[0] == [9, 10]
    assert run(toy, "import caller; print(caller.second(3.0))")[0] == [11]


def test_a_pickled_kernel_runs_in_another_process(toy):
    run(toy, "import pickle, toy.kernels as k; open('kept', 'wb').write(pickle.dumps(k.compute))")
    assert run(toy, "import pickle; print(*pickle.load(open('kept', 'rb'))(1.0))")[0] == RESULT


def test_a_damaged_file_is_replaced(toy):
    (file,) = (toy / "cache/limbwork").iterdir()
    file.write_bytes(file.read_bytes()[:1000])
    assert [run(toy)[0] for _ in range(2)] == [[*RESULT, 1], [*RESULT, 0]]


def test_the_first_folder_that_can_be_written_is_used(toy):
    copy_library(toy)
    blocked = str(toy / "toy/kernels.py")  # nobody can make a folder in a file
    run(toy, NUMBA_CACHE_DIR=blocked, XDG_CACHE_HOME=str(toy / "user"))
    assert len(list(toy.glob("user/limbwork/*"))) == 1
    run(toy, NUMBA_CACHE_DIR=blocked, XDG_CACHE_HOME=blocked)
    assert len(list(toy.glob("limbwork/__pycache__/limbwork/*"))) == 1

    shutil.rmtree(toy / "limbwork/__pycache__")
    (toy / "limbwork/__pycache__").touch()
    result, log = run(toy, NUMBA_CACHE_DIR=blocked, XDG_CACHE_HOME=blocked)
    assert result == [*RESULT, 1]
    assert "Set NUMBA_CACHE_DIR" in log


METHODS = {
    "shapes/__init__.py": "",
    "shapes/shared.py": """
from limbwork._kernels import kernel, method
@method
def area(shape): raise NotImplementedError
@kernel
def total(table): return area(table[0]) + area(table[1])
""",
    "shapes/square.py": """
import numpy as np
from limbwork._kernels import implement
TABLE = np.array([(1.0,), (2.0,)], [("side", "f8")])
def _area(shape): return shape.side * shape.side
implement(TABLE.dtype, area=_area)
""",
    "shapes/large.py": """
from limbwork._kernels import subroutine
@subroutine
def product(a, b): return a * b
""",
    "shapes/oblong.py": """
import numba, numpy as np
from limbwork._kernels import apart, implement
from shapes import large
TABLE = np.array([(1.0, 3.0), (2.0, 4.0)], [("length", "f8"), ("width", "f8")])
product, load = apart(large.product, numba.float64, numba.float64, numba.float64)
def _area(shape): return product(shape.length, shape.width)
implement(TABLE.dtype, load, area=_area)
""",
}


def test_a_kernel_follows_an_edit_to_a_method_of_its_own_records_and_to_what_is_apart(tmp_path):
    for name, text in METHODS.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    program = "from shapes import oblong, square; from shapes.shared import total\n"
    program += "print(total(square.TABLE), total(oblong.TABLE), len(total.stats.cache_misses))"
    assert run(tmp_path, program)[0] == [5, 11, 2]
    edit(tmp_path / "shapes/square.py", "side * shape", "side + shape")
    edit(tmp_path / "shapes/large.py", "a * b", "a + b")
    assert run(tmp_path, program)[0] == [6, 10, 1]
