"""What viser's page needs beside its own look, and the table of readings."""

import html
from collections.abc import Mapping, Sequence

import numpy as np

from limbwork._core import Floats

_ALARMS = ("Doubt", "Doubtful", "Fault", "Warning")  # readings that are printed in red

# viser only dims its panel when the server has gone, however that ended. Its spinner tells of it.
_ENDED = "This view has ended, or cannot be reached. What you see is its last picture."

STYLE = f"""<style>
@keyframes lw-wait {{ from {{ opacity: 0 }} }}
body:has(.mantine-Loader-root,.tabler-icon-player-pause):not(:has(
.tabler-icon-cloud-check))::after {{
  animation: lw-wait 1s step-end;
  content: "{_ENDED}"; position: fixed; inset: 0 0 auto; z-index: 9999; padding: .7em;
  background: #c92a2a; color: #fff; font: 600 15px sans-serif; text-align: center }}
div[style*="max-height: 60%"] {{ max-height: 45% !important; width: 100% !important }}
div[style*="max-height: 60%"] div[style="width: 20em;"] {{ width: 100vw !important }}
.u-over::after, .lw-now {{ content: ""; position: absolute; top: 0; bottom: 0; width: 1.5px;
  background: #212529; pointer-events: none }}
.lw-row {{ display: flex; padding: 0 4.48rem 3px .65rem; font-size: .75rem; line-height: 12px }}
.lw-row > span {{ width: 6.78rem; opacity: .65 }}
.lw-row > div {{ flex: 1; position: relative; background: #f1f3f5 }}
.lw-row i {{ position: absolute; top: 0; bottom: 0; min-width: 2px }}
.lw-doubt {{ background: #e03131 }} .lw-mild {{ background: #ffd43b }}
.lw-left {{ background: #d9480f }} .lw-right {{ background: #1c64d9 }}
.lw-stance {{ opacity: .3 }} .lw-row .lw-off {{ top: 50% }}
.lw-caption, .lw-joint {{ display: flex; padding: 0 .7rem; font-size: .75rem;
  font-variant-numeric: tabular-nums }}
.lw-caption {{ flex-wrap: wrap; gap: 0 .8em }} .lw-caption b {{ flex: 1; white-space: nowrap }}
.lw-joint span {{ flex: 1; text-align: right }}
.lw-joint span:first-child {{ flex: 2; text-align: left; opacity: .65; overflow-wrap: anywhere }}
.lw-joint:nth-child(even) {{ background: #f8f9fa }}
.lw-readings {{ width: 100%; padding: 0 .6em .7em; font-size: .8em; text-align: left;
  font-variant-numeric: tabular-nums }}
.lw-readings th {{ padding-top: .7em }}
.lw-readings td {{ text-align: right; overflow-wrap: anywhere }}
.lw-readings td:first-child {{ text-align: left; opacity: .65; white-space: nowrap;
  vertical-align: top; padding-right: .6em }}
.lw-readings td div {{ max-height: 4.6em; overflow-y: auto }}
.lw-steady td div {{ height: 3.1em }}
.lw-sheet {{ width: calc(100% - 1.4em); height: 70px; margin: 0 .7em; background: #fdfbf3 }}
.lw-sheet path {{ stroke: #212630; stroke-width: 1.6px; stroke-linecap: round;
  vector-effect: non-scaling-stroke }}
.lw-alarm {{ color: #c92a2a; font-weight: 600 }}
</style>"""


def notice(text: str) -> str:
    """A line in red."""
    return f'<div class="lw-alarm" style="padding:.3em .7em">{html.escape(text)}</div>'


def sheet(ink: Sequence[Floats]) -> str:
    """Segments (n, 2, 3) in metres, seen from above: in the scene the arm hides what it writes."""
    if not any(map(len, ink)):
        return ""
    ends = (np.concatenate(ink)[..., :2] * (1e4, -1e4)).round().astype(int)
    low, size = ends.min(axis=(0, 1)) - 60, np.ptp(ends, axis=(0, 1)) + 120
    path = "".join(f"M{a} {b}L{c} {d}" for a, b, c, d in ends.reshape(-1, 4).tolist())
    return (
        f'<svg class="lw-sheet" viewBox="{low[0]} {low[1]} {size[0]} {max(size[1], 400)}" '
        f'preserveAspectRatio="xMinYMid"><path d="{path}"/></svg>'
    )


def table(readings: Mapping[str, Mapping[str, str]]) -> str:
    """Each heading's readings."""
    rows = []
    for title, values in readings.items():
        if title and values:
            rows.append(f'<tr><th colspan="2">{html.escape(title.capitalize())}</th></tr>')
        for name, value in values.items():
            kind = "lw-alarm" * (name in _ALARMS and value != "none")
            kind += " lw-steady" * (name == "Doubt")  # or the curves below would jump in play
            cells = f"<td>{html.escape(name)}</td><td><div>{html.escape(value)}</div></td>"
            rows.append(f'<tr class="{kind}">{cells}</tr>')
    return f'<table class="lw-readings">{"".join(rows)}</table>'
