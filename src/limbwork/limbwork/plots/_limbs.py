"""A sequential IK fit: its angles and its keypoints over time, and a film of it in 3D."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from limbwork._core import PathLike, atomic_output, import_extra
from limbwork.errors import FileError, LimbworkError, unknown_name
from limbwork.plots._figures import add_panels, literal, new_figure, save_figure
from limbwork.series import Series

if TYPE_CHECKING:
    from limbwork.seqik import Fit

_MEASURED: dict[str, Any] = {"color": "0.65", "linewidth": 3}
_FILM_SIZE = 720, 640  # pixels; video encoders want multiples of 16
_DOTS_PER_INCH = 100
_FLATTEST = 0.4  # the shortest side of the film's box, as a share of the longest


def counts_frames(series: Series) -> bool:
    """Whether the times are whole numbers, as those of a file that only numbers its frames are."""
    return not (series.times % 1).any()


def plot_limb_angles(path: PathLike, fit: "Fit", *, inputs: Iterable[PathLike] = ()) -> None:
    """Save every joint's angle over time, a column for each limb, with flagged frames marked."""
    rows, times = max(len(chain.joints) for chain in fit.chains.values()), fit.angles.times
    figure, grid = _panels(rows, len(fit.chains))
    for column, (limb, chain) in zip(grid.T, fit.chains.items(), strict=True):
        solution = fit.solutions[limb]
        for j, (axes, name) in enumerate(zip(column, chain.joint_names, strict=False)):
            degrees = np.degrees(solution.angles[:, j])
            axes.plot(times, degrees, linewidth=1.2, marker="." * (len(times) < 30) or None)
            for flags, color, label in (
                (solution.at_limit[:, j], "C3", "at a limit"),
                (solution.undetermined[:, j], "C1", "undetermined"),
            ):
                axes.plot(times[flags], degrees[flags], ".", color=color, ms=4, label=label)
            _finish(axes, name)
        for axes in column[len(chain.joints) :]:
            axes.set_axis_off()
        column[len(chain.joints) - 1].tick_params(labelbottom=True)
    _label(figure, fit, "angle (°)")
    save_figure(path, figure, inputs)


def plot_limb_keypoints(
    path: PathLike, fit: "Fit", limb: str, *, inputs: Iterable[PathLike] = ()
) -> None:
    """Save x, y and z over time of one limb's keypoints, measured and reconstructed."""
    if limb not in fit.chains:
        raise LimbworkError(unknown_name("limb", limb, fit.chains))
    before = itertools.takewhile(lambda name: name != limb, fit.chains)
    first, names = sum(len(fit.chains[n].keypoints) for n in before), fit.chains[limb].keypoints
    figure, grid = _panels(len(names), 3)
    for (k, axis), axes in np.ndenumerate(grid):
        for series, style in (
            (fit.measured, {**_MEASURED, "label": "measured"}),
            (fit.reconstructed, {"linewidth": 1.2, "label": "reconstructed"}),
        ):
            axes.plot(series.times, series.values[:, first + k, axis], **style)
        _finish(axes, f"{names[k]} {'xyz'[axis]}")
    _label(figure, fit, f"position ({fit.measured.units[0] or 'unit of the data'})")
    save_figure(path, figure, inputs)


def _panels(rows: int, columns: int) -> tuple[Any, Any]:
    """A grid with margins fixed in inches: a layout engine takes many seconds over six legs."""
    width, height = max(9, 3.6 * columns), 1.2 + 1.5 * rows
    figure = new_figure(width, height, layout="none")
    figure.subplots_adjust(left=1 / width, right=1 - 0.2 / width, wspace=0.22)
    figure.subplots_adjust(bottom=0.7 / height, top=1 - 0.7 / height, hspace=0.35)
    return figure, add_panels(figure, rows, columns)


def _finish(axes: Any, title: str) -> None:
    axes.set_title(literal(title), fontsize="medium", loc="left", y=1)
    axes.locator_params(nbins=5)


def _label(figure: Any, fit: "Fit", quantity: str) -> None:
    figure.supxlabel("frame" if counts_frames(fit.angles) else "time (s)")
    figure.supylabel(quantity, x=0.1 / figure.get_figwidth())
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="upper right", ncols=2, frameon=False)


