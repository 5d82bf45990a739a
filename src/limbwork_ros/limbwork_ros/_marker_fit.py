"""The `marker_fit` topic, which both IK nodes publish."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Quaternion

from limbwork_interfaces.msg import MarkerFit
from limbwork_ros._marker_frames import nanoseconds
from limbwork_ros._node import LimbNode


class FitPublisher:
    """Publishes `MarkerFit` for a fixed list of markers."""

    def __init__(self, node: LimbNode, names: Sequence[str], parents: Sequence[int] = ()) -> None:
        self._clock = node.get_clock()
        self._publisher = node.advertise(MarkerFit, "marker_fit", 100)
        self._message = MarkerFit(
            names=list(names),
            parents=list(parents),
            measured=[Point() for _ in names],
            fitted=[Point() for _ in names],
        )

    @property
    def is_wanted(self) -> bool:
        """Whether anyone subscribes. If not, spare the work of `publish`."""
        return bool(self._publisher.get_subscription_count())

    def publish(
        self,
        header: Any,
        measured: np.ndarray,
        fitted: np.ndarray,
        *,
        missing: Sequence[str] = (),
        at_limit: Sequence[str] = (),
        undetermined: Sequence[str] = (),
        q: Sequence[float] = (),
        model_axes: Any = None,
    ) -> None:
        """Send one frame: two (markers, 3) arrays in metres, and the names of flagged joints."""
        fit = self._message
        for points, values in ((fit.measured, measured), (fit.fitted, fitted)):
            for point, xyz in zip(points, values.tolist(), strict=True):
                point.x, point.y, point.z = xyz
        errors = np.linalg.norm(fitted - measured, axis=1)
        seen = errors[~np.isnan(errors)]
        fit.header, fit.errors = header, errors.tolist()
        fit.rms_error = math.sqrt(seen @ seen / len(seen)) if len(seen) else math.nan
        fit.max_error = float(seen.max()) if len(seen) else math.nan
        fit.missing, fit.at_limit, fit.undetermined = missing, at_limit, undetermined
        fit.q, fit.model_axes = q, model_axes or Quaternion()
        fit.latency = (self._clock.now().nanoseconds - nanoseconds(header)) / 1e9
        self._publisher.publish(fit)
