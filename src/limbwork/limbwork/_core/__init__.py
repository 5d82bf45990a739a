"""What every part shares: checks, warnings, files, axes and ranges of time."""

from limbwork._core._axes import (
    AXES,
    axis_name,
    nearest_axis,
    rotation_between,
    turn_up,
    up_direction,
)
from limbwork._core._checks import (
    Floats,
    as_finite,
    as_floats,
    import_extra,
    is_tensor,
    usable_cores,
)
from limbwork._core._codes import CODES
from limbwork._core._files import (
    MAX_DATA_BYTES,
    MAX_DESCRIPTION_BYTES,
    MAX_NESTING,
    PathLike,
    file_hash,
    note_inputs,
    open_bytes,
    read_bytes,
    watching_inputs,
    within_memory,
)
from limbwork._core._moved import moved
from limbwork._core._outputs import (
    SCRATCH_PREFIX,
    atomic_output,
    same_file,
    unsynced,
    write_text,
    writing_together,
)
from limbwork._core._sides import mirrored_names
from limbwork._core._text import encoding_of, open_text, read_text
from limbwork._core._times import (
    describe_runs,
    earlier_frames,
    enclosing_frames,
    nearest_frames,
    runs,
)
from limbwork._core._warnings import accepting, doubt, known_code, warn
