"""The sets in OpenSim's setup files: IK tasks, measurements, scale factors and external loads."""

import collections
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from limbwork._core import PathLike
from limbwork.formats._complaints import warn_in
from limbwork.formats.opensim._settings import Settings, with_sources

_VALUE_TYPES = ("default_value", "manual_value", "from_file")
_BODIES = "applied_to_body force_expressed_in_body point_expressed_in_body"
_COLUMNS = "force_identifier point_identifier torque_identifier"


@dataclass(frozen=True)
class MarkerTask:
    """How much one marker counts in inverse kinematics."""

    name: str
    weight: float = 1.0
    apply: bool = True


@dataclass(frozen=True)
class CoordinateTask:
    """A pull of one coordinate towards a target.

    Attributes:
        value_type: The target is the model's "default_value", the "manual_value" in ``value``
            (rad or m), or comes "from_file".
    """

    name: str
    weight: float = 1.0
    apply: bool = True
    value_type: str = "default_value"
    value: float = 0.0


@dataclass(frozen=True)
class TaskSet:
    """The tasks of inverse kinematics, those that are not applied included."""

    markers: tuple[MarkerTask, ...] = ()
    coordinates: tuple[CoordinateTask, ...] = ()


@dataclass(frozen=True)
class Measurement:
    """A scale factor: the mean, over marker pairs, of the measured over the model's distance.

    Attributes:
        bodies: Each body that it scales, with the axes along which: ``("femur_r", "xyz")``.
    """

    name: str
    pairs: tuple[tuple[str, str], ...]
    bodies: tuple[tuple[str, str], ...]


ManualFactors = tuple[tuple[str, tuple[float, float, float]], ...]


def read_task_set(path: PathLike) -> TaskSet:
    """Read an IKTaskSet file, or the tasks of an IK setup."""
    settings = Settings.held_in(path, "IKTaskSet", "InverseKinematicsTool", "IKTool")
    whole = settings.tag == "IKTaskSet"
    return parse_tasks(settings if whole else settings.child("IKTaskSet"))


def parse_tasks(settings: Settings) -> TaskSet:
    markers, coordinates = [], []
    applied: collections.Counter[tuple[str, str]] = collections.Counter()
    for task in settings.members("IKMarkerTask", "IKCoordinateTask"):
        kind, apply, weight = task.tag, task.flag("apply", True), task.weight("weight", 0.0)
        applied[kind, task.name] += apply
        if not task.name:
            raise task.error(f'this {kind} has no name; add name="..."')
        if applied[kind, task.name] > 1:
            raise task.error(f"'{task.name}' has two tasks that apply; keep one")
        if kind == "IKMarkerTask":
            task.expect("apply weight")
            markers.append(MarkerTask(task.name, weight, apply))
        else:
            task.expect("apply weight value_type value from_file")
            target = _value_type(task), task.number("value", 0.0)
            coordinates.append(CoordinateTask(task.name, weight, apply, *target))
    return TaskSet(tuple(markers), tuple(coordinates))


def _value_type(task: Settings) -> str:
    if stated := task.text_of("value_type"):
        return task.choice("value_type", stated, _VALUE_TYPES)
    if task.flag("from_file"):  # the layout of OpenSim 1
        return "from_file"
    manual = task.text_of("from_file") and task.text_of("value")
    return "manual_value" if manual else "default_value"


def parse_measurements(settings: Settings) -> tuple[Measurement, ...]:
    """Those that apply."""
    measurements = []
    for each in settings.members("Measurement"):
        if each.expect("apply MarkerPairSet BodyScaleSet").flag("apply", True):
            pairs = tuple(map(_pair, each.child("MarkerPairSet").members("MarkerPair")))
            bodies = tuple(map(_body_axes, each.child("BodyScaleSet").members("BodyScale")))
            measurements.append(Measurement(each.name, pairs, bodies))
    return tuple(measurements)


def _pair(pair: Settings) -> tuple[str, str]:
    names = pair.expect("markers").text_of("markers").split()
    if len(names) != 2:
        problem = f"a marker pair needs two names with a space between, not {len(names)}"
        raise pair.error(problem, "markers")
    return names[0], names[1]


def _body_axes(body: Settings) -> tuple[str, str]:
    letters = "".join(body.expect("axes").text_of("axes").split())
    return body.name, "".join(body.choice("axes", each, ("x", "y", "z")) for each in letters)


def parse_factors(settings: Settings) -> ManualFactors:
    """Each body's factors along x, y and z, of those that apply."""
    factors = []
    for each in settings.members("Scale"):
        if each.expect("scales segment apply").flag("apply", True):
            x, y, z = each.numbers("scales", 1, 1, 1).tolist()
            if min(x, y, z) <= 0:
                raise each.error("scale factors must be above 0", "scales")
            factors.append((each.text_of("segment"), (x, y, z)))
    return tuple(factors)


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


def external_loads_text(forces: Sequence[ExternalForce], data: str) -> str:
    """An ExternalLoads file, for forces whose columns are in the file named ``data``."""
    from xml.etree import ElementTree

    document = ElementTree.Element("OpenSimDocument", Version="40000")
    loads = ElementTree.SubElement(document, "ExternalLoads", name="ground_reactions")
    members = ElementTree.SubElement(loads, "objects")
    for force in forces:
        element = ElementTree.SubElement(members, "ExternalForce", name=force.name)
        texts = force.body, force.frame, force.point_frame, force.force, force.point, force.torque
        for tag, text in zip(f"{_BODIES} {_COLUMNS}".split(), texts, strict=True):
            ElementTree.SubElement(element, tag).text = text
    ElementTree.SubElement(loads, "datafile").text = data
    ElementTree.indent(document)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(document, "unicode")}\n'


def _force(force: Settings) -> ExternalForce:
    force.expect(f"appliesForce isDisabled {_BODIES} {_COLUMNS}", "data_source_name components")
    body, frame, point_frame = (force.text_of(tag).rpartition("/")[2] for tag in _BODIES.split())
    if not body:
        raise force.error(f"'{force.name}' acts on no body; fill in <applied_to_body>")
    frames = {"frame": frame or "ground", "point_frame": point_frame or "ground"}
    return ExternalForce(body, *map(force.text_of, _COLUMNS.split()), name=force.name, **frames)
