"""Readers and writers, one module per format. Units and spellings are converted here."""

from limbwork.formats._rows import row
from limbwork.formats.models import load_model, parse_model
from limbwork.formats.opensim import (
    CoordinateTask,
    ExternalForce,
    ExternalLoads,
    IdSetup,
    IkSetup,
    MarkerTask,
    Measurement,
    PlacementSetup,
    ScaleSetup,
    TaskSet,
    read_external_loads,
    read_id_setup,
    read_ik_setup,
    read_scale_setup,
    read_task_set,
)
from limbwork.formats.recordings import (
    Gap,
    fill_gaps,
    find_gaps,
    read_markers,
    read_motion,
    write_markers,
    write_motion,
)

__all__ = [
    "CoordinateTask",
    "ExternalForce",
    "ExternalLoads",
    "Gap",
    "IdSetup",
    "IkSetup",
    "MarkerTask",
    "Measurement",
    "PlacementSetup",
    "ScaleSetup",
    "TaskSet",
    "fill_gaps",
    "find_gaps",
    "load_model",
    "parse_model",
    "read_external_loads",
    "read_id_setup",
    "read_ik_setup",
    "read_markers",
    "read_motion",
    "read_scale_setup",
    "read_task_set",
    "write_markers",
    "write_motion",
]
