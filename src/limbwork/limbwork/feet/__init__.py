"""A model's feet: where they are, when they stand, and which force plate bears each."""

from limbwork.feet._assign import Plate, assign_plates
from limbwork.feet._contacts import contact_threshold, without_baseline
from limbwork.feet._find import Feet, Foot, find_feet
from limbwork.feet._footwork import Footwork, Reactions
from limbwork.feet._ground import IN_THE_AIR, Floor, at_speed, find_belts, find_floor

__all__ = ["Feet", "Foot", "Footwork", "Reactions", "find_feet"]
