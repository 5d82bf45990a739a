"""The flags and the work of ``mechanism serial``."""

from collections.abc import Callable
from typing import Any

import click

from limbwork.cli._options import is_ankle
from limbwork.errors import FileError


def _numbers(_: click.Context, __: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(each) for each in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"give numbers with commas between them, not '{text}'") from None


def serial_options(function: Callable[..., None]) -> Any:
    """The arguments of `report_serial`, after the mechanisms."""
    for name, gist in (
        ("max-speed", "Likewise their speed, rad/s or m/s."),
        ("max-torque", "Likewise their torque, N·m or N."),
        ("armature", "The rotors' inertia after their gears, kg·m² or kg: one for all, or each."),
    ):
        function = click.option(f"--{name}", metavar="X,Y", callback=_numbers, help=gist)(function)
    return click.option("-o", "--output", metavar="FILE", help="Every pose, as CSV.")(function)


def report_serial(
    file: str, joints: str | None, motors: str | None, output: str | None, **drives: Any
) -> None:
    """Print what each mechanism of a file presents at its joints."""
    from limbwork._core import writing_together
    from limbwork.ankle import as_mechanism, legal_grid, load_ankle
    from limbwork.mechanism import SerialReport, chosen, write_serial_table

    with writing_together([output] if output else []):
        if is_ankle(file, joints, motors):
            leg = load_ankle(file)
            reports = [SerialReport(as_mechanism(leg), legal_grid(leg), **drives)]
        else:
            mechanisms = chosen(file, joints, motors)
            if mechanisms[1:] and any(drives.values()):
                problem = "this holds several mechanisms, and the motors' figures are those of one"
                raise FileError(file, f"{problem}; choose it with --joints and --motors")
            reports = [SerialReport(each, **drives) for each in mechanisms]
        click.echo("\n\n".join(map(str, reports)))
        if output:
            write_serial_table(output, reports)
    if output:
        click.echo(f"wrote {output}")
