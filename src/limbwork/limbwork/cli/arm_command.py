"""``limbwork arm``: the muscle arm."""

from pathlib import Path

import click

from limbwork.cli._options import FILE


@click.group("arm")
def command() -> None:
    """Describe a muscle arm, and train a controller through it."""


@command.command()
@click.argument("output", type=FILE)
def template(output: Path) -> None:
    """Write the desk arm's description to OUTPUT, to edit into an arm of your own."""
    from limbwork._core import atomic_output
    from limbwork.errors import FileError
    from limbwork.muscle import DESK_ARM_FILE

    if output.exists():
        raise FileError(output, "this exists, and may hold your edits; name a new file")
    with atomic_output(output) as scratch:
        scratch.write_bytes(DESK_ARM_FILE.read_bytes())
    click.echo(f"wrote {output}")


@command.command()
@click.option("-o", "--output", type=FILE, default="controller.npz", help="The weights.")
@click.option("--plot", type=FILE, help="A PNG, SVG or PDF.  [default: OUTPUT as .png]")
@click.option("--arm", type=FILE, help="Links and muscles, in YAML.  [default: the desk arm]")
@click.option("--iterations", default=400, help="Steps of the optimiser.")
@click.option("--batch", default=128, help="Reaches in each iteration.")
@click.option("--hidden", default=64, help="Units in the recurrent layer.")
@click.option("--delay", default=0.04, help="Seconds by which feedback is late, in steps of 0.02.")
@click.option("--seed", default=0, help="The same seed gives the same controller.")
def train(output: Path, plot: Path | None, arm: Path | None, delay: float, **settings: int) -> None:
    """Train a recurrent controller to reach for targets, from delayed feedback and with noise."""
    from limbwork._core import writing_together
    from limbwork.muscle import save_controller, train_controller
    from limbwork.plots import picture_format, plot_training

    import torch  # isort: skip (after the muscle arm, which says how to install it)

    plot = plot or output.with_suffix(".png")
    picture_format(plot)
    torch.set_num_threads(1)  # the network is too small to gain from more
    with writing_together([output, plot]):
        training = train_controller(arm, delay=delay, progress=True, **settings)
        save_controller(output, training.controller)
        plot_training(plot, training)
    errors = training.errors * 1e3
    click.echo(
        f"{len(errors)} unseen targets, noise on: mean miss {errors.mean():.1f} mm, "
        f"worst {errors.max():.1f} mm\nwrote {output} and {plot}"
    )
