"""The Python API, on which the command line is built too."""

from flagopt.api.result import Result, load
from flagopt.api.tuning import measure_flags, resume, sweep, tune
from flagopt.model.errors import FlagoptError, InputError, TargetDown
from flagopt.model.goal import Metric
from flagopt.model.platform import Platform
from flagopt.model.run import Execution
from flagopt.model.trial import Trial
from flagopt.strategies.base import Strategy
from flagopt.targets.base import RunJob, Target, TargetRequest

__all__ = [
    "Execution",
    "FlagoptError",
    "InputError",
    "Metric",
    "Platform",
    "Result",
    "RunJob",
    "Strategy",
    "Target",
    "TargetDown",
    "TargetRequest",
    "Trial",
    "load",
    "measure_flags",
    "resume",
    "sweep",
    "tune",
]
