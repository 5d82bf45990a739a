"""The model as flat, read-only arrays for kernels to walk.

Row 0 of ``joints`` is the world. The others are elementary joints in depth-first order, so a parent
comes before its children and a subtree is one run of rows. A joint's frame is its parent's, times
(``rotation``, ``position``), times its motion. Frames are turned so that each turn and slide has z
for its axis. Whatever is welded has been merged into the joint that carries it.
"""

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]

WORLD, TURN, SLIDE, BALL, FREE = range(5)

JOINT = np.dtype(
    [
        ("kind", "i8"),
        ("parent", "i8"),
        ("coordinate", "i8"),  # the first of its entries in q; several joints may share one
        ("w", "i8"),  # a quaternion's w, which need not follow its x, y, z
        ("dof", "i8"),  # the first of its entries in qd
        ("dofs", "i8"),
        ("curve", "i8"),  # a row of `curves`, or -1 for slope * q + intercept
        ("drops_coriolis", "i8"),  # see `Motion`
        ("slope", "f8"),
        ("intercept", "f8"),
        ("rotation", "f8", (3, 3)),
        ("position", "f8", 3),
        ("mass", "f8"),
        ("moment", "f8", 3),  # mass times the centre of mass
        ("inertia", "f8", (3, 3)),  # about the joint's origin
    ],
    align=True,
)
FRAME = np.dtype([("joint", "i8"), ("rotation", "f8", (3, 3)), ("position", "f8", 3)], align=True)
# An armature. It turns by a function of one coordinate, which `drive` reads as it does a joint's.
ROTOR = np.dtype(
    [
        ("coordinate", "i8"),
        ("dof", "i8"),
        ("curve", "i8"),
        ("slope", "f8"),
        ("intercept", "f8"),
        ("inertia", "f8"),
    ],
    align=True,
)

# A row of `curves` is a piece of a `Function` stage. Ahead of it stand the row just past the stage,
# and 1 if another stage starts there.
STAGE_END, GOES_ON, PIECE_START = range(3)
