"""The muscle arm's tasks as Gymnasium environments. Importing this registers them."""

from limbwork._core import import_extra

# ruff: noqa: E402
gymnasium = import_extra("gymnasium", "An environment")

from limbwork.envs._arrays import ArmEnv, ArmVectorEnv
from limbwork.envs._differentiable import IDS, DifferentiableEnv

__all__ = ["ArmEnv", "ArmVectorEnv", "DifferentiableEnv"]

for _id, _task in IDS.items():
    gymnasium.register(
        _id,
        entry_point=f"{__name__}:ArmEnv",
        vector_entry_point=f"{__name__}:ArmVectorEnv",
        kwargs={"task": _task},
    )
