"""What ``id``, ``analyze`` and ``gait`` share: from a motion and its loads to joint forces."""

from __future__ import annotations

import functools
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import limbwork
from limbwork.errors import FileError, LimbworkError, option
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import _core, filters, formats, kinetics, np
from limbwork.tools._reading import ModelReading, MotionReading
from limbwork.tools._settings import Axis, Count, Either, Input, Names, Switch, setting
from limbwork.tools._step import Values

AUTO, PREDICT = "auto", "predict"
WALK_CUTOFF = 6.0  # Hz, the usual one
TAKES = {"model": "model", "motion": "smoothed", "load_data": "reactions"}

_ADJUSTED = "adjusted to its loads, and filtered already"
_PREDICTED = re.compile("^loads (on .* predicted from|predicted on (?!no step))", re.MULTILINE)
_HEADER = 1000  # bytes


def _parse_load(text: str) -> formats.ExternalForce:
    body, _, columns = text.partition("=")
    prefixes = [each.strip() for each in columns.split(",")]
    if not body or not columns or len(prefixes) > 3:
        raise ValueError(text)
    return formats.ExternalForce(body.strip(), *prefixes)


_Loads = Annotated[Any, kinds.parsed("BODY=FORCE[,POINT[,TORQUE]]", _parse_load, tuple)]
_Method = Annotated[Any, kinds.choice("spline", "central", "savgol", "butterworth")]
_Hertz = Annotated[float | None, kinds.number("HZ")]
_Newtons = Annotated[float | None, kinds.number("N", min=0, min_open=True)]


class ForceSettings(ModelReading, MotionReading):
    """For a motion and its loads."""

    motion: Input = setting("The coordinates: MOT, STO, CSV, NPY or NPZ.", tag="coordinates_file")
    time_range: kinds.TimeRange = setting("Seconds to report, after filtering.", tag="time_range")
    method: _Method = setting("How to differentiate; with a cutoff butterworth, and else spline.")
    cutoff: _Hertz = setting(
        "Of the low-pass; -1 for none.", tag="lowpass_cutoff_frequency_for_coordinates"
    )
    window: Count = setting("Of central (2) or savgol (35).", 0)
    order: Count = setting("Of savgol or butterworth (3).", 0)
    filter: Any = None
    loads: Input = setting(
        "An OpenSim external-loads XML file; auto, to give each plate's contacts to their feet; or "
        "predict, for ground reactions from the motion, by default filtered at 6 Hz.",
        tag="external_loads_file",
    )
    load: _Loads = setting("Or a body, and its columns' prefixes, in the world's axes.", ())
    load_data: Input = setting("The loads' columns: MOT, STO, CSV or C3D.")
    no_loads: Switch = setting("Leave out the setup's loads.", False)
    force_cutoff: _Hertz = setting(
        "Of a low-pass for the loads, best the angles' own; -1 for none."
    )
    loads_like: Any = None  # without that, the `Filter` whose cutoff they get
    force_threshold: _Newtons = setting("Over this force, a plate is touched; by default 20.")
    feet: Names = setting("A body that is a foot, where they are not found.", ())
    trust_loads: Either = setting(
        "As OpenSim does, also where a foot is beside the plates or an idle plate reads a force; "
        "the default for a SETUP's own loads."
    )
    exclude: Names = setting(
        "A force or group to leave out, or All, Actuators or Muscles (the default).",
        tag="forces_to_exclude",
    )
    fold_couplers: Switch = setting("Pass coupled joints' forces to their leaders.", False)
    up_axis: Axis = setting("Which way is up in the motion; gravity is turned to fit.")
    loads_up_axis: Axis = setting("The same for loads in other axes.")
    damping: Switch = setting("Also overcome the joints' viscous friction.", False)

    def __post_init__(self) -> None:
        vars(self)["loads"] = () if self.loads == "" else self.loads  # none, and not the setup's
        super().__post_init__()
        if isinstance(self.loads, Path) and self.loads.name.lower() in (AUTO, PREDICT):
            vars(self)["loads"] = self.loads if self.loads.is_file() else self.loads.name.lower()

    @property
    def predicts(self) -> bool:
        """Whether any load is to come from the motion."""
        return self.loads == PREDICT

    @property
    def prediction(self) -> Values:
        """The keywords of `joint_forces` that concern it."""
        return {}

    def _assume_a_lab(self) -> None:
        """Give plates to the feet that stand on them, and filter loads like the angles."""
        if self.load_data and self.loads is None and not (self.load or self.no_loads):
            vars(self)["loads"] = AUTO
        vars(self)["loads_like"] = self.loads_like or self.chosen_filter

    def _setup(self) -> formats.IdSetup:
        return formats.IdSetup()

    @functools.cached_property
    def merged(self) -> formats.IdSetup:
        """The setup, as the other settings change it."""
        return replace(self._setup(), **self.given("model", "motion", "time_range", "exclude"))

    @functools.cached_property
    def chosen_filter(self) -> filters.Filter | None:
        """How the motion is differentiated; None for the default spline."""
        from_setup = self.cutoff is None and self.method in (None, "butterworth")
        hertz = max((self.merged.cutoff if from_setup else self.cutoff) or 0.0, 0.0)
        if self.predicts and not (hertz or self.method) and self.cutoff is None:
            hertz = WALK_CUTOFF  # noise would be taken for the ground's doing
        method = self.method or ("butterworth" if hertz else "spline")
        chosen = filters.Filter(method, **self.given("window", "order"), cutoff=hertz)
        return self.filter or (chosen if self.method or hertz else None)

    @functools.cached_property
    def external(self) -> formats.ExternalLoads:
        """The loads, wherever they were given. With auto, just their data."""
        if bool(self.loads) + bool(self.load) + self.no_loads > 1:
            keys = option("loads"), option("load"), option("no_loads")
            raise LimbworkError("give only one of {}, {} and {}".format(*keys))
        loads = self.merged.loads if self.loads is None else self.loads
        loads = () if loads == PREDICT else loads
        if self.loads == AUTO:
            own = not self.load_data and self.merged.loads
            loads = replace(formats.read_external_loads(own), forces=()) if own else ()
        loads = self.load if self.load or self.no_loads else loads or ()
        if isinstance(loads, Path):
            loads = formats.read_external_loads(loads)
        elif not isinstance(loads, formats.ExternalLoads):
            loads = formats.ExternalLoads(tuple(loads))
        if self.no_loads and self.predicts:
            raise LimbworkError(f"give only one of {option('no_loads')} and {option('fill_steps')}")
        if self.load_data and self.loads == PREDICT:
            remedy = f"give {option('loads', AUTO)} and {option('fill_steps')} to use both"
            raise FileError(self.load_data, f"predicted loads take no measured ones; {remedy}")
        if self.load_data and not loads.forces and self.loads != AUTO:
            remedy = f"give {option('loads', AUTO)}, {option('loads', 'FILE')} or {option('load')}"
            raise FileError(self.load_data, f"nothing says what its columns act on; {remedy}")
        return replace(loads, **self.given(data="load_data"))


