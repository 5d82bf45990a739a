"""What every part shares: checks, warnings, files and ranges of time."""

from limbwork._core._checks import Floats, as_finite, as_floats, import_extra, usable_cores
from limbwork._core._codes import CODES
from limbwork._core._files import (
    MAX_DATA_BYTES,
    MAX_DESCRIPTION_BYTES,
    MAX_NESTING,
    PathLike,
    note_inputs,
    open_bytes,
    read_bytes,
    watching_inputs,
    within_memory,
)
from limbwork._core._outputs import atomic_output, unsynced, write_text
from limbwork._core._text import open_text, read_text
from limbwork._core._times import check_overlap, runs
from limbwork._core._warnings import accepting, doubt, known_code, warn
