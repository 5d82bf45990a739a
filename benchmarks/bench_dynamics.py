"""Rigid-body dynamics beside Pinocchio and biorbd, called from Python."""

import os
import re
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

from harness import REFERENCE, compare, seconds_per_call

# isort: split
import numpy as np
import pinocchio as pin

from limbwork import dynamics, load_model

BATCH = 4096
LARGE_BATCH = 100_000


def beside_pinocchio() -> None:
    path = REFERENCE / "urdf" / "g1" / "g1_29dof_rev_1_0.urdf"
    model, peer = load_model(path), pin.buildModelFromUrdf(str(path))
    data, pool = peer.createData(), pin.ModelPool(peer, 1)
    large = np.random.default_rng(0).uniform(-1, 1, (3, LARGE_BATCH, peer.nv))
    batch, (q, qd, qdd) = large[:, :BATCH], large[:, 0]
    columns, out = [part.T for part in batch], np.empty((peer.nv, BATCH), order="F")
    expected = pin.rneaInParallel(1, pool, *columns).T
    np.testing.assert_allclose(dynamics.inverse_dynamics(model, *batch), expected, atol=1e-9)

    ours = seconds_per_call(lambda: dynamics.inverse_dynamics(model, *batch)) / BATCH
    theirs = seconds_per_call(lambda: pin.rneaInParallel(1, pool, *columns, out)) / BATCH
    compare("G1 inverse dynamics, a frame of 4,096", ours, "Pinocchio", theirs, 4)
    ours = seconds_per_call(lambda: dynamics.inverse_dynamics(model, q, qd, qdd))
    theirs = seconds_per_call(lambda: pin.rnea(peer, data, q, qd, qdd))
    compare("G1 inverse dynamics, one call", ours, "Pinocchio", theirs, 2)
    ours = seconds_per_call(lambda: dynamics.mass_matrix(model, q))
    theirs = seconds_per_call(lambda: pin.crba(peer, data, q))
    compare("G1 mass matrix, one call", ours, "Pinocchio", theirs, 1.2)
    ours = seconds_per_call(lambda: dynamics.forward_dynamics(model, q, qd, qdd))
    theirs = seconds_per_call(lambda: pin.aba(peer, data, q, qd, qdd))
    compare("G1 forward dynamics, one call", ours, "Pinocchio", theirs, 1.2)

    alone = seconds_per_call(lambda: dynamics.inverse_dynamics(model, *large)) / LARGE_BATCH
    os.environ["NUMBA_NUM_THREADS"] = str(cores := len(os.sched_getaffinity(0)))
    shared = seconds_per_call(lambda: dynamics.inverse_dynamics(model, *large)) / LARGE_BATCH
    del os.environ["NUMBA_NUM_THREADS"]
    case = f"G1 inverse dynamics, a frame of 100,000 on {cores} cores"
    compare(case, shared, "itself on one", alone, None)


def derivatives_beside_pinocchio() -> None:
    path = REFERENCE / "urdf" / "g1" / "g1_29dof_rev_1_0.urdf"
    model, peer = load_model(path), pin.buildModelFromUrdf(str(path))
    data, derive = peer.createData(), dynamics.inverse_dynamics_derivatives
    states = np.random.default_rng(0).uniform(-1, 1, (3, 10 * BATCH, peer.nv))
    q, qd, qdd = states[:, 0]
    expected = pin.computeRNEADerivatives(peer, data, q, qd, qdd)
    np.testing.assert_allclose(derive(model, q, qd, qdd), expected, atol=1e-9)

    def loop(rows: list[tuple[np.ndarray, ...]]) -> None:
        """Pinocchio has no batch of these. It is spared the copying of its results."""
        for row in rows:
            pin.computeRNEADerivatives(peer, data, *row)

    for size in 100, BATCH, 10 * BATCH:
        batch = states[:, :size]
        ours = seconds_per_call(partial(derive, model, *batch)) / size
        theirs = seconds_per_call(partial(loop, list(zip(*batch, strict=True)))) / size
        compare(f"G1 derivatives, a frame of {size:,}", ours, "Pinocchio", theirs, 1)
    ours = seconds_per_call(lambda: derive(model, q, qd, qdd))
    theirs = seconds_per_call(lambda: pin.computeRNEADerivatives(peer, data, q, qd, qdd))
    compare("G1 derivatives, one call", ours, "Pinocchio", theirs, None)

    tracemalloc.start()
    results = sum(each.nbytes for each in derive(model, *states)) / 2**20
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    print(
        f"Derivatives of {10 * BATCH:,} frames: a peak of {peak:.1f} MiB, {results:.1f} in results"
    )


def beside_biorbd() -> None:
    import biorbd

    path = REFERENCE / "biomod" / "pyomecaman" / "pyomecaman.bioMod"
    with tempfile.TemporaryDirectory() as folder:  # biorbd needs a copy that names no mesh
        copy = Path(folder, path.name)
        copy.write_text(re.sub(r"(?im)^\s*mesh(file|rt|scale)\b.*", "", path.read_text()))
        model, peer = load_model(path), biorbd.Model(str(copy))
    q, qd, qdd = np.random.default_rng(0).uniform(-1, 1, (3, peer.nbQ()))
    ours = seconds_per_call(lambda: dynamics.inverse_dynamics(model, q, qd, qdd))
    theirs = seconds_per_call(lambda: peer.InverseDynamics(q, qd, qdd).to_array())
    compare("pyomecaman inverse dynamics, one call", ours, "biorbd", theirs, 4)


if __name__ == "__main__":
    beside_pinocchio()
    derivatives_beside_pinocchio()
    beside_biorbd()
