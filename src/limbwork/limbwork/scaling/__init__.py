"""Scaling an OpenSim model to a person, and placing its markers: ``limbwork scale``."""

from limbwork.scaling._document import Osim, component_name, read_osim
from limbwork.scaling._scale import Scaling, scale_model
from limbwork.scaling._tool import outputs_of, overridden, run_scale

__all__ = ["Osim", "Scaling", "read_osim", "run_scale", "scale_model"]
