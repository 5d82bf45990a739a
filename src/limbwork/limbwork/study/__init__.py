"""A whole study: scaling, IK, smoothing and inverse dynamics for every trial, with a report."""

from limbwork.study._example import write_example
from limbwork.study._participants import describe_participants, describe_workbook
from limbwork.study._plan import Study, load_study
from limbwork.study._project import write_study
from limbwork.study._run import run_study
from limbwork.study._summary import StudyResult, TrialResult

__all__ = [
    "Study",
    "StudyResult",
    "TrialResult",
    "load_study",
    "run_study",
    "write_example",
    "write_study",
]
