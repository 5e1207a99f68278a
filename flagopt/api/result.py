"""What a study found."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace

from flagopt.analysis.gains import pick as pick_point
from flagopt.formats.builds import profile_files
from flagopt.formats.registry import MANY_POINTS, ONE_POINT
from flagopt.model.errors import InputError, unknown
from flagopt.model.events import Notify, ignore
from flagopt.model.report import Gain, Report
from flagopt.model.trial import Trial
from flagopt.store.store import open_store
from flagopt.tuning.reports import every_candidate, stored_report

Location = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Result:
    report: Report
    db: str | None = None
    """Where the study is stored, or `None` for the result of `measure_flags`."""

    @property
    def name(self) -> str:
        return self.report.study.name

    @property
    def front(self) -> tuple[Trial, ...]:
        """The Pareto front, in order of the first objective. For `measure_flags`, the flag sets as they were given."""
        return self.report.points

    @property
    def baselines(self) -> tuple[Trial, ...]:
        return self.report.baselines

    @property
    def gains(self) -> Mapping[str, Gain]:
        """For each objective, the best point against the best baseline."""
        return self.report.gains

    def trials(self) -> tuple[Trial, ...]:
        """Every candidate, in order."""
        if self.db is None:
            return self.front
        with open_store(self.db) as store:
            return every_candidate(store.get(self.name))

    def pick(self, choice: str = "balanced") -> Trial:
        """`fastest`, `smallest`, `balanced`, an objective's name, or the UID of a point."""
        return pick_point([trial for trial in self.front if trial.ok], self.report.study.goal, choice)

    def export(self, format: str = "json", *, pick: str | None = None, all: bool = False) -> str:
        name = format.lower()
        if name not in (*MANY_POINTS, *ONE_POINT):
            raise unknown("format", format, [*MANY_POINTS, *ONE_POINT])
        if all and (pick or name in ONE_POINT):
            raise InputError(
                f"--all gives every candidate, but {'--pick' if pick else f'the {name} format'} takes one",
                "Leave out --all.",
            )
        if name in ONE_POINT:
            return ONE_POINT[name](self.report, self.pick(pick or "balanced"))
        points = self.trials() if all else (self.pick(pick),) if pick else self.front
        return MANY_POINTS[name](replace(self.report, points=points))

    def export_files(self, pick: str | None = None) -> dict[str, bytes]:
        """What must lie beside a point's export for Make or CMake: its profile, if it uses one."""
        return profile_files(self.pick(pick or "balanced"))

    def verify(self, format: str = "make", *, pick: str | None = None, notify: Notify = ignore) -> str:
        """Apply a point's export to a clean copy. Raises `FlagoptError` unless that gives the measured binary."""
        from flagopt.tuning.revisiting import reopened_rig
        from flagopt.tuning.verification import Verifier

        trial = self.pick(pick or "balanced")
        with open_store(self.db) as store, reopened_rig(store, self.report.study, None, notify) as rig:
            return Verifier(rig, trial, format.lower(), lambda name: ONE_POINT[name](self.report, trial)).verify()


def load(study: str | None = None, *, db: Location = None) -> Result:
    """A stored study as it stands, or with no name the latest."""
    with open_store(db) as store:
        return Result(stored_report(store.get(study)), store.database.location)
