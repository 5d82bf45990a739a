"""The standard normal draws behind the arm's noise."""

import itertools
import weakref
from typing import Any

import torch
from torch import Tensor

_keys = itertools.count()
_sources: "weakref.WeakValueDictionary[int, NoiseSource]" = weakref.WeakValueDictionary()


class NoiseSource:
    """Draws one step at a time and in float32, on the generator's own device.

    So a seed means the same noise on both paths, in both precisions, in steps and in rollouts.
    """

    def __init__(self, generator: torch.Generator | None, device: torch.device) -> None:
        self.generator = generator
        self.device = device if generator is None else generator.device
        self._like = torch.empty(0, dtype=torch.float32, device=self.device)
        key = next(_keys)
        _sources[key] = self
        self._key = torch.tensor(key, device="cpu")

    def __reduce__(self) -> tuple[Any, ...]:
        return NoiseSource, (self.generator, self.device)  # a copy needs a key of its own

    @property
    def stream(self) -> torch.Generator:
        """The generator that is really drawn from: the arm's own, or torch's for the device."""
        if self.generator is not None or self.device.type == "cpu":
            return self.generator or torch.default_generator
        return getattr(torch, self.device.type).default_generators[self.device.index]

    def draw(self, shape: tuple[int, ...]) -> Tensor:
        """``shape`` is (batch, substeps, channels), or has steps before those."""
        if not torch.compiler.is_compiling():
            return self.draw_eagerly(shape)
        if self.generator is None:
            return torch.randn(shape, dtype=torch.float32, device=self.device)
        return _draw_by_key(self._key, shape, self.device)

    def draw_eagerly(self, shape: tuple[int, ...]) -> Tensor:
        draws = self._like.new_empty(shape)
        for step in (draws,) if len(shape) == 3 else draws.unbind():
            step.normal_(generator=self.generator)
        return draws


# A compiled graph can't hold a generator, so this operator looks one up. It claims to change the
# key, which keeps the compiler from merging, repeating or reordering the draws.
@torch.library.custom_op(
    "limbwork::draw",
    mutates_args=["key"],
    schema="(Tensor(a!) key, SymInt[] shape, Device device) -> Tensor",
)
def _draw_by_key(key: Tensor, shape: Any, device: torch.device) -> Tensor:
    return _sources[int(key)].draw_eagerly(tuple(shape))


@_draw_by_key.register_fake
def _(key: Tensor, shape: Any, device: torch.device) -> Tensor:
    return torch.empty(shape, dtype=torch.float32, device=device)
