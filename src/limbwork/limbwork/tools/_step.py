"""A tool as one declaration, which the command, a study and Python all run the same way."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from limbwork.errors import FileError, unknown_name
from limbwork.tools._parts import _core, recordings
from limbwork.tools._settings import INPUT, by_name, declared

Values = dict[str, Any]


class OutputFile(NamedTuple):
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
        ending: Of the name of its ``output``.
        takes: The settings that a trial's facts fill in, each with its fact. The facts are "model",
            "markers", "reactions", "static", "mass" and "participant", then each earlier step's
            outputs, by kind, and findings.
        prepare: From the settings in the file and the study's own values, those for every trial.
            It runs once, before any work, and refuses what can't be right.
            With None, the step is left out.
        wire: Changes one trial's settings further, from its facts.
        check: Reads a trial's raw files as the step will, for a dry run.
        section: The key that holds its settings, if not its name. They then stand nowhere else.
        hand_on: Changes each later step's settings for one trial, from its facts. A step that has
            this is prepared last, as it follows their settings.
    """

    ending: str
    takes: Mapping[str, str]
    prepare: Callable[[Values, Values], Values | None] = lambda keys, _: keys
    wire: Callable[[Values, Values], Values] = lambda keys, _: keys
    check: Callable[[Any], object] | None = None
    section: str = ""
    per_participant: bool = False
    hand_on: Callable[[Values, Values], Values] | None = None


@dataclass(frozen=True, eq=False)
class Step:
    """One tool. The docstring of ``run`` is its help.

    Attributes:
        outputs: The files that ``run`` will write, as the fields of `OutputFile`; None for no name.
        inputs: Any that a setup names and no setting stands for. No output may be one of those, of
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
        names = [name for name, each in declared(self.settings).items() if each.kind is INPUT]
        setup = getattr(settings, "merged", None)
        named = [getattr(holder, name, None) for holder in (settings, setup) for name in names]
        named += [*getattr(setup, "sources", ()), *self.inputs(settings)]
        return [each for each in named if isinstance(each, Path)]

    def named_outputs(self, settings: Any) -> list[OutputFile]:
        """The outputs that have a name."""
        listed = self.outputs(settings)
        return [OutputFile(kind, path, *check) for kind, path, *check in listed if path]

    def check_outputs(self, settings: Any) -> None:
        """Refuse a name that an output could not be written under."""
        for _, path, check in self.named_outputs(settings):
            if check:
                check(path)

    def __call__(self, settings: Any) -> Result:
        """Check the outputs, then run. They appear together, or none does."""
        with _core.accepting(*settings.accept):
            outputs = self.named_outputs(settings)
            with _core.writing_together(
                (each.path for each in outputs), self.named_inputs(settings)
            ):
                self.check_outputs(settings)
                _core.note_inputs(*getattr(getattr(settings, "merged", None), "sources", ()))
                return self.run(settings)

    def as_function(self) -> Callable[..., Any]:
        """``limbwork.tools.run_NAME``, which takes the settings as arguments."""
        fields = {f.name: f for f in dataclasses.fields(self.settings) if f.name[0] != "_"}
        settings, new = declared(self.settings), inspect.Parameter
        leading = [name for name, each in settings.items() if not each.flags]

        def function(*arguments: Any, **keywords: Any) -> Any:
            given = signature.bind(*arguments, **by_name(self.settings, keywords)).arguments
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


def motion_file(path: Path, markers: bool = False) -> None:
    """Refuse a suffix that can't hold a motion, or markers."""
    suffixes = recordings.MARKER_SUFFIXES if markers else recordings.MOTION_SUFFIXES
    if path.suffix.lower() not in suffixes:
        raise FileError(path, unknown_name("suffix", path.suffix, suffixes))
