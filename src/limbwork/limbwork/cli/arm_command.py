"""``limbwork arm``: the muscle arm."""

from pathlib import Path
from typing import Any

import click

from limbwork.cli._options import FILE

# As `tasks.NAMES`, which would cost --help the import of torch.
_TASKS = ("reach", "centre-out", "hold", "track", "curl-field", "write")


@click.group("arm")
def command() -> None:
    """Describe a muscle arm, train a controller through it, and let it write."""


@command.command()
@click.argument("output", type=FILE)
@click.option("--arm", type=click.Choice(["desk", "arm26"]), default="desk", help="Which to copy.")
def template(output: Path, arm: str) -> None:
    """Write an arm's description to OUTPUT, to edit into an arm of your own."""
    from limbwork._core import atomic_output
    from limbwork.errors import FileError
    from limbwork.muscle import SHIPPED_ARMS

    if output.exists():
        raise FileError(output, "this exists, and may hold your edits; name a new file")
    with atomic_output(output) as scratch:
        scratch.write_bytes(SHIPPED_ARMS[arm].read_bytes())
    click.echo(f"wrote {output}")


@command.command()
@click.option(
    "--task", type=click.Choice(_TASKS), default="reach", show_default=True, help="What to learn."
)
@click.option("-o", "--output", type=FILE, default="controller.npz", help="The weights.")
@click.option("--plot", type=FILE, help="A PNG, SVG or PDF.  [default: OUTPUT as .png]")
@click.option(
    "--arm", type=FILE, help="A YAML file of links and muscles, or arm26.  [default: desk]"
)
@click.option(
    "--iterations", type=int, help="The optimiser's steps.  [default: 400; to write, 5000]"
)
@click.option("--batch", type=int, help="Trials in each iteration.  [default: 128; to write, 32]")
@click.option("--hidden", type=int, help="Units in the recurrent layer.  [default: 64]")
@click.option("--delay", default=0.04, help="Seconds by which feedback is late, in steps of 0.02.")
@click.option("--seed", default=0, help="The same seed gives the same controller.")
def train(task: str, output: Path, plot: Path | None, arm: Path | None, **given: Any) -> None:
    """Train a recurrent controller on a task, from delayed feedback and with noise."""
    from limbwork._core import writing_together
    from limbwork.muscle import save_controller, train_controller, train_writer
    from limbwork.plots import plot_ink, plot_training

    plot = _prepare(output, plot)
    settings = {name: value for name, value in given.items() if value is not None}
    with writing_together([output, plot]):
        if task == "write":
            writer = train_writer(arm, progress=True, **settings)
            save_controller(output, writer.controller)
            plot_ink(plot, writer.ink)
            result = f"an unseen text, noise on: {_strays(writer.ink)}"
        else:
            training = train_controller(arm, task=task, progress=True, **settings)
            save_controller(output, training.controller)
            plot_training(plot, training)
            result = f"{len(training.errors)} unseen targets, noise on: {_misses(training.errors)}"
            if training.loaded_errors is not None:
                result += f"\nunder a load of 5 N: {_misses(training.loaded_errors)}"
    click.echo(f"{result}\nwrote {output} and {plot}")


@command.command()
@click.argument("controller", type=FILE)
@click.argument("text", required=False)
@click.option("--strokes", type=FILE, help="In place of TEXT: a CSV of time,x,y,pressure.")
@click.option("-o", "--output", type=FILE, default="ink.csv", show_default=True, help="The ink.")
@click.option("--plot", type=FILE, help="A PNG, SVG or PDF.  [default: OUTPUT as .png]")
@click.option(
    "--font",
    type=click.Choice(["print", "script"]),
    help="The hand; script joins its letters.  [default: print]",
)
@click.option("--height", type=float, help="A capital's height, in m.  [default: 0.012]")
@click.option("--width", type=float, help="A line's width, in m.  [default: 0.2]")
@click.option("--speed", type=float, help="A factor on a hand's pace.  [default: 1]")
@click.option(
    "--origin",
    type=(float, float),
    metavar="X Y",
    help="Where the text begins, in m from the shoulder.  [default: in front of the arm]",
)
@click.option("--noise/--no-noise", default=True, help="Whether the muscles' commands are noisy.")
@click.option("--seed", default=0, help="The seed of the noise.")
def write(
    controller: Path,
    text: str | None,
    strokes: Path | None,
    output: Path,
    plot: Path | None,
    noise: bool,
    seed: int,
    **given: Any,
) -> None:
    """Let CONTROLLER, from `train --task write`, write TEXT or follow strokes."""
    layout = {name: value for name, value in given.items() if value is not None}
    if (text is None) == (strokes is None):
        raise click.UsageError("give either a TEXT or --strokes")
    if strokes and layout:
        raise click.UsageError(f"--{min(layout)} lays out a TEXT, and can't change --strokes")

    from limbwork import handwriting, muscle
    from limbwork._core import writing_together
    from limbwork.plots import plot_ink

    plot = _prepare(output, plot)
    with writing_together([output, plot]):
        writer = muscle.load_controller(controller)
        if strokes:
            goal = handwriting.read_strokes(strokes)
        else:
            page = muscle.page_origin(muscle.arm_for(writer), layout.get("width"))
            goal = handwriting.text_strokes(str(text), origin=layout.pop("origin", page), **layout)
        ink = muscle.write(writer, goal, seed=seed, noise=noise)
        handwriting.write_ink(output, ink)
        plot_ink(plot, ink)
    seconds = ink.times[-1] - ink.times[0]
    click.echo(f"{seconds:.1f} s of writing: {_strays(ink)}\nwrote {output} and {plot}")


def _prepare(output: Path, plot: Path | None) -> Path:
    """Returns the picture's name, checked."""
    from limbwork.plots import picture_format

    import torch  # isort: skip (after the muscle arm, which says how to install it)

    torch.set_num_threads(1)  # the network is too small to gain from more
    picture_format(plot := plot or output.with_suffix(".png"))
    return plot


def _misses(errors: Any) -> str:
    return f"mean miss {errors.mean() * 1e3:.1f} mm, worst {errors.max() * 1e3:.1f} mm"


def _strays(ink: Any) -> str:
    return f"mean error {ink.mean_error * 1e3:.2f} mm, worst {ink.worst_error * 1e3:.2f} mm"
