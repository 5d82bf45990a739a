"""What ``analyze`` and ``gait`` share: a model's forces, and how joint forces fall to them."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from limbwork.errors import LimbworkError, listed, option
from limbwork.tools import _forces, _predicting
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import _core, kinetics, models, opensim
from limbwork.tools._settings import Either, Input, Switch, setting

if TYPE_CHECKING:
    from limbwork.model import Model
    from limbwork.musculature import MuscleEffort

_RESERVES = 1.0  # N·m: so weak that they take only what the muscles can't

_Strength = Annotated[float | None, kinds.number("N·m", min=0)]
_Exponent = Annotated[float | None, kinds.number("P")]


class MuscleSettings(_predicting.PredictingSettings):
    """For static optimisation."""

    force_set: Input = setting("A ForceSet file of further actuators.", tag="force_set_files")
    replace_forces: Either = setting("Drop the model's own forces.", tag="replace_force_set")
    reserves: _Strength = setting(
        "The strength of an actuator to add at each muscled coordinate that has none; 0 adds none. "
        "By default 1, and with a SETUP 0."
    )
    exponent: _Exponent = setting(
        "Of the activations whose sum is least; by default 2.", tag="activation_exponent"
    )
    physiology: Either = setting(
        "A muscle's strength follows its length and speed, as by default.",
        tag="use_muscle_physiology",
    )
    passive: Switch = setting("Stretched fibres pull too.", False)

    @property
    def force_files(self) -> tuple[Path, ...]:
        """Of further forces. From Python, ``force_set`` may be several."""
        given = self.force_set
        own = (given,) if isinstance(given, Path) else tuple(map(Path, given or ()))
        return own or getattr(self.merged, "force_sets", ())

    @property
    def replaces_forces(self) -> bool:
        """Whether the model's own are dropped."""
        of_setup: bool = getattr(self.merged, "replace_forces", False)
        return of_setup if self.replace_forces is None else self.replace_forces

    @property
    def reserve_strength(self) -> float:
        """A setup has the actuators that it names, and no others."""
        return _RESERVES * (not self.merged.sources) if self.reserves is None else self.reserves

    def _count_muscles_in(self) -> None:
        """They are modelled here, so excluding another force must not have them named as lost."""
        if self.exclude and "Muscles" not in self.exclude:
            vars(self)["exclude"] = (*self.exclude, "Muscles")

    def load_model(self, path: Any) -> Any:
        """The model, with the forces that the settings give it."""
        model, anew = super().load_model(path), self.replaces_forces
        if anew:
            kept = (each for each in model.passed_over if each.role in ("constraint", "other"))
            model = replace(model, muscles=(), actuators=(), passed_over=tuple(kept))
        for file in self.force_files:
            model = models.add_force_set(model, file)
        return model


def named_files(settings: MuscleSettings) -> list[Any]:
    """The inputs that a setup may name for its loads and its forces."""
    return [*_forces.load_files(settings), *settings.force_files]


def report_exclusions(settings: MuscleSettings, model: Model) -> None:
    """Name the muscles and actuators that ``exclude`` lists, as it does not stop those."""
    used = {*model.muscle_names, *(x.name for x in model.actuators)}
    excluded = set(settings.merged.exclude)
    named = (x.name for x in model.passed_over if excluded & {x.name, *x.groups})
    if kept := [name for name in named if name in used]:
        message = (
            f"{option('exclude')} takes no muscle or actuator out of this analysis, so these still "
            f"act: {listed(kept)}. To do without one, make its <appliesForce> false in the model"
        )
        _core.warn("setting-ignored", message, tag="forces_to_exclude")


def optimize(
    settings: MuscleSettings,
    trial: kinetics.LoadedMotion,
    analysis: opensim.StaticOptimization | None = None,
) -> MuscleEffort:
    """Static optimisation, as ``analysis`` or else as the settings say."""
    analysis = analysis or opensim.StaticOptimization(**settings.given("exponent", "physiology"))
    model = trial.model
    if not analysis.muscles:
        from limbwork.model import Actuator

        moving = [each for each in model.coordinates if each.dof is not None]
        ideal = (
            Actuator(f"{moving[i].name}_actuator", coordinate=moving[i].name)
            for i in kinetics.tree_order(model)
        )
        model = replace(model, muscles=(), actuators=(*ideal, *model.actuators))
    elif settings.replaces_forces and not (model.muscles or model.actuators):
        remedy = f"set it to false, or name them with {option('force_set')}"
        raise LimbworkError(f"<replace_force_set> leaves the model with no forces; {remedy}")
    return kinetics.muscle_effort(
        replace(trial, model=model),
        exponent=analysis.exponent,
        physiology=analysis.physiology,
        passive=settings.passive,
        reserves=settings.reserve_strength,
    )
