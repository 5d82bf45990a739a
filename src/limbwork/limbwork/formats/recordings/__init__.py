"""Markers, motions and loads: TRC, C3D, MOT, CSV, NumPy, HDF5 and ROS 2 bags."""

from limbwork.formats.recordings._bag import bag_topics, is_bag
from limbwork.formats.recordings._c3d_write import PlateSignals, write_c3d
from limbwork.formats.recordings._cells import guarded_cell
from limbwork.formats.recordings._clock import without_repeats
from limbwork.formats.recordings._columns import with_suffix_units
from limbwork.formats.recordings._describe import describe_data
from limbwork.formats.recordings._events import Event, read_events
from limbwork.formats.recordings._gaps import Gap, fill_gaps, find_gaps
from limbwork.formats.recordings._headers import find_header, read_csv
from limbwork.formats.recordings._load import is_c3d, load_recording, peek, read_plate_corners
from limbwork.formats.recordings._numbers import parse_plain_block
from limbwork.formats.recordings._read import (
    read_keypoints,
    read_kind,
    read_markers,
    read_motion,
    read_reactions,
)
from limbwork.formats.recordings._recording import Recording
from limbwork.formats.recordings._scores import Keypoints
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._tidy import tidy_cells, tidy_file, write_tidy
from limbwork.formats.recordings._units import in_si, length_unit, split_suffix, split_unit
from limbwork.formats.recordings._write import (
    MARKER_SUFFIXES,
    MOTION_SUFFIXES,
    write_markers,
    write_motion,
)
from limbwork.formats.recordings._written import remembering_tables
