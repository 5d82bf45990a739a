"""``limbwork seqik``: joint angles of limbs from a file of keypoints."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from limbwork.cli._options import FILE, marker_options
from limbwork.errors import FileError, LimbworkError

if TYPE_CHECKING:
    from limbwork.seqik import Fit


def _parse_map(_: click.Context, __: click.Parameter, entries: tuple[str, ...]) -> dict[str, str]:
    pairs = [entry.partition("=")[::2] for entry in entries]
    if not all(name and source for name, source in pairs):
        raise click.BadParameter("write it as KEYPOINT=MARKER")
    return {name.strip(): source.strip() for name, source in pairs}


@click.command("seqik")
@click.argument("chain_file", metavar="CHAINS")
@click.argument("keypoints", type=FILE)
@click.option("-o", "--output", type=FILE, required=True, help="The angles: CSV, MOT, NPZ...")
@click.option("--positions", type=FILE, help="Reconstructed keypoints [OUTPUT_positions.csv].")
@click.option("--quality", type=FILE, help="Residuals and flags [OUTPUT_quality.csv].")
@click.option("--degrees", is_flag=True, help="Write degrees, not radians.")
@click.option("--limb", "limbs", multiple=True, help="Solve only this limb. Repeatable.")
@click.option(
    "--map",
    "rename",
    multiple=True,
    metavar="KEYPOINT=MARKER",
    callback=_parse_map,
    help="What the file calls one of the chains' keypoints. Repeatable.",
)
@click.option("--estimate-lengths", is_flag=True, help="Take segment lengths from the data.")
@click.option(
    "--body-frame",
    type=(str, str, str, click.Choice(["front", "back", "above", "below"])),
    metavar="LEFT RIGHT THIRD SIDE",
    help="Follow a turning trunk by three of its markers. SIDE is where the third lies: front, "
    "back, above or below.",
)
@click.option("--align", is_flag=True, help="Scale and move each limb onto its template first.")
@click.option("--include-tip", is_flag=True, help="With --align: scale by the last segment too.")
@click.option("--free-base", is_flag=True, help="With --align: don't pin each limb's base.")
@click.option(
    "--plots",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for plots of the angles, and of measured against reconstructed keypoints.",
)
@click.option("--animation", type=FILE, help="Both sets of keypoints in 3D, as GIF or MP4.")
@marker_options
def command(
    chain_file: str,
    keypoints: Path,
    output: Path,
    positions: Path | None,
    quality: Path | None,
    degrees: bool,
    limbs: tuple[str, ...],
    rename: dict[str, str],
    estimate_lengths: bool,
    body_frame: tuple[str, str, str, str] | None,
    align: bool,
    include_tip: bool,
    free_base: bool,
    plots: Path | None,
    animation: Path | None,
    **reading: Any,
) -> None:
    """Joint angles of limbs from their keypoints, one segment at a time.

    CHAINS is a YAML or JSON file, or one of mouse_forelimb, human_arm and fly. KEYPOINTS is any
    marker file.
    """
    from limbwork import formats, seqik
    from limbwork import plots as pictures
    from limbwork.plots import check_animation, counts_frames

    if (include_tip or free_base) and not align:
        raise click.UsageError("--include-tip and --free-base need --align")
    positions = positions or output.with_name(f"{output.stem}_positions.csv")
    quality = quality or output.with_name(f"{output.stem}_quality.csv")
    inputs: list[Any] = [chain_file, keypoints, *filter(None, [reading["times"]])]
    _check_outputs(inputs, output, positions, quality)
    if animation:
        check_animation(animation)
    changes: dict[str, Any] = {"segment_lengths": None} if estimate_lengths else {}
    if body_frame:
        changes["body_frame"] = seqik.BodyFrame(*body_frame)
    loaded = seqik.load_chains(chain_file, limbs=limbs)
    chains = {name: replace(chain, **changes) for name, chain in loaded.items()}
    names = {rename.get(n, n): None for chain in chains.values() for n in chain.marker_names}
    markers = formats.read_markers(
        keypoints, names=list(names), keep_units=True, require_times=False, **reading
    )
    try:
        fit = seqik.solve_markers(
            chains,
            markers,
            rename=rename,
            align=align,
            include_tip=include_tip,
            pin_base=not free_base,
        )
    except LimbworkError as error:
        raise FileError(keypoints, str(error)) from None

    as_frames = counts_frames(markers) and not (reading["rate"] or reading["times"])
    formats.write_motion(output, fit.angles, degrees=degrees, inputs=inputs, as_frames=as_frames)
    formats.write_markers(positions, fit.reconstructed, inputs=inputs, as_frames=as_frames)
    formats.write_motion(quality, fit.quality, inputs=inputs, as_frames=as_frames)
    _summarise(fit)
    if plots:
        pictures.plot_limb_angles(plots / "angles.png", fit, inputs=inputs)
        for limb in fit.chains:
            stem = "".join(each if each.isalnum() else "_" for each in limb)
            pictures.plot_limb_keypoints(plots / f"keypoints_{stem}.png", fit, limb, inputs=inputs)
    if animation:
        pictures.animate_limbs(animation, fit, inputs=inputs)
    written = filter(None, [output, positions, quality, plots, animation])
    click.echo(f"wrote {', '.join(map(str, written))}")


def _check_outputs(inputs: list[Any], angles: Path, positions: Path, quality: Path) -> None:
    """Refuse before anything is written, so that no set of results is left half new."""
    from limbwork.errors import unknown_name
    from limbwork.formats.recordings import MARKER_SUFFIXES, MOTION_SUFFIXES

    taken = [Path(each).resolve() for each in inputs]
    for output in (angles, positions, quality):
        if output.resolve() in taken:
            raise FileError(output, "this is an input, or another output; name a different file")
        taken.append(output.resolve())
        suffixes = MARKER_SUFFIXES if output is positions else MOTION_SUFFIXES
        if output.suffix.lower() not in suffixes:
            raise FileError(output, unknown_name("suffix", output.suffix, suffixes))


def _summarise(fit: "Fit") -> None:
    import numpy as np

    unit = f" {fit.measured.units[0]}".rstrip()
    for limb, solution in fit.solutions.items():
        seen = solution.residuals[~np.isnan(solution.residuals)]
        misses = (
            f"mean residual {seen.mean():.3g}{unit}, worst {seen.max():.3g}"
            if seen.size
            else "no fit"
        )
        flags = solution.missing, solution.at_limit, solution.undetermined
        missing, at_limit, undetermined = (np.count_nonzero(each.any(axis=1)) for each in flags)
        click.echo(
            f"{limb}: {len(fit.angles)} frames, {misses}; {missing} with an angle missing, "
            f"{at_limit} at a limit, {undetermined} undetermined"
        )
