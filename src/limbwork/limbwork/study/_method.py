"""What is done to every trial: the model, the templates and the settings, read and checked."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from limbwork import tracking
from limbwork.errors import FileError, LimbworkError, unknown_name
from limbwork.filters import Filter
from limbwork.formats import load_model
from limbwork.formats.opensim import (
    WHOLE_TRIAL,
    ExternalLoads,
    IdSetup,
    IkSetup,
    ScaleSetup,
    read_external_loads,
    read_id_setup,
    read_ik_setup,
    read_scale_setup,
)
from limbwork.formats.recordings import length_unit
from limbwork.model import Model
from limbwork.study._file import StudyFile
from limbwork.tracking import task_options


@dataclass(frozen=True)
class Method:
    """Of the templates, the files, times and mass of their own trial are not used."""

    model: Path
    scale: ScaleSetup | None
    ik: IkSetup
    id: IdSetup
    loads: ExternalLoads | None
    smoothing: Filter | None
    reading: dict[str, Any]  # keywords of `tracking.read_trial`
    fitting: dict[str, Any]  # keywords of `tracking.track`
    loads_up_axis: str | None

    def fit_options(self, model: Model) -> dict[str, Any]:
        """All the keywords of `tracking.track`."""
        return task_options(self.ik.tasks, None, model, ()) | self.fitting

    @property
    def sources(self) -> list[Path]:
        """Every file that this was read from."""
        return [self.model, *self.scale_sources, *self.ik.sources, *self.id_sources]

    @property
    def scale_sources(self) -> list[Path]:
        if self.scale is None:
            return []
        named = (self.scale.marker_set, self.scale.placement.coordinates)
        return [*self.scale.sources, *filter(None, named)]

    @property
    def id_sources(self) -> list[Path]:
        return [*self.id.sources, *(self.loads.sources if self.loads else ())]


def located(folder: Path, name: str) -> Path:
    """A path of the study file, which may have been written on Windows."""
    return folder / Path(name.strip().replace("\\", "/")).expanduser()


def read_method(path: Path, file: StudyFile) -> tuple[Method, Model]:
    """The method of the study file at ``path``, and its generic model."""
    folder, setups = path.parent, file.setups
    model_path = located(folder, file.model)
    model = load_model(model_path)
    try:
        for axis in (file.up_axis, file.loads_up_axis):
            if axis and axis != "auto":
                tracking.up_rotation(model, axis)
        if file.units and file.units != "auto":
            length_unit(file.units)
    except LimbworkError as error:
        raise FileError(path, str(error)) from None

    ik = read_ik_setup(located(folder, setups.ik)) if setups.ik else IkSetup()
    if any(task.apply and task.value_type == "from_file" for task in ik.tasks.coordinates):
        problem = "a task's target comes from one trial's file; switch it off, or give it a value"
        raise FileError(ik.sources[0], problem)
    id_setup = read_id_setup(located(folder, setups.id)) if setups.id else IdSetup()
    loads = None
    if file.ground_reactions and not file.ground_reactions.lower().endswith(".xml"):
        template = located(folder, setups.loads) if setups.loads else id_setup.loads
        if template is None:
            raise FileError(
                path,
                "nothing says which bodies these act on; name an ExternalLoads file under "
                "setups.loads, or match each trial's own .xml here",
                "ground_reactions",
            )
        loads = read_external_loads(template)
    elif not file.ground_reactions and (setups.loads or id_setup.loads):
        problem = "the setups have external loads; find each trial's with `ground_reactions`"
        raise FileError(path, problem)
    method = Method(
        model_path,
        _scale_template(path, file) if file.participants else None,
        ik,
        id_setup,
        loads,
        file.smoothing.as_filter(),
        file.model_dump(include={"up_axis", "units", "rate", "fill_gaps", "keep_zeros"}),
        file.model_dump(include={"steadiness", "unclamp"}),
        file.loads_up_axis,
    )
    _check_fit_options(path, method, model)
    return method, model


def _check_fit_options(path: Path, method: Method, model: Model) -> None:
    for name in method.fitting["unclamp"]:
        if name not in model.coordinate_names:
            raise FileError(
                path, unknown_name("coordinate", name, model.coordinate_names), "unclamp"
            )


def _scale_template(path: Path, file: StudyFile) -> ScaleSetup:
    if not file.model.strip().lower().endswith(".osim"):
        problem = (
            "only .osim models can be scaled; leave out `participants` to use this one as it is"
        )
        raise FileError(path, problem, "model")
    if not file.setups.scale:
        setup = ScaleSetup() if file.static else ScaleSetup(order=())
    else:
        setup = read_scale_setup(located(path.parent, file.setups.scale))
    measures = setup.apply and setup.measurements and "measurements" in setup.order
    if not file.static and (measures or setup.placement.apply):
        raise FileError(path, "the scale setup needs a static trial; find them with `static`")
    times = file.static_time_range or WHOLE_TRIAL
    return replace(setup, time_range=times, placement=replace(setup.placement, time_range=times))
