"""However a valid file is damaged, the answer is a result or a `LimbworkError`.

``LIMBWORK_MUTATIONS=100000`` turns this into a long fuzz run, and ``LIMBWORK_SEED`` varies it.
"""

import contextlib
import os
import random

import numpy as np
import pytest
from test_formats_as_saved import MOT, TRC, TSV, numbered
from test_formats_c3d import DEC, plate_with_known_load
from test_formats_config import CLEAN, Limb
from test_formats_exports import FOLDER
from test_formats_xml import DOCUMENT

from limbwork import LimbworkError, Series
from limbwork.formats import read_markers, read_motion, write_markers
from limbwork.formats._xml import Element
from limbwork.formats.config import load_config
from limbwork.formats.recordings import describe_data, read_reactions

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("error", "ignore::limbwork.LimbworkWarning"),
]

MUTATIONS = int(os.environ.get("LIMBWORK_MUTATIONS", 150))
TOKENS = [
    *(bytes([byte]) for byte in b"\0\xff\x80\x7f\t\n\r ,;|.-\"'#:&*[]{}<>=!%\\01"),
    b"nan", b"inf", b"1e308", b"-1e308", b"1e-320", b"9" * 400, b"\xff\xff", b"\0\0\x80\x7f",
    b"time", b"frame", b"coords", b"endheader\n", b"(mm)", b"(deg)", b"_x", b"::", b"--", b"<<: ",
    b"\nDevices\n", b"\nJoints\n1\n", b"ITEM\tX", b"Marker", b"Units: mm\n", b"_deg", b"X1",
    "²".encode(), "\u2028".encode(), b"\\ud800", b"&#0;", b"xmlns:a='", b"\n\n",
]  # fmt: skip
MARKERS = Series(np.arange(4) / 50, ["a", "b"], np.arange(1.0, 25).reshape(4, 2, 3), "mm")
TEXTS = {
    "a.trc": TRC,
    "b.trc": TRC.replace("\t", ";").replace(".", ","),
    "a.tsv": TSV,
    "a.mot": MOT.replace("=no", "=yes"),
    "a.csv": "scorer,s,s,s,s,s,s\nbodyparts,a,a,a,b,b,b\ncoords,x,y,z,x,y,z\n"
    + numbered("{0},{1},{2}"),
    "b.csv": "0.5 1 2\n1.5 3 4\n2.5 5 6\n",
    "a.xml": DOCUMENT.replace("<b>", "<!-- a -- b --><c::d e:f='1'>&amp;</c::d><b>"),
    "a.yaml": CLEAN + '    length: &a [1, 2e-3]\n  - {name: "b", length: *a, <<: {count: 2}}\n',
    "a.json": '{"joints": [ // one\n\t{"name": "\\u00e9", "length": "estimate"}], "version": 1}',
}
TEXTS |= {
    each.name: each.read_text() for each in sorted(FOLDER.iterdir()) if each.suffix != ".urdf"
}
BINARIES = {
    "a.c3d": lambda path: write_markers(path, MARKERS),
    "b.c3d": lambda path: plate_with_known_load(path, 3, scale=1.0, processor=DEC),
    "c.c3d": lambda path: plate_with_known_load(path, 4),
    "a.npy": lambda path: np.save(path, MARKERS.values),
    "b.npy": lambda path: np.save(path, np.rec.fromarrays(MARKERS.values[:, 0].T, names="t,a,b")),
    "c.npz": lambda path: np.savez(path, pred=MARKERS.values.swapaxes(1, 2)),
    "a.npz": lambda path: write_markers(path, MARKERS),
    "b.npz": lambda path: np.savez_compressed(path, q=MARKERS.values[..., 0], rate=50),
}


def mutated(data, rng):
    data, places = (
        bytearray(data),
        [i for i in range(len(data)) if any(data[max(i - 2, 0) : i + 1])],
    )
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, token, size = rng.choice(places), rng.choice(TOKENS), rng.choice([1, 2, 5, 40])
        match rng.randrange(8):
            case 0 | 1:
                data[at : at + 1] = bytes([rng.randrange(256)])
            case 2 | 3:
                data[at : at + len(token)] = token
            case 4:
                data[at:at] = rng.choice([token, data[at : at + size]])
            case 5:
                del data[at : rng.choice([at + size, at + size, None])]
            case 6:
                data = data.replace(data[at : at + 1] or b"?", token[:8])
            case 7:
                lines = data.split(b"\n")
                lines[rng.randrange(len(lines))] = rng.choice([*lines, bytearray(token)])
                data = bytearray(b"\n".join(lines))
    return data


def readers(path):
    if path.suffix == ".xml":
        return [lambda: Element.parse(Element.read(path).as_file(), path)]
    if path.suffix in (".yaml", ".json"):
        return [lambda: load_config(path, Limb)]
    return [
        lambda: read_markers(path, units="mm", require_times=False, fill_gaps=1),
        lambda: read_markers(path, units="m", rate=50, names=["a", "b"]),
        lambda: read_motion(path, names=["a", "b"], angular=["a"], require_times=False),
        lambda: read_reactions(path),
        lambda: describe_data(path),
    ]


@pytest.mark.parametrize("name", [*TEXTS, *BINARIES])
def test_only_our_own_error_comes_out(tmp_path, name):
    path, rng = tmp_path / name, random.Random(name + os.environ.get("LIMBWORK_SEED", ""))
    BINARIES[name](path) if name in BINARIES else path.write_bytes(TEXTS[name].encode())
    valid, results = path.read_bytes(), 0
    for index in range(MUTATIONS // 3 if (FOLDER / name).exists() else MUTATIONS):
        path.write_bytes(mutated(valid, rng) if index else valid)
        for read in readers(path):
            with contextlib.suppress(LimbworkError):
                result = read()
                results += 1
                assert not isinstance(result, Series) or not np.isinf(result.values).any()
    assert results > 1  # or the mutations would never get past the first check
