"""A controller on disk: an NPZ of its weights, with its description as JSON text. No pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pydantic
import torch

from limbwork._core import MAX_DESCRIPTION_BYTES, PathLike, atomic_output, read_bytes
from limbwork.errors import FileError, LimbworkError
from limbwork.formats.config import Section, check_version
from limbwork.muscle._controller import Controller
from limbwork.muscle._parameters import ArmParameters

_VERSION = 1
_REMEDY = "make one with `limbwork arm train`"
# What zipfile and NumPy raise on damaged, encrypted or foreign content.
_DAMAGE = (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, RuntimeError, MemoryError)


class _Description(Section):
    version: int
    arm: ArmParameters
    hidden: int
    period: pydantic.PositiveFloat
    delay: float
    task: str = "reach"


def save_controller(
    path: PathLike, controller: Controller, *, inputs: Iterable[PathLike] = ()
) -> None:
    """Write the weights, timing, task and arm. ``path`` may not be one of ``inputs``."""
    description = _Description(
        version=_VERSION,
        arm=controller.arm_parameters,
        hidden=controller.cell.hidden_size,
        period=controller.period,
        delay=controller.delay,
        task=controller.task,
    )
    arrays: dict[str, Any] = {k: v.cpu().numpy() for k, v in controller.state_dict().items()}
    with atomic_output(path, inputs) as scratch, scratch.open("wb") as file:
        np.savez(file, description=description.model_dump_json(), **arrays)


def load_controller(path: PathLike) -> Controller:
    """Read what `save_controller` wrote. Its weights don't ask for gradients."""
    arrays = _read_arrays(path)
    try:
        data = json.loads(str(arrays.pop("description", "")))
        check_version(data, known=_VERSION)
        about = _Description.model_validate(data)
        with torch.random.fork_rng(devices=[]):
            controller = Controller(
                about.arm,
                hidden=about.hidden,
                period=about.period,
                delay=about.delay,
                task=about.task,
            )
    except (json.JSONDecodeError, RecursionError):
        raise FileError(path, f"this NPZ describes no controller; {_REMEDY}") from None
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise FileError(path, first["msg"], ".".join(map(str, first["loc"]))) from None
    except (ValueError, LimbworkError) as error:
        raise FileError(path, str(error)) from None

    for name, weight in controller.state_dict().items():
        array, shape = arrays.get(name, np.empty(0)), tuple(weight.shape)
        if array.shape == shape and array.dtype.kind == "f":
            weight.copy_(torch.from_numpy(array.astype(np.float64)))
            if weight.isfinite().all():
                continue
        raise FileError(path, f"expected finite numbers of shape {shape}; {_REMEDY}", name)
    return controller.requires_grad_(False)


def _read_arrays(path: PathLike) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path))) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_DESCRIPTION_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_DESCRIPTION_BYTES >> 20} MiB")
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(
                    io.BytesIO(archive.read(name)), allow_pickle=False
                )
                for name in archive.namelist()
            }
    except _DAMAGE as error:
        raise FileError(path, f"this is no controller file ({error}); {_REMEDY}") from None