def check_animation(path: PathLike) -> None:
    """Refuse, before any work, a film that could not be written."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".gif", ".mp4"):
        raise FileError(path, "an animation's name must end in .gif or .mp4")
    if suffix == ".mp4":
        _ffmpeg()


def animate_limbs(
    path: PathLike,
    fit: "Fit",
    *,
    rate: float = 25.0,
    most_pictures: int = 500,
    elevation: float = 20.0,
    azimuth: float = -50.0,
    inputs: Iterable[PathLike] = (),
) -> None:
    """Save the measured and the reconstructed limbs in motion, as GIF or MP4.

    Args:
        rate: Pictures a second. Each shows the time of its frame.
        most_pictures: A longer recording is shown by every second frame, or third, and so on.
        elevation, azimuth: Where the camera stands, in degrees, with z up.
    """
    check_animation(path)
    if not (0 < rate <= 100 and most_pictures >= 1):
        raise LimbworkError("rate must be above 0 and at most 100, and most_pictures at least 1")
    if not np.isfinite(fit.measured.values).any():
        raise FileError(path, "no keypoint is ever seen, so there is nothing to show")
    frames = range(0, len(fit.angles), math.ceil(len(fit.angles) / most_pictures))
    pictures = _draw(fit, frames, elevation, azimuth)
    with atomic_output(path, inputs) as scratch:
        (_write_gif if scratch.suffix.lower() == ".gif" else _write_mp4)(scratch, pictures, rate)


def _draw(fit: "Fit", frames: range, elevation: float, azimuth: float) -> Iterator[Any]:
    """RGBA pictures, each valid until the next. The axes are drawn only once."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    figure = new_figure(_FILM_SIZE[0] / _DOTS_PER_INCH, _FILM_SIZE[1] / _DOTS_PER_INCH)
    figure.set_dpi(_DOTS_PER_INCH)
    canvas: Any = FigureCanvasAgg(figure)
    axes: Any = figure.add_subplot(projection="3d", elev=elevation, azim=azimuth)
    _frame_scene(axes, fit, frames)
    lines: list[tuple[Any, Any]] = []
    first = 0
    for limb, chain in fit.chains.items():
        rows = slice(first, first := first + len(chain.keypoints))
        label = None if lines else "measured"
        (measured,) = axes.plot([], [], [], "o-", **_MEASURED, ms=7, label=label, animated=True)
        (fitted,) = axes.plot([], [], [], "o-", lw=1.8, ms=4, label=literal(limb), animated=True)
        lines += [
            (measured, fit.measured.values[:, rows]),
            (fitted, fit.reconstructed.values[:, rows]),
        ]
    legend = figure.legend(loc="lower center", ncols=7, frameon=False, columnspacing=1)
    # By hand, as Ubuntu 24.04's matplotlib 3.6 can't put a legend outside the layout.
    taken = legend.get_window_extent(canvas.get_renderer()).y1 / figure.bbox.height
    figure.get_layout_engine().set(rect=(0, taken, 1, 1 - taken))
    for sample in legend.get_lines():
        sample.set_animated(False)
    clock = figure.text(0.03, 0.95, "", animated=True)
    stamp = "frame {:.0f}" if counts_frames(fit.angles) else "{:.3f} s"
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for frame in frames:
        canvas.restore_region(background)
        for line, points in lines:
            line.set_data_3d(*points[frame].T)
            axes.draw_artist(line)
        clock.set_text(stamp.format(fit.angles.times[frame]))
        figure.draw_artist(clock)
        yield np.asarray(canvas.buffer_rgba())


def _frame_scene(axes: Any, fit: "Fit", frames: range) -> None:
    """Equal scales on all three axes, around everything that will be shown."""
    points = np.vstack([each.values[:: frames.step] for each in (fit.measured, fit.reconstructed)])
    points = np.ma.masked_invalid(points.reshape(-1, 3))
    low, high = points.min(axis=0).filled(0), points.max(axis=0).filled(0)
    sides = 1.05 * np.maximum(high - low, _FLATTEST * ((high - low).max() or 1.0))
    unit = fit.measured.units[0]
    for name, middle, side in zip("xyz", (low + high) / 2, sides, strict=True):
        label = f"{name} ({unit})" if unit else name
        axes.set(**{f"{name}lim": (middle - side / 2, middle + side / 2), f"{name}label": label})
        axes.locator_params(axis=name, nbins=4)
    axes.set_box_aspect(sides, zoom=0.92)


def _write_gif(path: Path, pictures: Iterator[Any], rate: float) -> None:
    from PIL import Image

    images = (Image.fromarray(picture).convert("RGB") for picture in pictures)
    first = next(images).quantize(128)
    others = (image.quantize(palette=first, dither=Image.Dither.NONE) for image in images)
    first.save(
        path, save_all=True, append_images=others, duration=1000 / rate, loop=0, optimize=False
    )


def _write_mp4(path: Path, pictures: Iterator[Any], rate: float) -> None:
    writer = _ffmpeg().write_frames(str(path), _FILM_SIZE, pix_fmt_in="rgba", fps=rate, quality=7)
    with contextlib.closing(writer):
        for picture in itertools.chain([None], pictures):  # None starts the encoder
            writer.send(picture)


def _ffmpeg() -> Any:
    return import_extra("imageio_ffmpeg", "Writing MP4", "imageio-ffmpeg")
