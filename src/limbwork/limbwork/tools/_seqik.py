"""``limbwork seqik``."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Annotated, Any

import click

from limbwork.errors import FileError, LimbworkError, option
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import _core, formats, np, plots, seqik
from limbwork.tools._reading import MarkerReading
from limbwork.tools._settings import (
    REQUIRED,
    Input,
    Names,
    Output,
    Switch,
    Text,
    setting,
)
from limbwork.tools._step import Result, Step, motion_file

_SIDES = click.Choice(["front", "back", "above", "below"])


def _parse_map(text: str) -> tuple[str, str]:
    name, source = (part.strip() for part in text.partition("=")[::2])
    if not name or not source:
        raise ValueError(text)
    return name, source


_Renaming = Annotated[Any, kinds.parsed("KEYPOINT=MARKER", _parse_map, dict)]
_Trunk = Annotated[Any, kinds.Kind(click.Tuple([str, str, str, _SIDES]), "LEFT RIGHT THIRD SIDE")]
_Share = Annotated[float | None, kinds.number("SHARE", min=0, max=1)]
_Pixels = Annotated[float | None, kinds.number("PIXELS", min=0, min_open=True)]
_Speed = Annotated[float | None, kinds.number("SPEED", min=0, min_open=True)]
_Tolerance = Annotated[float | None, kinds.number("SHARE", min=0, min_open=True)]
_NO_TESTS = {
    "min_confidence": 0.0,
    "max_reprojection": math.inf,
    "max_speed": math.inf,
    "length_tolerance": math.inf,
}


class SeqikSettings(MarkerReading):
    """The result is a `Fit`."""

    chains: Text = setting("A chain file, or the name of one of ours.", REQUIRED, flag="CHAINS")
    keypoints: Input = setting("Any marker file.", REQUIRED, flag="KEYPOINTS")
    output: Output = setting("The angles: CSV, MOT, NPZ...", REQUIRED)
    positions: Output = setting("The reconstructed keypoints; by default OUTPUT_positions.csv.")
    quality: Output = setting("Residuals and flags; by default OUTPUT_quality.csv.")
    degrees: Switch = setting("Write degrees, not radians.", False)
    limbs: Names = setting("Solve only this limb.", (), flag="--limb")
    rename: _Renaming = setting("What the file calls one of the chains' keypoints.", flag="--map")
    estimate_lengths: Switch = setting("Take each segment's median length from the data.", False)
    body_frame: _Trunk = setting(
        "Follow a turning trunk by three of its markers. SIDE is where the third lies: front, "
        "back, above or below."
    )
    up_axis: kinds.Axis = setting(
        "The keypoints' axis that points up, by default z; auto takes the one that the limbs point "
        "away from."
    )
    clean: Switch = setting("Remove the samples that fail any of the next four tests.", False)
    min_confidence: _Share = setting("Remove samples with a lower score; 0.6 when cleaning.")
    max_reprojection: _Pixels = setting("Remove those with a larger error; 15 when cleaning.")
    max_speed: _Speed = setting(
        "Remove those that leap away and back faster, in the file's unit each second (each frame, "
        "if it has no times). Cleaning takes it from the data."
    )
    length_tolerance: _Tolerance = setting(
        "Remove those that put a segment further from its median length; 0.4 when cleaning."
    )
    continuous: Switch = setting("Choose angles that never jump, over the whole recording.", False)
    head: Switch = setting("Write a fly's head and antenna angles to OUTPUT_head.", False)
    align: Switch = setting("Scale and move each limb onto its template first.", False)
    include_tip: Switch = setting("When aligning, scale by the last segment too.", False)
    free_base: Switch = setting("When aligning, don't pin each limb's base.", False)
    plots: kinds.OutputFolder = setting("A folder for plots of the angles and the keypoints.")
    animation: Output = setting("Measured and reconstructed keypoints in 3D, as GIF or MP4.")


def run(settings: SeqikSettings) -> Result:
    """Joint angles of limbs from their keypoints, one segment at a time.

    CHAINS is a YAML or JSON file, or one of mouse_forelimb, human_arm and fly. KEYPOINTS is any
    marker file.
    """
    if (settings.include_tip or settings.free_base) and not settings.align:
        keys = option("include_tip"), option("free_base"), option("align")
        raise LimbworkError("{} and {} need {}".format(*keys))
    changes: dict[str, Any] = {"segment_lengths": None} if settings.estimate_lengths else {}
    if settings.body_frame:
        changes["body_frame"] = seqik.BodyFrame(*settings.body_frame)
    loaded, rename = seqik.load_chains(settings.chains, limbs=settings.limbs), settings.rename or {}
    chains = {name: replace(chain, **changes) for name, chain in loaded.items()}
    names = {rename.get(n, n): None for chain in chains.values() for n in chain.marker_names}
    names |= {rename.get(n, n): None for n in seqik.head_keypoints(settings.align) * settings.head}
    reading: dict[str, Any] = {"names": list(names), "keep_units": True, "require_times": False}
    cleaning = _cleaning(settings)
    reading |= settings.reading(MarkerReading) | ({"fill_gaps": 0.0} if cleaning else {})
    keypoints = formats.read_keypoints(settings.keypoints, **reading)
    for key, kind in ("min_confidence", "confidence"), ("max_reprojection", "reprojection"):
        if (
            getattr(settings, key) not in (None, _NO_TESTS[key])
            and getattr(keypoints, kind) is None
        ):
            problem = f"it has no {kind} for its keypoints; leave {option(key)} out"
            raise FileError(settings.keypoints, problem)
    frames = plots.counts_frames(keypoints.markers) and not settings.given("rate", "times")
    if frames and 0 < settings.fill_gaps < 1:
        problem = f"it has no times, so {option('fill_gaps')} counts frames; give {option('rate')}"
        _core.warn("time-unit", f"{settings.keypoints}: {problem}", path=str(settings.keypoints))
    try:
        options = settings.given("align", "include_tip", "up_axis", "continuous", "head")
        options |= {"rename": rename, "pin_base": not settings.free_base, "cleaning": cleaning}
        fit = seqik.solve_markers(chains, keypoints, **options)
    except LimbworkError as error:
        raise FileError(settings.keypoints, str(error)) from None

    paths = {kind: path for kind, path, _ in STEP.named_outputs(settings)}
    formats.write_motion(paths["angles"], fit.angles, degrees=settings.degrees, as_frames=frames)
    formats.write_markers(paths["positions"], fit.reconstructed, as_frames=frames)
    formats.write_motion(paths["quality"], fit.quality, as_frames=frames)
    if fit.head is not None:
        formats.write_motion(paths["head"], fit.head, degrees=settings.degrees, as_frames=frames)
    if angles := paths.get("plots"):
        plots.plot_limb_angles(angles, fit)
        stems: list[str] = []
        for limb in fit.chains:
            stem = "".join(each if each.isalnum() else "_" for each in limb)
            stems.append(stem + f"_{len(stems) + 1}" * (stem in stems))
            plots.plot_limb_keypoints(angles.with_name(f"keypoints_{stems[-1]}.png"), fit, limb)
    if settings.animation:
        plots.animate_limbs(settings.animation, fit)
    return Result(fit, [_describe(fit, limb) for limb in fit.solutions])


def _cleaning(settings: SeqikSettings) -> seqik.Cleaning | None:
    """Without ``clean``, only the tests that are named. Gaps are filled after them."""
    if not ((named := settings.given(*_NO_TESTS)) or settings.clean):
        return None
    tests = named if settings.clean else _NO_TESTS | named
    return seqik.Cleaning(**tests, fill_gaps=settings.fill_gaps)


def _outputs(settings: SeqikSettings) -> list[tuple[Any, ...]]:
    output = settings.output
    positions = settings.positions or output.parent / f"{output.stem}_positions.csv"
    return [
        ("angles", output, motion_file),
        ("positions", positions, lambda path: motion_file(path, markers=True)),
        ("quality", settings.quality or output.parent / f"{output.stem}_quality.csv", motion_file),
        ("head", output.with_stem(f"{output.stem}_head") if settings.head else None, motion_file),
        ("plots", settings.plots and settings.plots / "angles.png"),
        ("animation", settings.animation, plots.check_animation),
    ]


def _describe(fit: seqik.Fit, limb: str) -> str:
    solution, unit = fit.solutions[limb], f" {fit.measured.units[0]}".rstrip()
    seen, misses = solution.residuals[~np.isnan(solution.residuals)], "no fit"
    if seen.size:
        misses = f"mean residual {seen.mean():.3g}{unit}, worst {seen.max():.3g}"
    flags = solution.missing, solution.at_limit, solution.undetermined
    missing, at_limit, undetermined = (np.count_nonzero(each.any(axis=1)) for each in flags)
    columns = [fit.angles.names.index(name) for name in fit.chains[limb].joint_names]
    jumps, restrained = fit.jumps[:, columns].sum(), solution.restrained.any(axis=1).sum()
    return (
        f"{limb}: {len(fit.angles)} frames, {misses}; {missing} with an angle missing, "
        f"{at_limit} at a limit, {undetermined} undetermined"
        + (f", {restrained} restrained" if restrained else "")
        + f"; {jumps} jump{'s' * int(jumps != 1)}"
    )


STEP = Step("seqik", SeqikSettings, run, _outputs)
