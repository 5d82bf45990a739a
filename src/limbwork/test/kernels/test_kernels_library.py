"""The library's own kernels: from the cache, and as plain Python for a debugger or coverage."""

import os
import pickle
import subprocess
import sys

import kernel_jobs
import numpy as np
import pytest
from numpy.testing import assert_allclose


@pytest.fixture(scope="module")
def compiled():
    return {job.__name__: kernel_jobs.results(job) for job in kernel_jobs.JOBS}


def run_jobs(folder, expected, **variables):
    """Run them in a new process, hold its results to the expected ones, and give its log."""
    (folder / "leg").write_bytes(pickle.dumps(kernel_jobs.LEG))
    command = [sys.executable, "-W", "error::RuntimeWarning", kernel_jobs.__file__, folder]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with np.load(folder / "results.npz") as results:
        for name, values in expected.items():
            assert_allclose(results[name], values, rtol=1e-9, atol=1e-9, err_msg=name)
    return done.stderr


@pytest.mark.slow
def test_without_the_compiler_the_numbers_are_the_same(compiled, tmp_path):
    run_jobs(tmp_path, compiled, NUMBA_DISABLE_JIT="1")


@pytest.mark.slow
def test_a_second_process_compiles_nothing(compiled, tmp_path):
    assert "compiling kernels" not in run_jobs(tmp_path, compiled, PYTHONHASHSEED="random")
