"""The names that `flagopt` exports. docs/python.md describes them."""

from flagopt.analysis.importance import Importance
from flagopt.api.checking import check
from flagopt.api.decisions import Explanation, compare, explain, minimize, replay, script
from flagopt.api.result import Result, import_studies, load
from flagopt.api.tuning import fuzz, measure_flags, resume, sweep, tune
from flagopt.model.errors import FlagoptError, InputError, TargetDown
from flagopt.model.events import Notice, Stage, Started, TrialFinished
from flagopt.model.goal import Metric
from flagopt.model.platform import Platform
from flagopt.model.report import Gain, Swept
from flagopt.model.run import Execution, Run
from flagopt.model.trial import Status, Trial
from flagopt.strategies.base import Strategy
from flagopt.targets.base import RunJob, Target, TargetRequest
from flagopt.workflows.check.growth import Growth
from flagopt.workflows.check.workflow import Check
from flagopt.workflows.compare import Side
from flagopt.workflows.firmware.changes import SizeChange
from flagopt.workflows.fuzz.campaign import FuzzResult
from flagopt.workflows.minimize import Shortened
from flagopt.workflows.replay import Replay

__all__ = [
    "Check",
    "Execution",
    "Explanation",
    "FlagoptError",
    "FuzzResult",
    "Gain",
    "Growth",
    "Importance",
    "InputError",
    "Metric",
    "Notice",
    "Platform",
    "Replay",
    "Result",
    "Run",
    "RunJob",
    "Shortened",
    "Side",
    "SizeChange",
    "Stage",
    "Started",
    "Status",
    "Strategy",
    "Swept",
    "Target",
    "TargetDown",
    "TargetRequest",
    "Trial",
    "TrialFinished",
    "check",
    "compare",
    "explain",
    "fuzz",
    "import_studies",
    "load",
    "measure_flags",
    "minimize",
    "replay",
    "resume",
    "script",
    "sweep",
    "tune",
]
