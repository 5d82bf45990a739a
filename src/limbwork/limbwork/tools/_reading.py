"""The settings that several tools share: how a setup, a model and a recording are read."""

from __future__ import annotations

from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any

from limbwork.errors import FileError, LimbworkError, option
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import formats
from limbwork.tools._settings import Either, Input, Settings, Switch, Text, declared, setting

_Rate = Annotated[float | None, kinds.number("HZ", min=0, min_open=True)]
_Seconds = Annotated[float, kinds.number("SECONDS", min=0)]
_List = Annotated[Any, kinds.parsed("A,B,...", lambda x: x and [*map(str.strip, x.split(","))])]
_Renames = Annotated[Any, kinds.pairs("OLD=NEW", str)]
_Virtuals = Annotated[Any, kinds.pairs("NAME=RULE", str)]


class Reading(Settings):
    """For any recording."""

    rate: _Rate = setting(
        "Frames per second; it overrules the file, with a warning if they differ."
    )
    times: Input = setting("A row or column of seconds, or any data file whose times to take.")
    topic: Text = setting("Of a ROS 2 bag, the topic to read, where several could be meant.")
    fill_gaps: _Seconds = setting("Bridge inner gaps up to this long by a cubic spline.", 0.0)
    section: Text = setting("Which part of a file that has several, such as Nexus's Devices.")
    layout: Text = setting("The order of a bare array's axes, such as frames,xyz,markers.")

    def reading(self, reader: type[Reading]) -> dict[str, Any]:
        """The keywords for `read_markers` or `read_motion`, as ``reader`` declares them."""
        names = declared(reader).keys() - {"accept"}
        return {name: getattr(self, name) for name in names} | dict(self._reader_keywords)


class MarkerReading(Reading):
    """For markers."""

    units: Text = setting("m, cm or mm; it overrules the file. With a model, auto finds it.")
    subject: Text = setting("Whose markers to take, where names read NAME:marker.")
    keep_zeros: Switch = setting("Take (0, 0, 0) for a position, not for a hidden marker.", False)


class TrialReading(MarkerReading):
    """For markers that go with a model."""

    up_axis: kinds.Axis = setting("The markers' axis that points up; auto detects it.")
    rename: _Renames = setting("Give a marker the model's name for it.")
    virtual: _Virtuals = setting(
        "Add a marker: midpoint(A,B), or right_hip(RASI,LASI,RPSI,LPSI) or left_hip(the same)."
    )
    keep_labels: Switch = setting("Only report left and right labels that are swapped.", False)


class MotionReading(Reading):
    """For coordinates."""

    degrees: Either = setting("The input's unit of angle.", flag="--in-degrees/--in-radians")


class AnyReading(MarkerReading, MotionReading):
    """For a file of either kind."""

    names: _List = setting("The names of a bare array's markers or columns, in order.")
    kind: Annotated[Any, kinds.choice("markers", "motion")] = setting("What to take the file for.")


class ModelReading(Settings):
    """For a model of any format."""

    model: Input = setting("A URDF, xacro, MJCF, bioMod or osim file.", tag="model_file")
    floating_base: Switch = setting("Set the model free of the world.", False)

    def load_model(self, path: Any) -> Any:
        """The model that this or the setup names."""
        return self._keeping(formats.load_model)(path, floating_base=self.floating_base)


class SetupReading(Settings):
    """For a tool that OpenSim has too."""

    setup: Input = setting("An OpenSim setup, which the other settings override.", flag="SETUP")

    def read_setup(self, kind: type, read: Any) -> Any:
        """The setup as it is; an empty one if there is none."""
        setup = self.setup or kind()
        return _with_paths(setup) if isinstance(setup, kind) else read(setup)

    def require(self, setup: Any, *names: str) -> list[Any]:
        """These files of the merged setup, each of which it must name."""
        for name in (each for each in names if getattr(setup, each) is None):
            tag = declared(type(self))[name].tag
            problem = f"no {name} file is named; give {option(name)}, or <{tag}> in a setup"
            raise FileError(setup.sources[0], problem) if setup.sources else LimbworkError(problem)
        return [getattr(setup, name) for name in names]


def _with_paths(setup: Any) -> Any:
    """A setup whose files, which `dataclasses.replace` may have given as text, are paths."""
    files = (each.name for each in fields(setup) if each.type == Path | None)
    changes: Any = {name: Path(path) if (path := getattr(setup, name)) else None for name in files}
    changes |= {"placement": _with_paths(setup.placement)} if hasattr(setup, "placement") else {}
    return replace(setup, **changes)
