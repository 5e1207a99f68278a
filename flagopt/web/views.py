"""A study as pages show it, whether served or written to a file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from pydantic import Field

from flagopt.analysis import causes
from flagopt.analysis.gains import best, ends, pick
from flagopt.analysis.importance import Importance
from flagopt.analysis.reports import short_forms, stored_report, with_confirmation
from flagopt.api.result import Result
from flagopt.formats.document import Described, Figure, Figures, View, gains
from flagopt.model.goal import Limit as Constraint
from flagopt.model.report import Report
from flagopt.model.settings import Budget
from flagopt.model.trial import Origin, Status, Trial
from flagopt.store import browsing
from flagopt.store.records import StudyRecords
from flagopt.web.points import OtherForm, describe_trials
from flagopt.web.points import Trial as Row
from flagopt.web.wording import Wording

_PLOTTED = 400


class Study(Described):
    name: str
    dataset: str
    imported: bool
    external: bool
    time_unit: str
    trials: int
    statuses: dict[Status, int]
    budget: Budget
    seconds: float
    noisy: list[str] = Field(description="The metrics whose figures flagopt confirms on fresh samples.")

    @classmethod
    def worded(cls, report: Report, wording: Wording, **more: Any) -> Self:
        study = report.study
        return cls.of(
            report,
            name=study.name,
            target=wording.plain(study.context.target),
            notes=list(map(wording.plain, (*report.progress, *report.findings, *report.notes))),
            gains=gains(report, with_uids=True),
            dataset=wording.plain(study.context.dataset),
            imported=study.context.imported,
            external=study.is_external,
            time_unit=study.context.time_unit,
            trials=sum(report.statuses.values()),
            statuses=report.statuses,
            budget=study.budget,
            seconds=study.seconds,
            noisy=study.noisy_metrics if report.baselines else [],
            **more,
        )


class Closest(View):
    uid: str
    value: Figure
    met: bool


class Limit(View):
    name: str
    unit: str
    operator: str
    bound: Figure
    closest: Closest | None = Field(description="The best trial for it, if no point meets every constraint.")


class Dot(View):
    uid: str
    number: int
    values: Figures
    admitted: bool


class Cause(View):
    meaning: str
    message: str
    count: int
    uid: str


class Overview(Study):
    points: list[Row]
    baselines: list[Row]
    best: dict[str, str] = Field(description="For each objective, the UID of its best point.")
    balanced: str | None
    limits: list[Limit]
    cloud: list[Dot]
    progress: list[tuple[int, Figures]]
    failures: list[Cause]
    findings: list[str] = Field(description="What the guards noticed in the project's source. They are notes too.")


class StudyView:
    """A trial has one figure wherever it is shown: the confirmed one, if there is one."""

    def __init__(self, records: StudyRecords, wording: Wording) -> None:
        self.records, self.report, self._wording = records, stored_report(records), wording
        self._goal, self._confirmations = records.study.goal, records.confirmed_figures()
        self._short_forms = short_forms(records)
        self._on_front = {each.number for each in self.report.points}

    @cached_property
    def _final(self) -> dict[int, Trial]:
        """The trials whose figures may differ from the search's."""
        confirmed = (with_confirmation(t, self._confirmations) for t in self.records.numbered(self._confirmations))
        return {each.number: each for each in (*confirmed, *self._short_forms.values(), *self.report.points)}

    def as_shown(self, trial: Trial) -> Trial:
        return self._final.get(trial.number, trial)

    @cached_property
    def folded(self) -> set[int]:
        """The numbers of long points, and of earlier short forms, that a short form stands for."""
        latest = {each.number for each in self._short_forms.values()}
        earlier = {each.number for each in self.records.minimised() if each.parent in self._short_forms} - latest
        return (set(self._short_forms) | earlier) - self._on_front - {each.number for each in self.report.baselines}

    def page(self, wanted: browsing.Selection, folded: bool = False) -> tuple[list[Trial], int]:
        figures = {n: each.values[wanted.sort] for n, each in self._final.items() if wanted.sort in each.values}
        without = self.folded if folded and wanted.everything and not wanted.text else ()
        return browsing.page(self.records, replace(wanted, figures=figures, without=without))

    def rows(self, trials: Sequence[Trial], placed: bool = True) -> list[Row]:
        """With `placed`, each has its place in the study too, which changes as the study goes on."""
        shown = list(map(self.as_shown, trials))
        rows = describe_trials(self.records, self.report, shown, self._wording)
        if not placed:
            return rows
        parents = {each.number: each for each in self.records.numbered({t.parent or 0 for t in shown})}
        for trial, row in zip(shown, rows, strict=True):
            long = parents.get(trial.parent) if trial.parent is not None else None
            short = self._short_forms.get(trial.number)
            row.on_front = trial.number in self._on_front
            row.found_at = None if trial.origin is Origin.COMPOSED else (long or trial).number
            row.long_form = OtherForm.model_validate(long) if long else None
            row.short_form = OtherForm.model_validate(short) if short else None
        return rows

    def overview(self, **more: Any) -> Overview:
        report, goal = self.report, self._goal
        latest = [self.as_shown(t) for t in self.records.latest(_PLOTTED) if t.ok and goal.covers(t.values)]
        measured = [each for each in (*report.baselines, *latest) if each.ok and goal.covers(each.values)]
        return Overview.worded(
            report,
            self._wording,
            points=self.rows(report.points),
            baselines=self.rows(report.baselines),
            best={metric.name: point.uid for metric in goal.objectives if (point := best(report.points, metric))},
            balanced=pick(report.points, goal, "balanced").uid if len(ends(report.points, goal)) > 1 else None,
            limits=[self._limit(limit, measured) for limit in goal.limits],
            cloud=[self._dot(t) for t in latest if t.number not in self._on_front and t.number not in self.folded],
            progress=self._progress(),
            failures=self.failures(),
            findings=list(map(self._wording.plain, report.findings)),
            **more,
        )

    def _dot(self, trial: Trial) -> Dot:
        values = {metric.name: trial.values[metric.name] for metric in self._goal.objectives}
        return Dot(uid=trial.uid, number=trial.number, values=values, admitted=self._goal.admits(trial.values))

    def _limit(self, limit: Constraint, known: Sequence[Trial]) -> Limit:
        name, closest = limit.metric.name, None
        if not self.report.points:
            wanted = browsing.Selection(0, 1, name, ">" in limit.operator, Status.OK, everything=True)
            measured = (self.as_shown(each) for each in (*self.page(wanted)[0], *known) if name in each.values)
            if trial := min(measured, key=lambda each: limit.excess(each.values[name]), default=None):
                closest = Closest(uid=trial.uid, value=trial.values[name], met=limit.excess(trial.values[name]) <= 0)
        return Limit(name=name, unit=limit.metric.unit, operator=limit.operator, bound=limit.bound, closest=closest)

    def _progress(self) -> list[tuple[int, dict[str, float]]]:
        """It ends at the figures that are reported, and a lucky timing on the way is never shown as better."""
        report, objectives = self.report, self._goal.objectives
        final = {m.name: point.values[m.name] for m in objectives if (point := best(report.points, m))}
        if not final:
            return []
        steps = []
        for order, number, figures in browsing.improvements(self.records):
            values = self._final[number].values if number in self._final else figures
            bounded = {m.name: max(values[m.name], final[m.name], key=m.loss) for m in objectives}
            steps.append((max(0, order + 1 - len(report.baselines)), bounded))
        return [*steps, (sum(report.statuses.values()), final)]

    def failures(self) -> list[Cause]:
        counts, examples = Counter[causes.Cause](), dict[causes.Cause, str]()
        for alike in browsing.failures(self.records):
            cause = causes.cause_of(alike.status, self._wording.plain(alike.diagnostic))
            counts[cause] += alike.trials
            examples.setdefault(cause, alike.uid)
        return [
            Cause(meaning=causes.MEANINGS[cause.kind], message=cause.message, count=count, uid=examples[cause])
            for cause, count in counts.most_common()
        ]

    def important_options(self) -> dict[str, list[Importance]]:
        return Result(self.report, self.records.database.location).important_options()
