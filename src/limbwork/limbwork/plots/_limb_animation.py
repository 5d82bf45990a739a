"""A sequential IK fit in 3D, as a film."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from limbwork._core import PathLike, atomic_output, import_extra
from limbwork.errors import FileError, LimbworkError
from limbwork.plots._figures import literal, new_figure
from limbwork.plots._limbs import MEASURED, counts_frames

if TYPE_CHECKING:
    from limbwork.seqik import Fit

_SIZE = 720, 640  # pixels; video encoders want multiples of 16
_DOTS_PER_INCH = 100
_FLATTEST = 0.4  # the shortest side of the box, as a share of the longest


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

    figure = new_figure(_SIZE[0] / _DOTS_PER_INCH, _SIZE[1] / _DOTS_PER_INCH)
    figure.set_dpi(_DOTS_PER_INCH)
    canvas: Any = FigureCanvasAgg(figure)
    axes: Any = figure.add_subplot(projection="3d", elev=elevation, azim=azimuth)
    _frame_scene(axes, fit, frames)
    lines: list[tuple[Any, Any]] = []
    first = 0
    for limb, chain in fit.chains.items():
        rows = slice(first, first := first + len(chain.keypoints))
        label = None if lines else "measured"
        (measured,) = axes.plot([], [], [], "o-", **MEASURED, ms=7, label=label, animated=True)
        (fitted,) = axes.plot([], [], [], "o-", lw=1.8, ms=4, label=literal(limb), animated=True)
        lines += [
            (measured, fit.measured.values[:, rows]),
            (fitted, fit.reconstructed.values[:, rows]),
        ]
    legend = figure.legend(loc="lower center", ncols=7, frameon=False, columnspacing=1)
    # By hand, as Ubuntu 24.04's matplotlib 3.6 can't put a legend outside the layout.
    taken = legend.get_window_extent(canvas.get_renderer()).y1 / figure.bbox.height
    layout: Any = figure.get_layout_engine()
    layout.set(rect=(0, taken, 1, 1 - taken))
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
    writer = _ffmpeg().write_frames(str(path), _SIZE, pix_fmt_in="rgba", fps=rate, quality=7)
    with contextlib.closing(writer):
        for picture in itertools.chain([None], pictures):  # None starts the encoder
            writer.send(picture)


def _ffmpeg() -> Any:
    return import_extra("imageio_ffmpeg", "Writing MP4", "imageio-ffmpeg")
