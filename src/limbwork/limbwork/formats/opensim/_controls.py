"""OpenSim's ControlSet, from which it can drive a forward simulation."""

import html
import math

from limbwork.series import Series


def controls_text(controls: Series) -> str:
    """Each column as a control that is linear between its known values."""
    lines = ['<?xml version="1.0" encoding="UTF-8" ?>', '<OpenSimDocument Version="40000">']
    lines.append('<ControlSet name="Control Set"><objects>')
    starts = [f"<ControlLinearNode><t>{time!r}</t><value>" for time in controls.times.tolist()]
    for name, values in zip(controls.names, controls.values.T.tolist(), strict=True):
        lines.append(f'<ControlLinear name="{html.escape(name)}"><x_nodes>')
        lines += [
            f"{start}{value:.8g}</value></ControlLinearNode>"
            for start, value in zip(starts, values, strict=True)
            if not math.isnan(value)
        ]
        lines.append("</x_nodes></ControlLinear>")
    return "\n".join([*lines, "</objects></ControlSet>", "</OpenSimDocument>", ""])
