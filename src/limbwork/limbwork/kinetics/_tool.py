"""Inverse dynamics from files to a file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from limbwork._core import PathLike, warn
from limbwork.errors import FileError
from limbwork.filters import Filter
from limbwork.formats import (
    ExternalForce,
    ExternalLoads,
    IdSetup,
    load_model,
    read_external_loads,
    read_id_setup,
    read_motion,
    write_motion,
)
from limbwork.formats.opensim import missing_input
from limbwork.kinetics._forces import JointForces, joint_forces
from limbwork.model import Model
from limbwork.series import Series


def read_coordinates(path: PathLike, model: Model, **reading: Any) -> Series:
    """`limbwork.formats.read_motion`, told by the model which columns are angles."""
    angles = [each.name for each in model.coordinates if each.kind == "rotational"]
    return read_motion(path, names=model.coordinate_names, angular=angles, **reading)


def read_loads(path: PathLike) -> Series:
    """The columns of a force file, none of which is an angle whatever its header says."""
    return read_motion(path, angular=())


def run_id(
    setup: IdSetup | PathLike | None = None,
    *,
    model: PathLike | None = None,
    motion: PathLike | None = None,
    output: PathLike | None = None,
    loads: PathLike | Sequence[ExternalForce] | None = None,
    load_data: PathLike | None = None,
    filter: Filter | None = None,
    time_range: tuple[float, float] | None = None,
    exclude: Sequence[str] | None = None,
    include: Sequence[str] = (),
    fold_couplers: bool = False,
    up_axis: str | None = None,
    loads_up_axis: str | None = None,
    floating_base: bool = False,
    damping: bool = False,
    **reading: Any,
) -> JointForces:
    """Read the files, compute `joint_forces`, and write them if an output is named.

    Args:
        setup: An OpenSim setup or its file. The other arguments override it, or stand in for it.
        loads: An external-loads XML file, or the forces themselves.
        load_data: The file of the loads' columns, instead of the one that the XML names.
        include: More to write beside the forces: "q", "qd", "qdd", "inertial" and "nonlinear".
        reading: Options of `limbwork.formats.read_motion`, such as ``rate``.
    """
    settings = setup if isinstance(setup, IdSetup) else read_id_setup(setup) if setup else IdSetup()
    model, motion = model or settings.model, motion or settings.motion
    if model is None or motion is None:
        what, flag = ("model", "model") if model is None else ("coordinates file", "motion")
        raise missing_input(settings, what, flag)
    if settings.body_force_joints:
        warn(
            "setting-ignored",
            "joints_to_report_body_forces is not supported, so no file of body forces is written",
        )
    if filter is None and settings.cutoff:
        filter = Filter("butterworth", cutoff=settings.cutoff)
    external = _external_loads(settings.loads if loads is None else loads, load_data)

    mechanism = load_model(model, floating_base=floating_base)
    result = joint_forces(
        mechanism,
        read_coordinates(motion, mechanism, **reading),
        filter=filter,
        loads=external.forces,
        load_data=read_loads(external.data) if external.forces and external.data else None,
        time_range=time_range or settings.time_range,
        exclude=settings.exclude if exclude is None else exclude,
        fold_couplers=fold_couplers,
        up_axis=up_axis,
        loads_up_axis=loads_up_axis,
        damping=damping,
    )
    if output := output or settings.output:
        table = result.forces
        if include or Path(output).suffix.lower() not in (".sto", ".mot"):
            table = result.trajectory.series(*dict.fromkeys([*include, "tau"]))
        read = [model, motion, external.data, reading.get("times")]
        files = [each for each in read if isinstance(each, str | Path)]
        write_motion(output, table, inputs=[*files, *settings.sources, *external.sources])
    return result


def _external_loads(
    loads: PathLike | Sequence[ExternalForce] | None, data: PathLike | None
) -> ExternalLoads:
    if isinstance(loads, Sequence) and not isinstance(loads, str):
        external = ExternalLoads(tuple(loads))
    else:
        external = read_external_loads(loads) if loads else ExternalLoads()
    if data and not external.forces:
        raise FileError(data, "nothing says what its columns act on; give --loads or --load")
    return replace(external, data=Path(data)) if data else external
