"""OpenSim's external-loads files, which say what the columns of a force file act on."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from limbwork._core import PathLike
from limbwork.formats._complaints import warn_in
from limbwork.formats.opensim._settings import Settings, with_sources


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


@with_sources
def read_external_loads(path: PathLike) -> ExternalLoads:
    """Read an ExternalLoads file of OpenSim 2.3 or later."""
    loads = Settings.held_in(path, "ExternalLoads")
    kinematics = "external_loads_model_kinematics_file"
    unused = f"{kinematics} lowpass_cutoff_frequency_for_load_kinematics"
    members = loads.members("ExternalForce", used="datafile", unused=unused)
    if loads.text_of(kinematics):
        problem = f"<{kinematics}> is ignored, as in OpenSim 4.6"
        warn_in(path, "setting-ignored", problem, tag=kinematics)
    forces = (x for x in members if x.flag("appliesForce", not x.flag("isDisabled")))
    return ExternalLoads(tuple(map(_force, forces)), loads.file("datafile"))


def _force(force: Settings) -> ExternalForce:
    force.expect(
        "appliesForce isDisabled applied_to_body force_expressed_in_body point_expressed_in_body "
        "force_identifier point_identifier torque_identifier",
        unused="data_source_name components",
    )

    def body(tag: str) -> str:
        return force.text_of(tag).rpartition("/")[2]

    if not body("applied_to_body"):
        raise force.error(f"'{force.name}' acts on no body; fill in <applied_to_body>")
    return ExternalForce(
        body("applied_to_body"),
        *(force.text_of(f"{part}_identifier") for part in ("force", "point", "torque")),
        name=force.name,
        frame=body("force_expressed_in_body") or "ground",
        point_frame=body("point_expressed_in_body") or "ground",
    )
