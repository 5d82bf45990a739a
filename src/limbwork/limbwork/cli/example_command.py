"""``limbwork example``."""

import shlex

import click


@click.command("example", short_help="Write a small simulated study.")
@click.argument("folder", metavar="DIR")
@click.option("--gait", is_flag=True, help="Walks over force plates, as raw C3D files.")
@click.option("--markerless", is_flag=True, help="Walks as noisy keypoints, two of them faulty.")
def command(folder: str, gait: bool, markerless: bool) -> None:
    """Write a small study into the new folder DIR: a model, markers and ground reactions."""
    from limbwork.study import write_example

    study = write_example(folder, gait=gait, markerless=markerless)
    click.echo(f"Wrote the example. Now try: limbwork run {shlex.quote(str(study))}")
