"""Scaling an OpenSim model to a person, and placing its markers: ``limbwork scale``."""

from limbwork._core import moved
from limbwork.scaling._document import (
    Osim,
    component_name,
    marker_set_text,
    read_osim,
    scale_set_text,
)
from limbwork.scaling._from_motion import scale_from_motion
from limbwork.scaling._masses import with_masses
from limbwork.scaling._scale import Scaling, check_mass, scale_model

__getattr__ = moved(__name__, "limbwork.tools", "run_scale")
__all__ = ["Osim", "Scaling", "read_osim", "run_scale", "scale_from_motion", "scale_model"]
