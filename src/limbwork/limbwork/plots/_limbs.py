"""A sequential IK fit: its angles and its keypoints over time, and a film of it in 3D."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from limbwork._core import (
    AXES,
    PathLike,
    atomic_output,
    import_extra,
    nearest_axis,
    rotation_between,
)
from limbwork.errors import FileError, LimbworkError, unknown_name
from limbwork.plots._figures import add_panels, literal, new_figure, save_figure
from limbwork.series import Series

if TYPE_CHECKING:
    from limbwork.seqik import Fit

_MEASURED: dict[str, Any] = {"color": "0.65", "linewidth": 3}
_FILLED: dict[str, Any] = {"color": "C2", "ls": "", "marker": "o", "mfc": "none", "label": "filled"}
_FLAGS = {"at a limit": "at_limit", "undetermined": "undetermined", "restrained": "restrained"}
_MARKS = {"at a limit": ".C3", "undetermined": ".C1", "restrained": ".C4", "jump": "xk"}
_FILM_SIZE = 720, 640  # pixels; video encoders want multiples of 16
_DOTS_PER_INCH = 100
_FLATTEST = 0.4  # the shortest side of the film's box, as a share of the longest


def counts_frames(series: Series) -> bool:
    """Whether the times are whole numbers, as those of a file that only numbers its frames are."""
    return not (series.times % 1).any()


def plot_limb_angles(path: PathLike, fit: "Fit", *, inputs: Iterable[PathLike] = ()) -> None:
    """Save every angle over time, a column for each limb or head, with flagged frames marked."""
    from limbwork.seqik import guessed_angles

    counts = [len(chain.joints) for chain in fit.chains.values()]
    names, values, times = fit.angles.names, fit.angles.values, fit.angles.times
    marks = {
        label: np.hstack([getattr(each, flag) for each in fit.solutions.values()])
        for label, flag in _FLAGS.items()
    } | {"jump": fit.jumps}
    if fit.head is not None:
        counts.append(len(fit.head.names))
        names, values = names + fit.head.names, np.hstack([values, fit.head.values])
    figure, grid = _panels(max(counts), len(counts))
    guessed, index = guessed_angles(fit), itertools.count()
    for column, count in zip(grid.T, counts, strict=True):
        for axes, j in zip(column[:count], index, strict=False):
            degrees, marker = np.degrees(values[:, j]), "." * (len(times) < 30) or None
            _trace(axes, times, degrees, guessed[:, j], linewidth=1.2, marker=marker)
            for label, flags in marks.items():
                if j < flags.shape[1] and flags[:, j].any():
                    axes.plot(
                        times[flags[:, j]], degrees[flags[:, j]], _MARKS[label], label=label, ms=4
                    )
            _finish(axes, names[j])
        for axes in column[count:]:
            axes.set_axis_off()
        column[count - 1].tick_params(labelbottom=True)
    _label(figure, fit, "angle (°)")
    save_figure(path, figure, inputs)


def _trace(axes: Any, times: Any, values: Any, filled: Any, **style: Any) -> None:
    """A line through what was measured, and rings where a gap was filled."""
    line = np.where(filled, np.nan, values)
    axes.plot(times, line, **{"color": "C0"} | style)
    is_gap = np.pad(np.isnan(line), 1, constant_values=True)
    if (alone := is_gap[:-2] & is_gap[2:] & ~is_gap[1:-1]).any():  # a line leaves these out
        axes.plot(times[alone], line[alone], ".", color=style.get("color", "C0"), ms=3)
    if filled.any():
        axes.plot(times[filled], values[filled], **_FILLED, ms=4)


def plot_limb_keypoints(
    path: PathLike, fit: "Fit", limb: str, *, inputs: Iterable[PathLike] = ()
) -> None:
    """Save x, y and z over time of one limb's keypoints, measured and reconstructed."""
    if limb not in fit.chains:
        raise LimbworkError(unknown_name("limb", limb, fit.chains))
    before = itertools.takewhile(lambda name: name != limb, fit.chains)
    first, names = sum(len(fit.chains[n].keypoints) for n in before), fit.chains[limb].keypoints
    figure, grid = _panels(len(names), 3)
    times, filled = fit.angles.times, _filled(fit)
    for (k, axis), axes in np.ndenumerate(grid):
        measured, fitted = (x.values[:, first + k, axis] for x in (fit.measured, fit.reconstructed))
        _trace(axes, times, measured, filled[:, first + k], **_MEASURED, label="measured")
        axes.plot(times, fitted, color="C0", linewidth=1.2, label="reconstructed")
        _finish(axes, f"{names[k]} {'xyz'[axis]}")
    _label(figure, fit, f"position ({fit.measured.units[0] or 'unit of the data'})")
    save_figure(path, figure, inputs)


def _filled(fit: "Fit") -> Any:
    return np.zeros(fit.measured.values.shape[:2], bool) if fit.filled is None else fit.filled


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
    drawn = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    if handles := {label: handle for each in drawn for handle, label in each}:
        figure.legend(handles.values(), handles, loc="upper right", ncols=5, frameon=False)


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
        elevation, azimuth: Where the camera stands, in degrees, above and round the limbs.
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
    # Limbs that follow a trunk have no up axis of their own, and keep the default.
    turn = rotation_between(AXES[next(iter(fit.chains.values())).up_axis], AXES["z"])
    seen, fitted = (each.values @ turn.T for each in (fit.measured, fit.reconstructed))
    _frame_scene(axes, np.vstack([seen[:: frames.step], fitted[:: frames.step]]), turn, fit)
    filled = _filled(fit)[..., None]
    seen, made_up = np.where(filled, np.nan, seen), np.where(filled, seen, np.nan)
    lines: list[tuple[Any, Any]] = []
    first = 0
    for limb, chain in fit.chains.items():
        rows = slice(first, first := first + len(chain.keypoints))
        label = None if lines else "measured"
        (measured,) = axes.plot([], [], [], "o-", **_MEASURED, ms=7, label=label, animated=True)
        (placed,) = axes.plot([], [], [], "o-", lw=1.8, ms=4, label=literal(limb), animated=True)
        lines += [(measured, seen[:, rows]), (placed, fitted[:, rows])]
    if filled.any():
        lines.append((axes.plot([], [], [], **_FILLED, ms=9, mew=2, animated=True)[0], made_up))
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


def _frame_scene(axes: Any, points: Any, turn: Any, fit: "Fit") -> None:
    """Equal scales on all three axes, around everything that will be shown."""
    points = np.ma.masked_invalid(points.reshape(-1, 3))
    low, high = points.min(axis=0).filled(0), points.max(axis=0).filled(0)
    sides = 1.05 * np.maximum(high - low, _FLATTEST * ((high - low).max() or 1.0))
    unit = fit.measured.units[0]
    for name, along, middle, side in zip("xyz", turn, (low + high) / 2, sides, strict=True):
        label = f"{nearest_axis(along, 0)}" + f" ({unit})" * bool(unit)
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
