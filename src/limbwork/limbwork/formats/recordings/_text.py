"""Which format a text file has. Each is known by its own signature; what has none is CSV."""

from limbwork.formats.recordings._cortex import is_cortex, read_cortex
from limbwork.formats.recordings._headers import read_csv
from limbwork.formats.recordings._long import is_long, read_long
from limbwork.formats.recordings._motive import is_motive, read_motive
from limbwork.formats.recordings._nexus import is_nexus, read_nexus
from limbwork.formats.recordings._qualisys import is_qualisys, read_qualisys
from limbwork.formats.recordings._recording import Recording, Wanted
from limbwork.formats.recordings._storage import is_storage, read_storage
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._trc import is_trc, read_trc
from limbwork.formats.recordings._visual3d import is_visual3d, read_visual3d


def read_table(table: Table, wanted: Wanted) -> Recording:
    """Read a text file. Of one that has several parts, read what is ``wanted``."""
    if is_trc(table):
        return read_trc(table)
    if is_storage(table):
        return read_storage(table)
    if is_nexus(table):
        return read_nexus(table, wanted)
    if is_motive(table):
        return read_motive(table, wanted)
    if is_qualisys(table):
        return read_qualisys(table, wanted)
    if is_visual3d(table):
        return read_visual3d(table, wanted)
    if is_cortex(table):
        return read_cortex(table)
    return read_long(table, wanted) if is_long(table) else read_csv(table)
