"""Models: URDF, xacro, bioMod and osim."""

from limbwork.formats.models._describe import describe_model
from limbwork.formats.models._load import (
    MODEL_SUFFIXES,
    load_model,
    parse_if_xml,
    parse_model,
    uses_xacro,
)
from limbwork.formats.models._osim import osim_model
from limbwork.formats.models._osim_frames import Frames, components, offset_pose, socket_path
from limbwork.formats.models._osim_values import (
    flag_of,
    function_element,
    is_on,
    label,
    name_of,
    numbers_of,
    read_function,
    text_of,
)
from limbwork.formats.models._urdf import urdf_numbers, urdf_origin
from limbwork.formats.models._xacro import expand_xacro, find_package
