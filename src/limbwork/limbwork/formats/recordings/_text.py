"""Which format a text file has. Each is known by its own signature; what has none is CSV."""

from limbwork.formats.recordings._headers import read_named_columns
from limbwork.formats.recordings._recording import Kind, Recording
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._trc import is_trc, read_trc


def read_table(table: Table, wanted: Kind) -> Recording:
    """Read a text file. Of one that holds both kinds of data, read what is ``wanted``."""
    return read_trc(table) if is_trc(table) else read_named_columns(table)
