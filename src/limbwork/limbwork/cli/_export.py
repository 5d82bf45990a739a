"""``limbwork mechanism export``."""

from pathlib import Path

import click

from limbwork.cli._options import choosing, is_ankle
from limbwork.errors import FileError, option


@click.command("export")
@choosing
@click.option("--mirror", is_flag=True, help="Of an ankle geometry, export the other leg.")
@click.option("--name", help="What the header's names start with; by default the output's stem.")
@click.option("-o", "--output", metavar="NAME.h", required=True, help="The header to write.")
def export(
    file: str, joints: str | None, motors: str | None, mirror: bool, name: str | None, output: str
) -> None:
    """Write one mechanism of FILE as a C99 header: its maps, Jacobian, torques and clamp.

    FILE may also be an ankle's geometry file.
    """
    from limbwork import ankle, mechanism
    from limbwork._core import write_text, writing_together

    name = Path(output).stem if name is None else name
    with writing_together([output]):
        if is_ankle(file, joints, motors):
            leg = ankle.load_ankle(file)
            text = ankle.c_header(ankle.mirror_leg(leg) if mirror else leg, name)
        elif mirror:
            problem = f"{option('mirror')} is for an ankle's geometry file"
            raise FileError(file, f"{problem}; name the other side's joints and motors instead")
        else:
            found = mechanism.load_mechanism(file, joints=joints, motors=motors)
            text = mechanism.c_header(found, name)
        write_text(output, text)
    click.echo(f"wrote {output}")
