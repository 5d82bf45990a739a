"""Build the manual as a site with search: `make docs`. A broken link or anchor fails the build.

The pages are written to be read in the repository, so they are first gathered for the site.
README.md becomes its home page, and whatever a page links to outside docs/ comes along: a text file
as a page that shows it, a folder as a list, and anything else as it is.
"""

import importlib.util
import posixpath
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parent.parent
_LINK_OR_CODE = re.compile(
    r"^ *(?P<fence>`{3,})(?s:.*?)^ *(?P=fence)$|`[^`\n]*`|(?<=\]\()(?P<path>[^)#:\s]+)(?=[)#\s])",
    re.MULTILINE,
)
_TABLE_ROW = re.compile(r"^\|.*", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ABORTED = re.compile(r"Traceback .*--strict flag is set\n", re.DOTALL)
_PICTURES = (".svg", ".png", ".gif", ".jpg")
_LONGEST_SHOWN = 100_000  # bytes
_UNSEARCHED = "---\nsearch: {exclude: true}\n---\n"


def _shown(path: Path) -> str | None:
    """The Markdown of a page for this file or folder, if it is to have one."""
    title = f"{_UNSEARCHED}# `{path.relative_to(ROOT)}`\n\n"
    if path.is_dir():
        held = (x.name for x in sorted(path.iterdir()) if not x.name.startswith((".", "__")))
        return title + "".join(f"- [`{name}`]({name})\n" for name in held)
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    if path.suffix in _PICTURES or path.stat().st_size > _LONGEST_SHOWN:
        return None
    try:
        return f"{title}`````{path.suffix[1:]}\n{path.read_text(encoding='utf-8')}\n`````\n"
    except UnicodeDecodeError:
        return None


def _address(path: Path) -> str:
    """Where a file of the repository is among the site's sources."""
    if path == ROOT / "README.md":
        return "index.md"
    if path.is_relative_to(ROOT / "docs") and path.is_file():
        return path.relative_to(ROOT / "docs").as_posix()
    gets_page = path.suffix != ".md" and _shown(path) is not None
    return f"repository/{path.relative_to(ROOT).as_posix()}" + ".md" * gets_page


def _relinked(text: str, source: Path, wanted: list[Path]) -> str:
    """With the site's address in each link, whose target is added to ``wanted``."""
    folder = source if source.is_dir() else source.parent
    here = posixpath.dirname(_address(source)) or "."

    def relink(found: re.Match[str]) -> str:
        target = (folder / unquote(found["path"] or "")).resolve()
        if not (found["path"] and target.exists() and ROOT in target.parents):
            return found[0]  # code, or a broken link for Zensical to report
        if target not in wanted:
            wanted.append(target)
        return posixpath.relpath(_address(target), here)

    return _LINK_OR_CODE.sub(relink, text)


def _with_bare_bars(row: re.Match[str]) -> str:
    """In a table's code GitHub needs a backslash before a bar, and the site would show it."""
    return re.sub("`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])


def gather(folder: Path) -> None:
    """Write the site's sources, which link only to each other."""
    wanted = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    for path in wanted:  # which grows
        copy, text = folder / _address(path), _shown(path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if text is None or copy.suffix != ".md":
            shutil.copyfile(path, copy)
        else:
            text = _TABLE_ROW.sub(_with_bare_bars, _relinked(text, path, wanted))
            copy.write_text(text, encoding="utf-8")
    shutil.copy(Path(__file__).with_name("site.css"), folder)


def render(project: Path) -> str:
    """Make ``project``/site of ``project``/docs, and return what is wrong with them."""
    shutil.copy(ROOT / "mkdocs.yml", project)
    command = [sys.executable, "-m", "zensical", "build", "--strict"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    printed = _COLOUR.sub("", done.stdout + done.stderr)
    return _ABORTED.sub("", printed) or "Zensical failed" if done.returncode else ""


def build(site: Path) -> None:
    """Replace ``site``, unless the build fails."""
    if not importlib.util.find_spec("zensical"):
        sys.exit("The site needs Zensical, which `make docs` installs on Python 3.11 or newer.")
    with tempfile.TemporaryDirectory() as project:
        gather(Path(project, "docs"))
        if faults := render(Path(project)):
            sys.exit(f"{faults}The site was not built. Its index.md is README.md.")
        shutil.rmtree(site, ignore_errors=True)
        shutil.move(Path(project, "site"), site)


if __name__ == "__main__":
    build(ROOT / "site")
