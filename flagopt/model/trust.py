"""How far modelled cycles can be trusted. docs/cycle-model.md has the evidence for each model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flagopt.model.study import Study
    from flagopt.model.trial import Trial

SECOND_TIME = "time-on-"
"""Followed by a core's name, it names a run's cycles under the model of that similar core."""
THUMB_OR_NEON = "thumb-or-neon-share"
"""Of a run's instructions. It is measured where the model was compared with a board on other code only."""
_MOSTLY_ARM_CODE = 0.1
"""The largest such share for which the comparison with a board still speaks."""
_SURVIVING_SHARE = 0.5


class Trust(StrEnum):
    BOARD = "compared with a board"
    MODEL = "compared with another model"
    BORROWED = "borrowed"
    MANUAL = "from the manual, not compared"


def trust_of(study: "Study", trials: Iterable["Trial"]) -> Trust | None:
    """For the code of these trials. `None` unless an objective or a constraint is modelled."""
    at_best = next((metric.trust for metric in study.goal.metrics if metric.modelled), None)
    share = max((trial.values.get(THUMB_OR_NEON, 1) for trial in trials if trial.ok), default=1)
    return Trust.MODEL if at_best is Trust.BOARD and share > _MOSTLY_ARM_CODE else at_best


@dataclass(frozen=True)
class SecondModel:
    """A gain in modelled cycles, as the model of a similar core sees it."""

    cpu: str
    ratio: float
    survives: bool

    @classmethod
    def of(cls, point: Mapping[str, float], baseline: Mapping[str, float]) -> "SecondModel | None":
        """From the values of two trials. `None` unless both were priced by a second model."""
        name = next((name for name in point if name.startswith(SECOND_TIME) and "@" not in name), "")
        if not (point.get(name) and baseline.get(name)):
            return None
        first, second = (baseline[each] / point[each] for each in ("time", name))
        return cls(name.removeprefix(SECOND_TIME), second, second - 1 >= _SURVIVING_SHARE * (first - 1))

    def __str__(self) -> str:
        verdict = "survives" if self.survives else "does not survive"
        return f"{verdict} under the model of {self.cpu}, where it is {self.ratio:.2f}×"
