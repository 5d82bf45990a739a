"""What ``mechanism calibrate`` and ``ankle calibrate`` share: their flags, and their work."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from limbwork.errors import FileError, LimbworkError

if TYPE_CHECKING:
    from limbwork.mechanism import Calibration, Mechanism

_OPTIONS = (
    click.argument("log"),
    click.option("-o", "--output", metavar="FILE", required=True, help="The new geometry, YAML."),
    click.option(
        "--fit",
        metavar="A,B",
        multiple=True,
        help="Besides the zero offsets: the rods' lengths, their anchors, their ends on the cranks."
        " All three are lengths,anchors,cranks.",
    ),
    click.option(
        "--motor-columns", metavar="A,B", help="The log's names for the motors, in order."
    ),
    click.option("--joint-columns", metavar="A,B", help="Those for the measured joints."),
    click.option("--motor-topic", metavar="TOPIC", help="Of a bag, if several have the motors."),
    click.option("--joint-topic", metavar="TOPIC", help="Likewise for the joints."),
    click.option("--joint-log", metavar="FILE", help="The joints' file, if they have their own."),
    click.option("--in-degrees", is_flag=True, help="The log's angles are in degrees."),
    click.option("--motors-in-degrees", is_flag=True, help="Only the motors are."),
    click.option("--joints-in-degrees", is_flag=True, help="Only the joints are."),
    click.option(
        "--lag",
        metavar="SECONDS",
        default=0.0,
        help="About how late the joints are stamped. The fit refines it.",
    ),
)


def calibrating(function: Callable[..., None]) -> Any:
    """The arguments of `calibrate_ankle_file` and `calibrate_mechanisms`, after the geometry."""
    for each in reversed(_OPTIONS):
        function = each(function)
    return function


def calibrate_ankle_file(file: str, log: str, output: str, **options: Any) -> None:
    """Fit an ankle geometry, and save it as one."""
    from limbwork._core import writing_together
    from limbwork.ankle import as_mechanism, check_ankle, load_ankle, save_ankle, with_calibration

    with writing_together([output]):
        leg = load_ankle(file)
        found = _calibrated(as_mechanism(leg), log, **options)
        save_ankle(output, with_calibration(leg, found), _note(file, log, [found]))
    _finish(output, [*check_ankle(load_ankle(output)).problems])


def calibrate_mechanisms(
    file: str, joints: str | None, motors: str | None, log: str, output: str, **options: Any
) -> None:
    """Fit those of a file's mechanisms that the log has, and save them all."""
    from limbwork._core import writing_together
    from limbwork.mechanism import NotLoggedError, check_mechanism, chosen, save_mechanism

    with writing_together([output]):
        mechanisms, found, absent = chosen(file, joints, motors), [], []
        if mechanisms[1:] and (options["motor_columns"] or options["joint_columns"]):
            problem = "this holds several mechanisms, and the columns can be those of only one"
            raise FileError(file, f"{problem}; choose it with --joints and --motors")
        for each in mechanisms:
            try:
                found.append(_calibrated(each, log, **options))
            except NotLoggedError as error:
                absent.append((each.name, error))
        if not found:
            raise absent[0][1]
        for name, complaint in absent:
            click.echo(f"{name} is left as it was: {complaint.problem.partition('. ')[0]}")
        fitted = [each.mechanism for each in found]
        save_mechanism(output, fitted, _note(file, log, found))
    _finish(output, [f"{x.name}: {y}" for x in fitted for y in check_mechanism(x).problems])


def _calibrated(
    mechanism: "Mechanism", log: str, fit: tuple[str, ...], lag: float, **reading: Any
) -> "Calibration":
    from limbwork.mechanism import calibrate, read_log

    both = reading.pop("in_degrees")
    roles = [x for x in ("motors", "joints") if reading.pop(f"{x}_in_degrees") or both]
    degrees: Any = roles[0] if len(roles) == 1 else bool(roles)
    motors, joints = read_log(mechanism, log, degrees=degrees, **reading)
    click.echo(f"{mechanism.name}: {', '.join(motors.names)} against {', '.join(joints.names)}")
    try:
        found = calibrate(mechanism, motors, joints, fit=",".join(fit), lag=lag)
    except LimbworkError as error:
        raise FileError(log, str(error), mechanism.name) from None
    click.echo(f"{found}\n")
    return found


def _note(file: str, log: str, found: "list[Calibration]") -> str:
    tables = (f"\n{each.mechanism.name}\n{each}" for each in found)
    return "\n".join([f"{Path(file).name}, calibrated with {Path(log).name}.", *tables])


def _finish(output: str, problems: list[str]) -> None:
    click.echo(f"wrote {output}")
    if problems:
        raise FileError(output, f"this must not be used as it is: {'. Also, '.join(problems)}")
