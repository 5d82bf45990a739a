"""The tables of docs/settings.md and docs/warnings.md."""

from limbwork._core import CODES
from limbwork.tools import STEPS, SWITCH, Setting, TrialReading, declared
from manual.markdown import blocks, code, listed, prose, summary, table

SHARED = declared(TrialReading).values()
_HEADING = ("Flag", "Meaning", "In Python", "In OpenSim's setup")


def _row(each: Setting) -> tuple[str, ...]:
    kind, form, repeats = each.kind
    form = form or "|".join(getattr(kind, "choices", ())) or kind.name.split()[0].upper()
    flag = (
        f"{', '.join(each.flags)} {form * (each.kind is not SWITCH)}"
        if each.flags
        else each.shown_as
    )
    meaning = prose(each.help) + " Repeatable." * bool(repeats)
    meaning += f" By default {each.default}." if each.default and not each.required else ""
    # Searched for by its key, a setting of several words must be found too.
    argument = code(each.name) * (each.name != each.keys[0] or not each.flags or "_" in each.name)
    return code(flag.strip()), meaning, argument, code(each.tag)


def settings() -> str:
    parts = ["## Shared", table(_HEADING, *map(_row, SHARED))]
    for step in STEPS:
        taken = declared(step.settings).values()
        also = listed(code(each.flags[0]) for each in SHARED if each in taken)
        own = table(_HEADING, *(_row(each) for each in taken if each not in SHARED))
        parts += [f"## `limbwork {step.name}`", summary(step.run), own]
        parts += [f"From the [shared settings](#shared) it takes {also}."]
    return blocks(*parts)


def warnings() -> str:
    rows = (
        (code(name), prose(kind.gist) + " (a note)" * kind.expected, code(kind.setting or ""))
        for name, kind in CODES.items()
    )
    return table(("Code", "Meaning", "Setting to look at"), *rows)
