"""The launch files, messages and services in docs/nodes.md, from their own text."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from manual.markdown import ROOT, blocks, code, prose, sentence, table

_HEADING = ("Argument", "Default", "Meaning")
_VIEW = ROOT / "launch" / "view.launch.xml"
_LAUNCH_FILES = sorted((ROOT / "launch").glob("*.launch.xml"))
_SHARE = re.compile(r"\$\((find-pkg-share limbwork_bringup|var share)\)/")


def _arguments(path: Path) -> dict[str, tuple[str, str]]:
    """Each one's default and meaning. One that is declared twice may stand in `params` instead."""
    found: dict[str, tuple[str, str]] = {}
    root = ElementTree.parse(path).getroot()
    topics = {each.get("to") for each in root.iter("remap")}
    for each in (each for each in root.iter("arg") if "value" not in each.attrib):
        name, default = each.attrib["name"], each.get("default")
        meaning = found[name][1] if name in found else sentence(prose(each.get("description", "")))
        if f"$(var {name})" in topics:
            meaning = meaning or f"Another name for the topic `{name}`."
        default = default and re.sub(r"^\$\(var (\w+)\)$", r"\1", _SHARE.sub("", default))
        found[name] = "required" if default is None else code(default), meaning
    return found


def _shared() -> dict[str, tuple[str, str]]:
    """Those of view.launch.xml, which every file passes on."""
    return _arguments(_VIEW)


def shared_arguments() -> str:
    return table(_HEADING, *((code(name), *rest) for name, rest in _shared().items()))


def launch_files() -> str:
    parts, shared = [], _shared()
    for path in _LAUNCH_FILES:
        root = ElementTree.parse(path).getroot()
        ours = [each.get("exec") for each in root.iter("node") if each.get("pkg") == "limbwork_ros"]
        comment = re.match(r"<!--(.*?)-->", path.read_text(encoding="utf-8"), re.DOTALL)
        about = [prose(comment[1])] if comment else []
        about += [f"It starts {', '.join(f'[`{x}`](#{x})' for x in ours)}."] * bool(ours)
        rows = [
            (code(name), default, shared[name][1] if name in shared else meaning)
            for name, (default, meaning) in _arguments(path).items()
            if name not in shared or shared[name][0] != default
        ]
        parts += [f"## `{path.name}`", " ".join(about), table(_HEADING, *rows)]
    return blocks(*parts)


def _definitions() -> Iterator[Path]:
    for family in ("msg", "srv"):
        yield from sorted((ROOT / "src" / "limbwork_interfaces" / family).glob(f"*.{family}"))


def messages() -> str:
    parts = []
    for path in _definitions():
        text = path.read_text(encoding="utf-8")
        about = re.match(r"(#.*\n)*", text)
        assert about
        gist = prose(re.sub(r"(?m)^#", "", about[0]))
        parts += [f"### {path.stem}", gist, f"```text\n{text[about.end() :].strip()}\n```"]
    return blocks(*parts)
