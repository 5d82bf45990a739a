"""Models: URDF, xacro, MJCF, bioMod and osim.

To change an osim file, parse it as a `Component`, edit that, and `build_model` from it.
"""

from limbwork.formats.models._describe import describe_model, describe_model_file
from limbwork.formats.models._load import (
    MODEL_SUFFIXES,
    build_model,
    load_model,
    parse_model,
    read_description,
    with_markers_of,
)
from limbwork.formats.models._osim import add_force_set, reread_muscle_parameters
from limbwork.formats.models._osim_component import Component
from limbwork.formats.models._osim_forces import ForceReader, location_tag
from limbwork.formats.models._osim_frames import Frames
from limbwork.formats.models._osim_gliding import RADII, WINGING_ORIGIN
from limbwork.formats.models._osim_joints import child_offset_tag
from limbwork.formats.models._osim_settle import INERTIAS, settle
from limbwork.formats.models._visuals import read_visuals
