"""A reader's warnings are data, and name a setting as the caller gives it."""

import json

import pytest
from test_formats_as_saved import MOT, ROWS, TRC, TSV

from limbwork import LimbworkError, LimbworkWarning
from limbwork.errors import spelling_options
from limbwork.formats import load_model, read_external_loads, read_markers, read_motion

ZERO = TRC.replace("\t\t\t\t41", "\t0\t0\t0\t41")
POINT = '<robot>\n<link name="a"><inertial><mass value="1"/></inertial></link></robot>'


def markers(**options):
    return lambda path: read_markers(path, **{"units": "mm"} | options)


@pytest.mark.parametrize(
    ("read", "text", "code", "values"),
    [
        (markers(), ZERO, "zero-markers", {"markers": ["hip"], "count": 1}),
        (markers(), TRC.replace("100.0", "30"), "header-rate", {"stated": 30, "found": 100}),
        (markers(), TSV + ROWS.splitlines()[-1], "repeated-rows", {"line": 6, "rows": 1}),
        (markers(rate=50), TRC, "rate-given", {"given": 50, "stated": 100}),
        (markers(units="m"), TRC, "units-given", {"given": "m", "stated": ["mm"]}),
        (
            markers(),
            TRC.replace("\t\t\t\t41", "\t5\t\t\t41"),
            "partial-markers",
            {"line": 8, "marker": "hip", "count": 1},
        ),
        (
            markers(fill_gaps=1),
            TRC,
            "gaps-filled",
            {"seconds": 1, "channels": ["hip", "épaule"], "gaps": 2},
        ),
        (
            read_motion,
            MOT.replace("nRows=4", "nRows=2"),
            "header-count",
            {"key": "nRows", "stated": 2, "found": 4},
        ),
        (read_motion, "time,a,side\n0,1,left\n", "text-columns", {"columns": ["side"]}),
        (read_motion, "timestamp,a\n0,1\n10,2\n", "time-unit", {"step": 10}),
        (load_model, POINT, "point-mass", {"line": 2, "link": "a"}),
        (
            load_model,
            "version 4 wibble segment a endsegment",
            "unknown-words",
            {"words": ["wibble"]},
        ),
        (
            read_external_loads,
            "<ExternalLoads>\n<colour/></ExternalLoads>",
            "setting-ignored",
            {"line": 2, "tag": "colour"},
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_warning_holds_its_file_and_its_numbers(tmp_path, read, text, code, values):
    (path := tmp_path / "a.txt").write_text(text, "utf-8")
    with pytest.warns(LimbworkWarning) as caught:
        read(path)
    (warning,) = (each.message for each in caught)
    assert warning.code == code
    assert json.loads(json.dumps(warning.values)) == {"path": str(path), **values}


def test_a_remedy_is_worded_as_the_caller_gives_settings(tmp_path):
    (zero := tmp_path / "a.trc").write_text(ZERO, "utf-8")
    (untimed := tmp_path / "a.csv").write_text("hip,knee\n1,2\n")
    with spelling_options(lambda key, value: f"the key {key}"):
        with pytest.warns(LimbworkWarning, match="the key keep_zeros keeps it"):
            read_markers(zero)
        with pytest.raises(LimbworkError, match=r"give the key rate .* or the key times"):
            read_motion(untimed)
