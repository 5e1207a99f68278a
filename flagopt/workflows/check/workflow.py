"""A check has two parts, and makes either or both: whether a file's flags hold, and what a change costs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from flagopt.formats.flags_file import read_flags_file
from flagopt.harness.request import resolve
from flagopt.model.errors import InputError
from flagopt.model.events import Notify
from flagopt.model.settings import Resources, Settings
from flagopt.model.trial import Trial
from flagopt.workflows.check.cost import Cost, find_cost
from flagopt.workflows.check.growth import Growth, MaxGrowth
from flagopt.workflows.check.request import request_for
from flagopt.workflows.check.verdicts import CheckedFlags
from flagopt.workload.workload import read_manifest

_USUAL_FILE = "flags.json"


@dataclass(frozen=True)
class Check:
    settings: Settings
    flags: CheckedFlags | None
    cost: Cost | None

    @property
    def problems(self) -> list[str]:
        return [problem for part in (self.cost, self.flags) if part for problem in part.problems]

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def notes(self) -> list[str]:
        return [note for part in (self.cost, self.flags) if part for note in part.notes]

    @property
    def point(self) -> Trial | None:
        return self.flags.point if self.flags else None

    @property
    def baseline(self) -> Trial | None:
        return self.flags.baseline if self.flags else None

    @property
    def changes(self) -> list[str]:
        return self.flags.changes if self.flags else []

    @property
    def growth(self) -> dict[str, Growth]:
        return {each.metric.name: each for each in self.cost.growths} if self.cost else {}


def run_check(
    path: Path | None,
    base: str | None,
    limits: Sequence[MaxGrowth],
    min_gain: float,
    given: Settings,
    resources: Resources,
    notify: Notify,
) -> Check:
    file = beside = read_flags_file(path) if path else None
    if not file:  # A file of the usual name tells the target, and for a manifest of sources the flags that ship.
        given = replace(given, workload=given.workload or ".")
        manifest, keys, _ = read_manifest(given.workload)
        with suppress(InputError, FileNotFoundError):
            beside = read_flags_file(manifest.with_name(_USUAL_FILE))
        path = beside.path if beside and not keys.build.command else None
    request = request_for(beside, given, resources, notify) if beside else resolve(given, resources, notify)
    cost = None if base is None else find_cost(request, base, path, limits)
    if not file:
        return Check(request.settings, None, cost)
    from flagopt.workflows.check.flags import check_flags  # Its imports take as long as a small build.

    return Check(request.settings, check_flags(file, request, min_gain), cost)
