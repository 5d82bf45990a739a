"""The one rigid-body model, whichever file it came from, and the parts that it is made of."""

from limbwork.model._forces import (
    Actuator,
    Muscle,
    MusclePath,
    PathPoint,
    PathWrap,
    WrapObject,
    with_points,
)
from limbwork.model._frozen import freeze
from limbwork.model._functions import Function
from limbwork.model._model import Model, check_coordinate_count, warn_of_constraints, with_same_tree
from limbwork.model._parts import (
    UNIT_OF_KIND,
    Body,
    Closure,
    Coordinate,
    CoordinateKind,
    Coupler,
    Frame,
    Marker,
    Motion,
    PassedOver,
    Role,
    free_joint,
)
from limbwork.model._records import (
    BALL,
    FRAME,
    FREE,
    GOES_ON,
    JOINT,
    PIECE_START,
    ROTOR,
    SLIDE,
    STAGE_END,
    TURN,
    Records,
)
from limbwork.model._tree import Curves, axis_frame, build_tree, depth_first, look_up, rigid_pose

__all__ = [
    "Actuator",
    "Body",
    "Closure",
    "Coordinate",
    "Coupler",
    "Frame",
    "Function",
    "Marker",
    "Model",
    "Motion",
    "Muscle",
    "MusclePath",
    "PassedOver",
    "PathPoint",
    "PathWrap",
    "WrapObject",
]
