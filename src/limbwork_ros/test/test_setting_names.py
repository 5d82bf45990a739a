"""A message of the library names a setting as the node's user would give it."""

import rclpy

from limbwork.errors import option
from limbwork_ros._marker_source import MarkerSource
from limbwork_ros._node import LimbNode
from private_domain import private_domain


def test_a_setting_is_a_parameter_by_its_own_name_or_else_said_to_be_lacking():
    with private_domain():
        rclpy.init(args=[])
        node = LimbNode("speller")
        try:
            MarkerSource(node, ["toe"], print, on_reset=print)
            assert option("keep_zeros") == "the parameter `keep_zeros`"
            assert option("units", "mm") == "the parameter `marker_units` as mm"
            assert option("up_axis", "z").startswith("--up-axis z (on the command line; this node")
        finally:
            node.destroy_node()
            rclpy.shutdown()
    assert option("units", "mm") == "--units mm"
