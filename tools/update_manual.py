"""Renew the manual's reference tables from their declarations: `make reference`.

Usage: update_manual.py [--check] [PAGE ...], such as keys.md; by default every page. With --check
it only says what is stale. Only nodes.md needs ROS.

In a page, `<!-- generated: keys.arm -->` opens what `manual.keys.arm()` returns, and `<!-- end -->`
closes it. The text around those is written by hand.
"""

import difflib
import importlib
import re
import sys
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
BLOCK = re.compile(r"(<!-- generated: (\w+)\.(\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
PAGES = sorted(x.name for x in DOCS.glob("*.md") if BLOCK.search(x.read_text(encoding="utf-8")))
NEEDS_ROS = "nodes.md"


def renewed(page: str) -> str:
    """The page as it should be."""

    def block(found: re.Match[str]) -> str:
        make = getattr(importlib.import_module(f"manual.{found[2]}"), found[3])
        return f"{found[1]}\n{make()}\n{found[4]}"

    return BLOCK.sub(block, (DOCS / page).read_text(encoding="utf-8"))


def staleness(page: str) -> str:
    """How the page differs from that, and what to do; nothing if it is current."""
    lines = (DOCS / page).read_text(encoding="utf-8").splitlines(), renewed(page).splitlines()
    changes = "\n".join(difflib.unified_diff(*lines, page, "the declarations", n=0, lineterm=""))
    return changes and f"docs/{page} is stale; run `make reference`, and commit it.\n{changes}\n"


if __name__ == "__main__":
    chosen = [each for each in sys.argv[1:] if each != "--check"] or PAGES
    if "--check" in sys.argv:
        sys.exit("".join(map(staleness, chosen)) or 0)
    for name in chosen:
        (DOCS / name).write_text(renewed(name), encoding="utf-8")
