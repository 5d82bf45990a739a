"""``limbwork smooth``."""

import math
from typing import Any

import click

from limbwork.cli._options import motion_options

_CHANNELS_REPORTED = 5


@click.command("smooth")
@click.argument("source", metavar="IN", type=click.Path(dir_okay=False))
@click.argument("output", metavar="OUT", type=click.Path(dir_okay=False))
@click.option(
    "--method",
    type=click.Choice(["butterworth", "savgol"]),
    help="By default zero-lag Butterworth, or Savitzky-Golay if a window is given.",
)
@click.option(
    "--cutoff", type=click.FloatRange(min=0, min_open=True), metavar="HZ", help="By default 6."
)
@click.option("--window", default=0, show_default=False, help="Savgol's odd number of frames (35).")
@click.option("--order", default=0, show_default=False, help="Of the filter or polynomial (3).")
@motion_options
def command(
    source: str,
    output: str,
    method: str | None,
    cutoff: float | None,
    window: int,
    order: int,
    degrees: bool | None,
    **reading: Any,
) -> None:
    """Smooth a motion or markers, and say how much that changed.

    IN stays as it is. OUT has the same times and columns, and angles in degrees if IN has.
    """
    from limbwork import formats
    from limbwork.filters import Filter, smooth
    from limbwork.formats.recordings import peek

    method = method or ("savgol" if window else "butterworth")
    chosen = Filter(method, window=window, order=order, cutoff=cutoff or 0.0)
    inputs = [source, *filter(None, [reading["times"]])]
    if "markers" in peek(source)[1]:
        result = smooth(formats.read_markers(source, keep_units=True, **reading), filter=chosen)
        formats.write_markers(output, result.series, inputs=inputs)
    else:
        raw = formats.read_motion(source, keep_units=True, degrees=degrees, **reading)
        result = smooth(raw, filter=chosen)
        formats.write_motion(output, result.series, inputs=inputs)

    series = result.series
    click.echo(f"wrote {output}: {len(series)} frames, smoothed by {chosen}")
    for unit in dict.fromkeys(series.units):
        channels = [i for i, each in enumerate(series.units) if each == unit]
        rms = math.sqrt(sum(result.rms_change[channels] ** 2) / len(channels))
        channels.sort(key=lambda i: -result.largest_change[i])
        largest = ", ".join(
            f"{series.names[i]} {result.largest_change[i]:.3g}"
            for i in channels[:_CHANNELS_REPORTED]
        )
        click.echo(
            f"change in {unit or 'the columns of no stated unit'}: RMS {rms:.3g}; most in {largest}"
        )
