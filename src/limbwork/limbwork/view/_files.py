"""Which page a file gets."""

from pathlib import Path
from typing import Any

from limbwork._core import PathLike
from limbwork.errors import FileError, LimbworkError, option
from limbwork.formats.config import load_config
from limbwork.formats.models import MODEL_SUFFIXES, Component
from limbwork.view._clips import Reading
from limbwork.view._page import Page, Pages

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
    loads: PathLike | None = None,
    moments: PathLike | None = None,
    activations: PathLike | None = None,
    events: PathLike | None = None,
    geometry: PathLike | None = None,
    trial: str | None = None,
    **options: Any,
) -> Page | Pages:
    """The page for an ankle geometry, mechanisms, a chain, a model or a recording; or a study's.

    ``options`` are those of `limbwork.tracking.read_trial`, and the motion's ``degrees``.
    """
    options = {key: value for key, value in options.items() if value or key not in _FOR_A_MODEL}
    reading = Reading(options.pop("up_axis", None), options.pop("degrees", None), options)
    suffix = Path(file).suffix.lower()
    recordings = {"motion": motion, "markers": markers, "loads": loads, "events": events}
    recordings |= {"moments": moments, "activations": activations}

    def refuse_but(kind: str, *taken: str) -> None:
        given = {**recordings, "geometry": geometry, "trial": trial}
        for stray in (option(key) for key in given if given[key] and key not in taken):
            raise FileError(file, f"{stray} does not go with {kind}; leave it out")

    if geometry and not Path(geometry).is_dir():
        raise FileError(geometry, "this is no folder; name the one that holds the meshes")
    folders = (Path(geometry),) if geometry else ()
    if _is_study(Path(file)):
        from limbwork.view._results import study_pages

        refuse_but("a study, whose results are shown", "geometry", "trial")
        return study_pages(file, trial, folders)
    if joints or motors or (suffix in _CONFIGURATION and _has_keys(file, _MECHANISM_KEYS)):
        from limbwork.view._mechanism import mechanism_page

        if motion or markers:
            both = f"{option('motion')} and {option('markers')}"
            raise FileError(file, f"mechanisms are moved by sliders; leave out {both}")
        refuse_but("a mechanism")
        return mechanism_page(file, joints, motors)
    if suffix == ".xml" and next(Component.read(file).iter("ExternalLoads"), None) is not None:
        from limbwork.view._forces import forces_page

        refuse_but("loads alone")
        return forces_page(file, reading.up_axis)
    if suffix in (*MODEL_SUFFIXES, ".xml"):
        from limbwork.view._bones import names_meshes
        from limbwork.view._forces import LoadFiles
        from limbwork.view._model_pages import Companions, model_page

        refuse_but("this model", *recordings, *["geometry"] * (suffix == ".osim"))
        pushes = LoadFiles(loads) if loads else None
        companions = Companions(motion, markers, pushes, moments, activations, events, folders)
        page = model_page(file, companions, floating_base, xacro_args, reading)
        for folder in (each for each in folders if not names_meshes(file, each)):
            raise FileError(folder, f"it has none of the meshes of {file}; name their folder")
        return page
    given = {"floating_base": floating_base, "xacro_args": xacro_args, **options}
    for stray in (option(key) for key in _FOR_A_MODEL if given.get(key)):
        raise LimbworkError(f"{stray} is for a model, and {file} is none; leave it out")
    if suffix in _CONFIGURATION and not _has_keys(file, _ANKLE_KEYS):
        from limbwork.view._chain_pages import chain_page

        refuse_but("a chain", "motion", "markers")
        return chain_page(file, motion, markers, reading)
    if motion or markers:
        both = f"{option('motion')} and {option('markers')}"
        raise FileError(file, f"{both} go with a model or a chain file; name that")
    if suffix in _CONFIGURATION:
        from limbwork.view._ankle import ankle_page

        refuse_but("an ankle")
        return ankle_page(file)
    from limbwork.view._marker_pages import recording_page

    refuse_but("markers alone", "loads", "events")
    return recording_page(file, loads, events, reading)


def _is_study(path: Path) -> bool:
    if path.is_dir():
        from limbwork.view._results import holds_results

        return holds_results(path)
    return path.suffix.lower() in _CONFIGURATION and _has_keys(path, {"trials"})


def _has_keys(file: PathLike, keys: set[str]) -> bool:
    return Path(file).is_file() and bool(keys & load_config(file, dict[Any, Any]).keys())
