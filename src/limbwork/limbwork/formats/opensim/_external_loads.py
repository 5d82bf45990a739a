"""OpenSim's external-loads files, which say what the columns of a force file act on."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from limbwork._core import PathLike, warn
from limbwork.formats.opensim._settings import Settings


@dataclass(frozen=True)
class ExternalForce:
    """A measured load on a body.

    Attributes:
        force, point, torque: The prefix that its three columns share, or "" for none. Without a
            point, the force acts at the body's origin.
        frame: The body in whose axes the force and the torque are given.
        point_frame: The body in whose frame the point is given.
    """

    body: str
    force: str = ""
    point: str = ""
    torque: str = ""
    _: KW_ONLY
    name: str = ""
    frame: str = "ground"
    point_frame: str = "ground"


@dataclass(frozen=True)
class ExternalLoads:
    """The forces that are switched on, the ``data`` file of their columns, and the XML files."""

    forces: tuple[ExternalForce, ...] = ()
    data: Path | None = None
    sources: tuple[Path, ...] = ()


def read_external_loads(path: PathLike) -> ExternalLoads:
    """Read an ExternalLoads file of OpenSim 2.3 or later."""
    loads = Settings.read(path, "ExternalLoads")
    kinematics = "external_loads_model_kinematics_file"
    members = loads.members(
        "ExternalForce",
        used="datafile",
        unused=f"{kinematics} lowpass_cutoff_frequency_for_load_kinematics",
    )
    if loads.text(kinematics):
        warn("setting-ignored", f"{path}: <{kinematics}> is ignored, as in OpenSim 4.6")
    forces = (
        each for each in members if each.flag("appliesForce", not each.flag("isDisabled", False))
    )
    return ExternalLoads(tuple(map(_force, forces)), loads.file("datafile"), tuple(loads.sources))


def _force(force: Settings) -> ExternalForce:
    force.expect(
        "appliesForce isDisabled applied_to_body force_expressed_in_body point_expressed_in_body "
        "force_identifier point_identifier torque_identifier",
        unused="data_source_name components",
    )

    def body(tag: str) -> str:
        return force.text(tag).rpartition("/")[2]

    if not body("applied_to_body"):
        raise force.error(f"'{force.name}' acts on no body; fill in <applied_to_body>")
    return ExternalForce(
        body("applied_to_body"),
        *(force.text(f"{part}_identifier") for part in ("force", "point", "torque")),
        name=force.name,
        frame=body("force_expressed_in_body") or "ground",
        point_frame=body("point_expressed_in_body") or "ground",
    )
