"""Compiling an exported header, and calling it from Python."""

import ctypes
import os
import shlex
import subprocess

import numpy as np

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wconversion"]
COMPILERS = {
    "c": [*shlex.split(os.environ.get("CC", "cc")), "-x", "c", "-std=c99"],
    "c++": [*shlex.split(os.environ.get("CXX", "c++")), "-x", "c++", "-std=c++11"],
}
PRODUCTS = ["velocity_to_motor", "velocity_to_joint", "effort_to_motor", "effort_to_joint"]
NOT_FINITE, OUT_OF_REACH, NO_POSE, SINGULAR = 1, 2, 3, 4

_CALLS = {
    **dict.fromkeys(["joint_to_motor", "motor_to_joint", "jacobian"], "first, out"),
    **dict.fromkeys(PRODUCTS, "first, second, out"),
    "clamp": "first, out, limit",
}
_WRAPPER = """
#ifdef __cplusplus
extern "C"
#endif
int {0}(const double *first, const double *second, double *out, int *limit) {{
    (void)second, (void)limit;
    return it_{0}({1});
}}
"""
_UNTOUCHED = 123.0


def compile_in(folder, language, *arguments, succeeds=True):
    """Returns what the compiler said."""
    command = [*COMPILERS[language], *STRICT, *arguments, "-lm"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert (done.returncode == 0) == succeeds, done.stderr
    return done.stderr


class Exported:
    """A header named ``it``. Each call takes rows, and gives NaN for those with an error."""

    def __init__(self, folder, header, language="c"):
        folder = folder / f"built{len([*folder.iterdir()])}"  # a library is loaded once by path
        folder.mkdir()
        calls = [_WRAPPER.format(*x) for x in _CALLS.items() if f"it_{x[0]}(" in header]
        (folder / "it.h").write_text(header)
        (folder / "it.c").write_text('#include "it.h"\n' + "".join(calls))
        compile_in(folder, language, "-O2", "-shared", "-fPIC", "it.c", "-o", "it.so")
        self._library = ctypes.CDLL(str(folder / "it.so"))

    def __call__(self, name, first, second=0.0, last=_UNTOUCHED):
        """Also sets ``errors`` and ``limits``, and holds that an error leaves the output alone."""
        first = np.array(first, float, order="C", ndmin=2)
        shape = first.shape + first.shape[1:] * (name == "jacobian")
        second, before = np.full(first.shape, second, float), np.full(shape, last, float)
        out, self.limits = before.copy(), np.full((len(first), 1), -1, np.intc)
        rows = zip(first, second, out, self.limits, strict=True)
        function = getattr(self._library, name)
        self.errors = np.array([function(*(x.ctypes for x in row)) for row in rows])
        failed, self.limits = self.errors != 0, self.limits[:, 0]
        assert np.array_equal(out[failed], before[failed], equal_nan=True)
        assert np.isfinite(out[~failed]).all()
        out[failed] = np.nan
        return out
