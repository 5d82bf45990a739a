"""OpenSim's setup files."""

from limbwork.formats.opensim._analyze import (
    ALL,
    Analysis,
    AnalyzeSetup,
    BodyKinematics,
    JointReaction,
    Kinematics,
    MuscleAnalysis,
    PointKinematics,
    StaticOptimization,
    read_analyze_setup,
)
from limbwork.formats.opensim._controls import controls_text
from limbwork.formats.opensim._describe import describe_setup
from limbwork.formats.opensim._sets import (
    CoordinateTask,
    ExternalForce,
    ExternalLoads,
    MarkerTask,
    Measurement,
    TaskSet,
    external_loads_text,
    read_external_loads,
    read_task_set,
)
from limbwork.formats.opensim._setups import (
    SCALING_STEPS,
    IdSetup,
    IkSetup,
    PlacementSetup,
    ScaleSetup,
    read_id_setup,
    read_ik_setup,
    read_scale_setup,
)
