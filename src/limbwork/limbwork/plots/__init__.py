"""Pictures of results, as PNG, SVG or PDF. One private module for each subject."""

from limbwork.plots._ankle import plot_workspace
from limbwork.plots._figures import picture_format
from limbwork.plots._gait import plot_gait, plot_muscles
from limbwork.plots._ink import plot_ink
from limbwork.plots._limbs import (
    animate_limbs,
    check_animation,
    counts_frames,
    plot_limb_angles,
    plot_limb_keypoints,
)
from limbwork.plots._mechanisms import plot_mechanisms
from limbwork.plots._training import plot_training
from limbwork.plots._trajectory import plot_trajectory

__all__ = [
    "animate_limbs",
    "plot_gait",
    "plot_ink",
    "plot_limb_angles",
    "plot_limb_keypoints",
    "plot_training",
    "plot_trajectory",
]
