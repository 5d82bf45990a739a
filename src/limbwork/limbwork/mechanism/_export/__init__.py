"""A mechanism as one C header.

`_geometry` and `_algebra` write what depends on the dimensions, as straight-line code. The
templates in ``data`` hold the rest, and follow `_solve` and `_control.limit_pose` step by step.
"""

from limbwork.mechanism._export._header import Limits, c_header, write_c
