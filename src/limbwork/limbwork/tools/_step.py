"""A tool as one declaration, which the command, a study and Python all run the same way."""

from __future__ import annotations

import dataclasses
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import click

from limbwork.errors import FileError, LimbworkError, unknown_name
from limbwork.tools._parts import _core, recordings
from limbwork.tools._settings import INPUT, Setting, by_name, declared

Values = dict[str, Any]


class Output(NamedTuple):
    """A file that a step writes. ``check`` refuses a name that it could not be written under."""

    kind: str
    path: Path
    check: Callable[[Path], object] | None = None


class Result(NamedTuple):
    """What a step gives: to Python, to the terminal, and, as JSON values, to a study."""

    value: Any
    lines: list[str]
    findings: Callable[[], Values] = dict


class InStudy(NamedTuple):
    """A step's place in a study.

    Attributes:
        section: The key of the study file that holds its settings.
        ending: Of the name of its ``output``.
        prepare: From the settings in the file and the study's own values, those for every trial.
            It runs once, before any work, and refuses what can't be right.
        wire: From those and a trial's facts, that trial's settings. The facts are the matched
            files, and each earlier step's outputs, by kind, and findings.
        supplied: The settings that ``wire`` fills in, each with the study's key that decides it.
        check: Reads a trial's raw files as the step will, for an early word of what is wrong.
        yields_keys: A key at the top of the file goes to another step if that has it too.
    """

    section: str
    ending: str
    prepare: Callable[[Values, Mapping[str, Any]], Values]
    wire: Callable[[Values, Mapping[str, Any]], Values]
    supplied: Mapping[str, str]
    check: Callable[[Any], object] | None = None
    per_participant: bool = False
    yields_keys: bool = False


@dataclass(frozen=True, eq=False)
class Step:
    """One tool. The docstring of ``run`` is its help.

    Attributes:
        outputs: The files that ``run`` will write, as the fields of `Output`; None for no name.
        inputs: Those that the settings name through a setup. No output may be one of them, of
            the settings' own files, or of the files that ``run`` opens.
        needs: The kind of output that the command is useless without, if a setup may lack it.
    """

    name: str
    settings: type
    run: Callable[[Any], Result]
    outputs: Callable[[Any], Iterable[tuple[Any, ...]]]
    inputs: Callable[[Any], Iterable[Any]] = lambda _: ()
    in_study: InStudy | None = None
    needs: str = ""

    def named_inputs(self, settings: Any) -> list[Path]:
        """Every input that is known before the step runs."""
        own = (getattr(settings, k) for k, v in declared(self.settings).items() if v.kind is INPUT)
        return [Path(x) for x in (*own, *self.inputs(settings)) if isinstance(x, str | os.PathLike)]

    def named_outputs(self, settings: Any) -> list[Output]:
        """The outputs that have a name."""
        listed = self.outputs(settings)
        return [Output(kind, Path(path), *check) for kind, path, *check in listed if path]

    def __call__(self, settings: Any) -> Result:
        """Check the outputs, then run. They appear together, or none does."""
        with _core.accepting(*settings.accept):
            outputs = self.named_outputs(settings)
            with _core.writing_together(
                (each.path for each in outputs), self.named_inputs(settings)
            ):
                for each in outputs:
                    if each.check:
                        each.check(each.path)
                return self.run(settings)

    def as_function(self) -> Callable[..., Any]:
        """``limbwork.tools.run_NAME``, which takes the settings as arguments."""
        fields = {f.name: f for f in dataclasses.fields(self.settings) if f.name[0] != "_"}
        settings, new = declared(self.settings), inspect.Parameter
        leading = [name for name, each in settings.items() if not each.flags]

        def function(*arguments: Any, **keywords: Any) -> Any:
            given = signature.bind(*arguments, **by_name(self.settings, keywords)).arguments
            given |= {k: _as_declared(settings[k], v) for k, v in given.items() if k in settings}
            return self(self.settings(_reader_keywords=given.pop("reading", {}), **given)).value

        def parameter(name: str) -> inspect.Parameter:
            kind = new.POSITIONAL_OR_KEYWORD if name in leading else new.KEYWORD_ONLY
            required = fields[name].default is dataclasses.MISSING
            return new(name, kind, default=new.empty if required else fields[name].default)

        order = dict.fromkeys([*leading, *settings, *fields])
        signature = inspect.Signature([*map(parameter, order), new("reading", new.VAR_KEYWORD)])
        texts = inspect.getdoc(self.run), inspect.getdoc(self.settings), "Args:"
        described = "".join(f"\n    {name}: {each.help}" for name, each in settings.items())
        function.__doc__ = "\n\n".join(map(str, texts)) + described
        function.__name__ = function.__qualname__ = f"run_{self.name}"
        function.__module__, vars(function)["__signature__"] = "limbwork.tools", signature
        return function


def _as_declared(setting: Setting, value: Any) -> Any:
    """Python may give a repeatable setting as its flag's text, or a list of those."""
    texts, (kind, _, collect) = [value] if isinstance(value, str) else value, setting.kind
    if not (collect and isinstance(texts, list | tuple) and all(type(x) is str for x in texts)):
        return value
    try:
        return collect(map(kind, texts))
    except click.BadParameter as error:
        raise LimbworkError(f"{setting.name}: {error.message}") from None


def given(settings: Any, *names: str, **renamed: str) -> Values:
    """Those of the named settings that are set, under their names in a setup; paths as Path."""
    kinds = declared(type(settings))
    found = {}
    for key, name in ({name: name for name in names} | renamed).items():
        if (value := getattr(settings, name)) is not None:
            is_path = kinds[name].kind.type.name in ("file", "directory")
            found[key] = Path(value) if is_path and isinstance(value, str | os.PathLike) else value
    return found


def motion_file(path: Path) -> None:
    """Refuse a suffix that can't hold a motion."""
    check_suffix(path, recordings.MOTION_SUFFIXES)


def check_suffix(path: Path, suffixes: tuple[str, ...]) -> None:
    """Refuse any other."""
    if path.suffix.lower() not in suffixes:
        raise FileError(path, unknown_name("suffix", path.suffix, suffixes))
