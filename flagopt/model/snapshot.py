"""All that is stored of a study, on its way out of one database or into another."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from flagopt.model.study import Study
from flagopt.model.trial import Binary, Estimate, Sample, Trial


@dataclass(frozen=True)
class SearchPosition:
    """Where a trial stands in its search."""

    finished: int
    """The order of finishing."""
    improved: bool = False
    on_front: bool = False
    genome: str | None = None
    """In hex."""


@dataclass(frozen=True)
class Snapshot:
    study: Study
    space: str
    """Empty if the study was not searched by flagopt."""
    trials: tuple[Trial, ...]
    positions: Mapping[int, SearchPosition]
    """By trial number, as is `confirmed`."""
    confirmed: Mapping[int, Mapping[str, Estimate]] = field(default_factory=dict)
    binaries: tuple[Binary, ...] = ()
    samples: tuple[Sample, ...] = ()
