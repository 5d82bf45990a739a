"""Renew the manual's reference tables from their declarations: `make reference`.

Usage: update_manual.py [PAGE ...], such as keys.md; by default every page. Only nodes.md needs ROS.

In a page, `<!-- generated: keys.arm -->` opens what `manual.keys.arm()` returns, and `<!-- end -->`
closes it. The text around those is written by hand.
"""

import importlib
import re
import sys
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
BLOCK = re.compile(r"(<!-- generated: (\w+)\.(\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
PAGES = sorted(x.name for x in DOCS.glob("*.md") if BLOCK.search(x.read_text(encoding="utf-8")))
NEEDS_ROS = "nodes.md"
REMEDY = "is not what the declarations say; run `make reference`, and commit the page"


def renewed(page: str) -> str:
    """The page as it should be."""

    def block(found: re.Match[str]) -> str:
        make = getattr(importlib.import_module(f"manual.{found[2]}"), found[3])
        return f"{found[1]}\n{make()}\n{found[4]}"

    return BLOCK.sub(block, (DOCS / page).read_text(encoding="utf-8"))


if __name__ == "__main__":
    for name in sys.argv[1:] or PAGES:
        (DOCS / name).write_text(renewed(name), encoding="utf-8")
