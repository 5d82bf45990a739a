"""The launch files, messages and services in docs/nodes.md, from their own text."""

import re
from itertools import takewhile
from pathlib import Path
from xml.etree import ElementTree

from manual.markdown import ROOT, blocks, code, described, listed, prose, sentence, table

_HEADING = ("Argument", "Default", "Meaning")
_VIEW = ROOT / "launch" / "view.launch.xml"
_LAUNCH_FILES = sorted((ROOT / "launch").glob("*.launch.xml"))
_INTERFACES = ROOT / "src" / "limbwork_interfaces"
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
        shown = re.sub(r"`\$\(var (\w+)\)`", r"that of `\1`", code(_SHARE.sub("", default or "")))
        found[name] = "required" if default is None else shown, meaning
    return found


def _row(name: str, default: str, meaning: str) -> tuple[str, str, str]:
    return code(name), default, described(meaning, f"The launch argument {name}")


def shared_arguments() -> str:
    return table(_HEADING, *(_row(name, *rest) for name, rest in _arguments(_VIEW).items()))


def launch_files() -> str:
    parts, shared = [], _arguments(_VIEW)
    for path in _LAUNCH_FILES:
        root = ElementTree.parse(path).getroot()
        ours = [each.get("exec") for each in root.iter("node") if each.get("pkg") == "limbwork_ros"]
        comment = re.match(r"<!--(.*?)-->", path.read_text(encoding="utf-8"), re.DOTALL)
        about = [prose(comment[1])] if comment else []
        about += [f"It starts {listed(f'[`{x}`](#{x})' for x in ours)}."] * bool(ours)
        rows = [
            _row(name, default, meaning or shared.get(name, ("", ""))[1])
            for name, (default, meaning) in _arguments(path).items()
            if name not in shared or shared[name][0] != default
        ]
        parts += [f"## `{path.name}`", " ".join(about), table(_HEADING, *rows)]
    return blocks(*parts)


def _definitions() -> dict[str, tuple[str, str]]:
    """By name, the comment that opens each file, and the rest."""
    found = {}
    for path in sorted([*_INTERFACES.glob("msg/*.msg"), *_INTERFACES.glob("srv/*.srv")]):
        lines = path.read_text(encoding="utf-8").splitlines()
        comment = [line[1:] for line in takewhile(lambda line: line.startswith("#"), lines)]
        gist = prose(described(" ".join(comment), path.name))
        found[path.stem] = gist, "\n".join(lines[len(comment) :]).strip()
    return found


def purpose(name: str) -> str:
    """What one of our messages or services is for; nothing for another package's."""
    return _definitions().get(name, ("", ""))[0]


def messages() -> str:
    return blocks(
        *(
            blocks(f"### {name}", gist, f"```text\n{fields}\n```")
            for name, (gist, fields) in _definitions().items()
        )
    )
