"""Which page a file gets."""

from pathlib import Path
from typing import Any

from limbwork._core import PathLike
from limbwork.errors import FileError, LimbworkError, option
from limbwork.formats.config import load_config
from limbwork.formats.models import MODEL_SUFFIXES
from limbwork.view._clips import Reading, markers_page
from limbwork.view._page import Page

_FOR_A_MODEL = ("floating_base", "xacro_args", "rename", "virtual", "keep_labels")
_CONFIGURATION = (".yaml", ".yml", ".json", "")  # a chain that comes with the library has none
_MECHANISM_KEYS = {"model", "mechanisms", "closed_loop"}
_ANKLE_KEYS = {"motors", "pitch_axis", "roll_axis", "max_tilt_deg"}


def open_page(
    file: PathLike,
    *,
    motion: PathLike | None = None,
    markers: PathLike | None = None,
    floating_base: bool = False,
    xacro_args: str = "",
    joints: str | None = None,
    motors: str | None = None,
    **options: Any,
) -> Page:
    """The page for an ankle geometry, mechanisms, a chain file, a model or a marker file.

    ``options`` are those of `limbwork.tracking.read_trial`, and the motion's ``degrees``.
    """
    options = {key: value for key, value in options.items() if value or key not in _FOR_A_MODEL}
    reading = Reading(options.pop("up_axis", None), options.pop("degrees", None), options)
    suffix = Path(file).suffix.lower()
    if joints or motors or (suffix in _CONFIGURATION and _has_keys(file, _MECHANISM_KEYS)):
        from limbwork.view._mechanism import mechanism_page

        if motion or markers:
            both = f"{option('motion')} and {option('markers')}"
            raise FileError(file, f"mechanisms are moved by sliders; leave out {both}")
        return mechanism_page(file, joints, motors)
    if suffix in (*MODEL_SUFFIXES, ".xml"):
        from limbwork.view._model_pages import model_page

        return model_page(file, motion, markers, floating_base, xacro_args, reading)
    given = {"floating_base": floating_base, "xacro_args": xacro_args, **options}
    for stray in (option(key) for key in _FOR_A_MODEL if given.get(key)):
        raise LimbworkError(f"{stray} is for a model, and {file} is none; leave it out")
    if suffix in _CONFIGURATION and not _has_keys(file, _ANKLE_KEYS):
        from limbwork.view._chain_pages import chain_page

        return chain_page(file, motion, markers, reading)
    if motion or markers:
        both = f"{option('motion')} and {option('markers')}"
        raise FileError(file, f"{both} go with a model or a chain file; name that")
    if suffix in _CONFIGURATION:
        from limbwork.view._ankle import ankle_page

        return ankle_page(file)
    return markers_page(file, reading)


def _has_keys(file: PathLike, keys: set[str]) -> bool:
    return Path(file).is_file() and bool(keys & load_config(file, dict[Any, Any]).keys())