def solve(settings: ForceSettings, model_file: Path, motion: Path) -> kinetics.JointForces:
    """Read the files, compute the joint forces, and hold them against the model."""
    return solve_motion(settings, *read_motion(settings, model_file, motion))


def read_motion(
    settings: ForceSettings, model_file: Path, motion: Path
) -> tuple[limbwork.Model, limbwork.Series]:
    """The model, and all the columns of its motion."""
    _core.note_inputs(*settings.external.sources)
    model = settings.load_model(model_file)
    coordinates = kinetics.read_coordinates(motion, model, **settings.reading(MotionReading))
    smooths = settings.chosen_filter and settings.chosen_filter.method != "spline"
    if smooths and _ADJUSTED in _header(motion):
        message = (
            f"{motion} was {_ADJUSTED}. Another filter brings the residuals back; give "
            f"{option('cutoff', '-1')}, and the {option('force_cutoff')} that it was adjusted with"
        )
        _core.warn("filtered-again", message)
    if (data := settings.external.data) and _PREDICTED.search(_header(data)):
        message = (
            f"{data} holds loads that were predicted from a motion. Here they count as measured, "
            "so no result marks them, and a small residual proves nothing"
        )
        _core.warn("predicted-as-measured", message, path=str(data))
    return model, coordinates


def write_adjusted(path: Path, motion: limbwork.Series) -> None:
    """Write a motion with the mark that `read_motion` looks for."""
    formats.write_motion(path, motion, degrees=True, remark=_ADJUSTED)


def _header(path: Path) -> str:
    """The start of a MOT or STO, where a remark stands."""
    if path.suffix.lower() not in (".mot", ".sto") or not path.is_file():
        return ""
    with _core.open_bytes(path) as stream:
        return stream.read(_HEADER).decode(errors="replace")


def force_cutoff(settings: ForceSettings, rate: float) -> float:
    """The Hz of the loads' low-pass, or 0, for a motion at this rate."""
    hertz = settings.force_cutoff
    if hertz is None and settings.loads_like:
        hertz = filters.half_amplitude(settings.loads_like, rate)
    return max(hertz or 0.0, 0.0)


def solve_motion(
    settings: ForceSettings, model: limbwork.Model, coordinates: limbwork.Series
) -> kinetics.JointForces:
    """`solve`, for what `read_motion` gave."""
    setup, loads, auto = settings.merged, settings.external, settings.loads == AUTO
    of_setup = settings.loads is None and not settings.load
    result = kinetics.joint_forces(
        model,
        coordinates,
        filter=settings.chosen_filter,
        loads=settings.loads if settings.loads in (AUTO, PREDICT) else loads.forces,
        load_data=read_loads(settings),
        time_range=setup.time_range,
        exclude=setup.exclude,
        force_cutoff=force_cutoff(settings, coordinates.rate),
        feet=named_feet(settings),
        plate_corners=formats.read_plate_corners(loads.data) if auto and loads.data else None,
        trust_loads=of_setup if settings.trust_loads is None else settings.trust_loads,
        **settings.prediction,
        **settings.given("fold_couplers", "up_axis", "loads_up_axis", "damping", "force_threshold"),
    )
    measured = (auto or loads.forces) and not (
        result.prediction and result.prediction.unexplained.any()
    )
    if measured and result.residual_force is not None:
        kinetics.check_residuals(
            result.trajectory, np.isnan(result.residual_force), bool(result.reactions)
        )
    return result


def named_feet(settings: ForceSettings) -> list[str]:
    """Given one by one, or with commas."""
    return [name.strip() for each in settings.feet for name in each.split(",")]


def read_loads(settings: ForceSettings) -> limbwork.Series | None:
    """The loads' columns, if any act."""
    loads = settings.external
    acting = loads.forces or settings.loads == AUTO
    return kinetics.read_loads(loads.data) if acting and loads.data else None


def residuals(result: kinetics.JointForces) -> dict[str, tuple[float, float]]:
    """The RMS and the peak of the root's "force" and "moment", where they are known."""
    return {
        name: (math.sqrt(np.mean(known**2)), float(known.max()))
        for name, sizes in (("force", result.residual_force), ("moment", result.residual_moment))
        if sizes is not None and len(known := sizes[np.isfinite(sizes)])
    }


def load_files(settings: ForceSettings) -> list[Any]:
    """The inputs that a setup may name for its loads."""
    return [*settings.external.sources, settings.external.data]
