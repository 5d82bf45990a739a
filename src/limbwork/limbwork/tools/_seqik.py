"""``limbwork seqik``."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any

import click

from limbwork.errors import FileError, LimbworkError, option
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import formats, np, plots, seqik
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
    reading: dict[str, Any] = {"names": list(names), "keep_units": True, "require_times": False}
    markers = formats.read_markers(settings.keypoints, **reading | settings.reading(MarkerReading))
    try:
        aligning = settings.given("align", "include_tip") | {"pin_base": not settings.free_base}
        fit = seqik.solve_markers(chains, markers, rename=rename, **aligning)
    except LimbworkError as error:
        raise FileError(settings.keypoints, str(error)) from None

    paths = {kind: path for kind, path, _ in STEP.named_outputs(settings)}
    frames = plots.counts_frames(markers) and settings.rate is None and settings.times is None
    formats.write_motion(paths["angles"], fit.angles, degrees=settings.degrees, as_frames=frames)
    formats.write_markers(paths["positions"], fit.reconstructed, as_frames=frames)
    formats.write_motion(paths["quality"], fit.quality, as_frames=frames)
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


def _outputs(settings: SeqikSettings) -> list[tuple[Any, ...]]:
    output = settings.output
    positions = settings.positions or output.parent / f"{output.stem}_positions.csv"
    return [
        ("angles", output, motion_file),
        ("positions", positions, lambda path: motion_file(path, markers=True)),
        ("quality", settings.quality or output.parent / f"{output.stem}_quality.csv", motion_file),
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
    return (
        f"{limb}: {len(fit.angles)} frames, {misses}; {missing} with an angle missing, "
        f"{at_limit} at a limit, {undetermined} undetermined"
    )


STEP = Step("seqik", SeqikSettings, run, _outputs)
