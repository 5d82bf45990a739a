"""The rows in which ``limbwork info`` describes a file."""

import textwrap


def row(label: str, text: str, indent: int = 10) -> str:
    """A label and its text, wrapped. Whatever a terminal would act on is left out."""
    printable = "".join(each if each.isprintable() else "?" for each in text)
    wrap = textwrap.TextWrapper(98 - indent, break_long_words=False, break_on_hyphens=False).wrap
    return f"  {label:{indent}}" + f"\n  {'':{indent}}".join(wrap(printable))
