"""Write the manual's tables of settings and warnings from their declarations."""

import re
from pathlib import Path

from limbwork._core import CODES
from limbwork.tools import STEPS, SWITCH, Setting, TrialReading, declared

DOCS = Path(__file__).resolve().parent.parent / "docs"
BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(*rows: tuple[str, ...]) -> str:
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    heading, *body = (
        [cell.replace("|", r"\|") for cell in row] for row in zip(*columns, strict=True)
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, ["---"] * len(heading), *body))


def setting_row(each: Setting) -> tuple[str, ...]:
    kind, form, repeats = each.kind
    form = form or "|".join(getattr(kind, "choices", ())) or kind.name.split()[0].upper()
    flag = (
        f"{', '.join(each.flags)} {form * (each.kind is not SWITCH)}"
        if each.flags
        else each.shown_as
    )
    meaning = each.help + " Repeatable." * bool(repeats)
    meaning += f" By default {each.default}." if each.default and not each.required else ""
    argument = f"`{each.name}`" * (each.name != each.keys[0] or not each.flags)
    return f"`{flag.strip()}`", meaning, argument, f"`{each.tag}`" * bool(each.tag)


def generated(name: str) -> str:
    if name == "warnings":
        rows = (
            (
                f"`{code}`",
                kind.gist + " (a note)" * kind.expected,
                f"`{kind.setting}`" * bool(kind.setting),
            )
            for code, kind in CODES.items()
        )
        return table(("Code", "Meaning", "Setting to look at"), *rows)
    shared, step = declared(TrialReading).values(), {each.name: each for each in STEPS}.get(name)
    own = [x for x in declared(step.settings).values() if x not in shared] if step else shared
    text = table(("Flag", "Meaning", "In Python", "In OpenSim's setup"), *map(setting_row, own))
    if step:
        also = (f"`{x.flags[0]}`" for x in shared if x in declared(step.settings).values())
        text += f"\n[Shared](#shared): {', '.join(also)}.\n"
    return text


def pages() -> dict[Path, str]:
    """Each page as it should be."""
    return {
        page: BLOCK.sub(lambda x: x[1] + generated(x[2]) + x[3], page.read_text())
        for page in DOCS.glob("*.md")
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
