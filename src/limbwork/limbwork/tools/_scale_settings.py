"""The settings of ``limbwork scale``, and how they change a setup."""

from __future__ import annotations

import functools
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from limbwork.errors import LimbworkError, option
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import formats, np
from limbwork.tools._reading import SetupReading, TrialReading
from limbwork.tools._settings import (
    Either,
    Input,
    Inputs,
    Output,
    Text,
    setting,
)
from limbwork.tools._step import Values


def _parse_measurement(text: str) -> formats.Measurement:
    left, _, right = text.partition("=")
    bodies = [[part.strip() for part in each.partition(":")[::2]] for each in left.split(",")]
    pairs = [[name.strip() for name in pair.split(",")] for pair in right.split("+")]
    if any(axes.lower().strip("xyz") for _, axes in bodies):
        raise ValueError(text)
    scaled = tuple((body, axes or "xyz") for body, axes in bodies)
    return formats.Measurement(left, tuple((a, b) for a, b in pairs), scaled)


def _parse_factors(text: str) -> tuple[float, float, float]:
    x, y, z = [float(each) for each in text.split(",")] * (1 if "," in text else 3)
    return x, y, z


_Measure = Annotated[Any, kinds.parsed("BODY[:AXES][,BODY…]=A,B[+C,D…]", _parse_measurement, tuple)]
_Factors = Annotated[Any, kinds.pairs("BODY=F or BODY=X,Y,Z", _parse_factors)]
_Order = Annotated[Any, kinds.choice("measurements", "manualScale", collect=tuple)]


class ScaleSettings(SetupReading, TrialReading):
    """The result is a `Scaling`. A setup may be data."""

    model: Input = setting("The generic .osim model.", tag="model_file")
    marker_set: Input = setting(
        "Markers to add to it, or in place of its own.", tag="marker_set_file"
    )
    markers: Input = setting(
        "The static trial, for measuring and placing alike.", tag="marker_file"
    )
    from_motion: Inputs = setting(
        "Fit the factors and the markers' places to this motion trial; it needs no static one.", ()
    )
    output: Output = setting("The finished .osim model.", tag="output_model_file")
    mass: Annotated[float | None, kinds.number("KG")] = setting("The person's mass.", tag="mass")
    name: Text = setting("The scaled model's name.")
    time_range: kinds.TimeRange = setting("Seconds of the static trial.", tag="time_range")
    measure: _Measure = setting("Also scale these bodies by these pairs.", (), tag="MeasurementSet")
    factor: _Factors = setting("A manual factor.", tag="ScaleSet")
    order: _Order = setting("The steps of scaling; the later overwrites.", tag="scaling_order")
    preserve_mass_distribution: Either = setting(
        "Keep each body's share of the mass (the default), or let it grow with its volume.",
        flag="--preserve-mass-distribution/--mass-by-volume",
        tag="preserve_mass_distribution",
    )
    apply: Either = setting("Scale, or only place markers.", flag="--scale/--no-scale", tag="apply")
    place: Either = setting("Move the markers onto the measured ones.", tag="apply")
    tasks: Input = setting("An IK task set for the static pose, or the motion.", tag="IKTaskSet")
    coordinates: Input = setting("The targets of its from_file tasks.", tag="coordinate_file")
    max_movement: Annotated[float | None, kinds.number("METRES")] = setting(
        "Report markers that move more.", tag="max_marker_movement"
    )
    factors_output: Output = setting("Write the factors as a ScaleSet.", tag="output_scale_file")
    pose_output: Output = setting("Write the static pose as a motion.", tag="output_motion_file")
    markers_output: Output = setting("Write the placed markers.", tag="output_marker_file")
    _skip_unreadable: bool = False  # in a study, such a trial fails alone

    @functools.cached_property
    def merged(self) -> formats.ScaleSetup:
        """The setup, as the other settings change it. Its last step has the finished model."""
        setup = self.read_setup(formats.ScaleSetup, formats.read_scale_setup)
        placing = self.given("tasks", "coordinates", "max_movement", apply="place")
        placing |= self.given(motion_output="pose_output", marker_output="markers_output")
        if self.from_motion:
            self._refuse_with_motion()
            placing["apply"] = True
            setup = replace(
                setup, apply=True, placement=replace(setup.placement, motion_output=None)
            )
        if placing:  # whichever step is now the last must write the model
            last, places = setup.placement.output or setup.output, self.place is not False
            setup = replace(setup, output=setup.output or (None if places else last))
            setup = replace(setup, placement=replace(setup.placement, apply=places, output=last))
        setup = _beside(setup, self.output, isinstance(self.setup, Path)) if self.output else setup
        changes = self.given(*vars(self).keys() & vars(setup).keys() - {"output"})
        if self.tasks:
            changes["sources"] = (*setup.sources, self.tasks)
            placing["tasks"] = formats.read_task_set(self.tasks)
        if self.measure:
            changes["measurements"] = (*(setup.measurements or ()), *self.measure)
        manual = [(k, (v,) * 3 if np.isscalar(v) else v) for k, v in (self.factor or {}).items()]
        added = ["measurements"] * bool(self.measure) + ["manualScale"] * bool(manual)
        changes.setdefault("order", (*setup.order, *(x for x in added if x not in setup.order)))
        placement = replace(setup.placement, **self.given("markers", "time_range"), **placing)
        return replace(setup, **changes, factors=(*setup.factors, *manual), placement=placement)

    def _refuse_with_motion(self) -> None:
        static = "measure", "factor", "order", "max_movement"
        given = [name for name in (*static, "coordinates", "pose_output") if getattr(self, name)]
        given += ["time_range"] * bool(self.time_range and not self.markers)
        given += [name for name in ("apply", "place") if getattr(self, name) is False]
        if given:
            flag = option("scale" if given[0] == "apply" else given[0])
            problem = f"{flag} is for scaling by a static trial, and not {option('from_motion')}"
            raise LimbworkError(f"{problem}; leave one of them out")


def _beside(setup: formats.ScaleSetup, output: Path, shared: bool) -> formats.ScaleSetup:
    """The setup with this finished model. A ``shared`` one gets side outputs of this person's."""
    own = (setup.placement.output if setup.placement.apply else None) or setup.output
    stays = not shared or (own and own.resolve() == output.resolve())
    read = setup.model, setup.marker_set, setup.placement.coordinates
    prefix = "" if own and own.name == output.name else f"{output.stem}_"

    def moved(part: Any, *names: str) -> Values:
        paths = {name: getattr(part, name) for name in names}
        paths = {k: x for k, x in paths.items() if x and (not stays or x in read)}
        return {k: output.with_name(prefix + path.name) for k, path in paths.items()}

    placing = moved(setup.placement, "motion_output", "marker_output")
    changes = moved(setup, "output", "factors_output")
    changes |= {"output": output} if setup.output in (own, None) else {}
    return replace(setup, **changes, placement=replace(setup.placement, output=output, **placing))
