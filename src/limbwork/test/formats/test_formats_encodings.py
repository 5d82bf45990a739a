"""Whatever the encoding, however short the file and wherever its one accent, the text is kept."""

import contextlib
import itertools

import pytest

from limbwork import LimbworkError, LimbworkWarning
from limbwork._core import read_text

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "latin-1"]
ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
NAMES = [
    "hip", "épaule", "Knöchel", "ÄÖÜ", "Größe", "tobillo_ñ", "Søren", "Ångström", "Hüfte°", "µm",
    "“é”", "–", "−1", "œil", "€", "²", "½", "×÷", "Ã", "\xa0", "膝", "Колено", "γόνυ", "🦵",
]  # fmt: skip
ROWS = "0.1\t-2.5\n" * 600
LAYOUTS = [
    "a: {0}\n",
    "{0},70\n",
    "name,mass\n{0},70\n",
    "time,{0}_x,{0}_y,{0}_z\n0,1,2,3\n",
    '<?xml version="1.0" encoding="UTF-16"?><a name="{0}"/>',
    "#" * 80 + "\n# {0}\n" + "#" * 80,
    "time\t{0}\n" + ROWS,
    ROWS + "# {0}",
]


@pytest.fixture
def read(tmp_path):
    def read_bytes(data):
        (path := tmp_path / "a.txt").write_bytes(data)
        return read_text(path)

    return read_bytes


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_one_name_in_a_short_file_is_kept(read, encoding):
    for layout, name, end in itertools.product(LAYOUTS, NAMES, ("", "\n")):
        text = layout.format(name) + end  # of an even length, and of an odd one
        with contextlib.suppress(UnicodeEncodeError):
            assert read(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("before", [511, 1023, 2**18 - 1, 2**18, 3_000_000])
def test_one_accent_is_kept_however_late_it_comes(read, encoding, before):
    text = ("0.5\t1.5\n" * before)[:before] + "épaule"
    assert read(text.encode(encoding)) == text


def test_every_letter_of_latin_1_is_kept_at_the_very_start(read):
    for letter, encoding in itertools.product(map(chr, range(0xA0, 0x100)), ("utf-8", "latin-1")):
        assert read(f"{letter}a,1\n".encode(encoding)) == f"{letter}a,1\n"


def test_latin_1_may_follow_a_bom(read):
    assert read(b"\xef\xbb\xbf\xe9paule") == "épaule"


@pytest.mark.parametrize("between", ["\n", ROWS * 100], ids=["near", "far"])
def test_a_mix_of_encodings_is_read_as_latin_1_with_a_warning(read, between):
    for parts in itertools.permutations(["Zoë".encode(), b"\xe9paule"]):
        with pytest.warns(LimbworkWarning, match="mixes UTF-8 and Latin-1"):
            assert "épaule" in read(between.encode().join(parts))


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_large_file_may_have_an_accent_in_every_line(read, encoding):
    text = "0.5\tépaule\n" * 500_000
    assert read(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (bytes(2000), "not a text file"),
        (bytes(range(256)) * 8, "not a text file"),
        (ROWS.encode("utf-16")[:-1], "damaged"),
        (b"\x89HDF\r\n\x1a\n\0\0", "an HDF5 file"),
        (b"MATLAB 5.0 MAT-file", "a MATLAB file"),
        (b"\xd0\xcf\x11\xe0\0\0", "a workbook"),
    ],
    ids=lambda value: value[:6],
)
def test_what_is_no_text_is_refused(read, data, complaint):
    with pytest.raises(LimbworkError, match=complaint):
        read(data)
