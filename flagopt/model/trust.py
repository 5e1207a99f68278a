"""How far a cycle model can be trusted. docs/cycle-model.md has the evidence for each."""

from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flagopt.model.study import Study


class Trust(StrEnum):
    BOARD = "compared with a board"
    MODEL = "compared with another model"
    BORROWED = "borrowed"
    MANUAL = "from the manual, not compared"


def trust_of(study: "Study") -> Trust | None:
    """`None` unless one of its objectives or constraints is modelled."""
    return next((metric.trust for metric in study.goal.metrics if metric.modelled), None)


def trust_lines(study: "Study") -> list[str]:
    """The line to put beside its figures, if they need one."""
    trust = trust_of(study)
    return [f"Cycle model of {study.context.cpu}: {trust}."] if trust else []
