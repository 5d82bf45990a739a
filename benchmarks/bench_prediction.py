"""Predicted ground reactions on three walks: their error against the plates, and their cost."""

import harness  # isort: skip

import tempfile
import warnings
from pathlib import Path

import numpy as np

import limbwork
from limbwork import formats, kinetics, tools, tracking
from limbwork.filters import Filter

SMOOTH = Filter("butterworth", cutoff=6)
JOINTS = "hip_flexion", "knee_angle", "ankle_angle"
TARGETS = 3.5, 3, 1.7  # % of the weight: vertical, fore-aft and sideways
LOADED = 0.2  # of the weight; under it, a centre of pressure is mostly noise


def rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(values**2, axis=0))


def centres(result: kinetics.JointForces) -> np.ndarray:
    """(frames, feet, 2) in the floor's plane."""
    table, times = result.applied_loads()[1], result.trajectory.times
    names = [f"{foot}_force_p{axis}" for foot in ("calcn_l", "calcn_r") for axis in "xz"]
    return np.transpose([np.interp(times, table.times, table[x]) for x in names]).reshape(-1, 2, 2)


def accuracy(title: str, model: Path, motion: Path, plates: Path) -> None:
    """Where a foot's load is measured, in swing too, but for the filter's ends."""
    files = {"model": model, "motion": motion}
    ours = tools.run_id(**files, loads="predict")
    raw, alike = (
        tools.run_id(**files, loads="auto", load_data=plates, cutoff=6, force_cutoff=hertz)
        for hertz in (-1, 6)
    )
    weight, mass = ours.footwork.weight, ours.trajectory.model.total_mass
    known = ~raw.reactions.unmeasured & ~ours.trajectory.ends[:, None]
    forces = [
        100 * rms((ours.reactions.forces - x.reactions.forces)[known])[[1, 0, 2]] / weight
        for x in (raw, alike)
    ]
    firm = known & (alike.reactions.forces[..., 1] > LOADED * weight)
    apart = ours.forces.values - alike.forces.values
    columns = [[ours.forces.names.index(f"{x}_{side}_moment") for x in JOINTS] for side in "lr"]
    cells = (
        ", ".join(
            f"{x:.1f}{' MISSED' * int(x > y)}" for x, y in zip(forces[0], TARGETS, strict=True)
        ),
        ", ".join(f"{x:.1f}" for x in forces[1]),
        ", ".join(f"{x:.0f}" for x in 1e3 * rms((centres(ours) - centres(alike))[firm])),
        ", ".join(f"{x:.2f}" for x in rms(apart[:, columns][known]) / mass),
    )
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def cost(title: str, model_file: Path, motion_file: Path, markers: limbwork.Series) -> None:
    model = limbwork.load_model(model_file)
    motion = kinetics.read_coordinates(motion_file, model)
    bare, loaded, fit = (
        harness.seconds_per_call(call) / frames
        for call, frames in (
            (lambda: kinetics.joint_forces(model, motion, filter=SMOOTH), len(motion)),
            (
                lambda: kinetics.joint_forces(model, motion, filter=SMOOTH, loads="predict"),
                len(motion),
            ),
            (lambda: tracking.track(model, markers), len(markers)),
        )
    )
    print(
        f"{title}: prediction adds {harness.duration(loaded - bare)} a frame (50 µs "
        f"{'met' if loaded - bare <= 50e-6 else 'MISSED'}); the marker fit takes "
        f"{harness.duration(fit)}"
    )


def main() -> None:
    warnings.simplefilter("ignore", limbwork.LimbworkWarning)
    mill, walk = (harness.REFERENCE / "opensim" / x for x in ("gait2354", "rajagopal_walk"))
    child = harness.REFERENCE / "gait" / "overground"
    with tempfile.TemporaryDirectory() as name:
        scaled, motion = Path(name, "scaled.osim"), Path(name, "walk.mot")
        static = {"model": child / "model.osim", "markers": child / "static.c3d", "mass": 41.5}
        tools.run_scale(child / "scale.xml", **static, up_axis="z", output=scaled)
        trial = {"model": scaled, "markers": child / "walk.c3d", "up_axis": "z"}
        tools.run_ik(child / "ik.xml", **trial, output=motion)
        cases = {
            "gait2354": (mill, "expected/scaled.osim", "subject01_walk1"),
            "Rajagopal": (walk, "inputs/subject_walk_scaled.osim", ""),
        }
        print("| Walk | Forces, % | Filtered alike, % | Pressure, mm | Hip, knee, ankle, N·m/kg |")
        for title, (at, model, stem) in cases.items():
            plates = at / "inputs" / (f"{stem}_grf.mot" if stem else "grf_walk.mot")
            accuracy(title, at / model, at / "expected/walk_ik.mot", plates)
        accuracy("overground", scaled, motion, child / "walk.c3d")
    for title, (at, model, stem) in cases.items():
        markers = formats.read_markers(at / "inputs" / f"{stem or 'markers_walk'}.trc")
        cost(title, at / model, at / "expected/walk_ik.mot", markers)


if __name__ == "__main__":
    main()
