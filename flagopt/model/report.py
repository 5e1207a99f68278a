"""A study's result, as tables and exports show it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

from flagopt.model.export_form import ExportForm
from flagopt.model.flags import DEFINING_BEHAVIOUR, Safety
from flagopt.model.goal import MODELLED_TIME, Goal, Metric
from flagopt.model.remedy import SourceRemedy
from flagopt.model.study import Study, Validation
from flagopt.model.trial import Status, Trial
from flagopt.model.trust import SecondModel, Trust, trust_of

_FURTHEST = 1.6
_LEAST_CARRIED = 0.2
"""The share of a gain that must be left on another run, if it is to hold there."""


@dataclass(frozen=True)
class Gain:
    """How a point stands against a baseline on one objective."""

    baseline: Trial
    ratio: float | None
    """Above 1 is better. `None` where the values are not both positive."""
    significant: bool
    as_reported: bool = False
    """Whether it rests on someone else's figures, whose noise flagopt cannot know."""
    second_model: SecondModel | None = None
    held_out: Mapping[str, float] = field(default_factory=dict)
    """By run that the point was not tuned on, its ratio to the best baseline there."""
    holds: bool | None = None
    """Whether the gain is there on all of those. `None` if there is no gain, or no such run."""

    def in_words(self, rival: str, noisy: bool) -> str:
        ratio = f"{self.ratio:.{2 if self.ratio >= 1.01 else 3}f}×" if self.ratio else ""
        if self.as_reported:
            return f"{ratio or 'better'}, as reported, against {rival}"
        if not self.significant:
            return f"no {'measurable ' * noisy}gain over {rival}"
        doubt = f", but that {second}" if (second := self.second_model) and not second.survives else ""
        return f"{ratio} better than {rival}{doubt}".strip()


@dataclass(frozen=True)
class Report:
    study: Study
    baselines: tuple[Trial, ...]
    points: tuple[Trial, ...]
    gains: Mapping[str, Gain]
    """For each objective, the best point against the best baseline."""
    level_gains: Mapping[str, Gain] = field(default_factory=dict)
    """The same, against the best plain `-O` level."""
    statuses: Mapping[Status, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    comparisons: int = 1
    """How many noisy points had a chance to win, which a test of significance must allow for."""
    fit: str | None = None
    """For firmware that fits, how much room it leaves."""
    progress: tuple[str, ...] = ()
    """For a warm start, in words, how each objective stands against the result that it began with."""

    @property
    def findings(self) -> list[str]:
        """What the guards noticed about the project itself."""
        return list(dict.fromkeys(text for record in self.study.guard_records for text in record.findings))

    def with_form(self, form: ExportForm) -> "Report":
        return replace(self, study=replace(self.study, context=replace(self.study.context, export_form=form)))

    def remedy(self, trial: Trial) -> SourceRemedy | None:
        """The change to the source that a point needs."""
        return next((each for each in self.study.context.remedies if each.point.uid == trial.uid), None)

    def held_to(self, trial: Trial) -> str:
        """One line on how far a point that passed was checked."""
        study, records = self.study, self.study.guard_records
        if study.context.imported or study.is_external:
            return "Unchecked: flagopt has neither built nor run it here."
        if study.goal.checks and not trial.checked:
            return "Unchecked: it was built, and never run."
        if not trial.guarded:
            return "Unchecked: it has not been held to all of the guards."
        silent = sum(not record.coverage for record in records)
        sentences = [
            *([f"Passes {silent} guard{'s' * (silent > 1)} on its binary."] if silent else []),
            *(record.coverage for record in records if record.coverage),
        ]
        return " ".join(dict.fromkeys(sentences)) or "Unchecked: nothing was run, and no guard applies."

    def unconfirmed(self, trial: Trial) -> list[str]:
        """The noisy metrics for which a trial of flagopt's own has only the search's figure."""
        noisy = self.study.noisy_metrics if self.baselines else ()
        return [name for name in noisy if name in trial.values and name not in trial.estimates]

    def warnings(self, trial: Trial) -> list[str]:
        names = " and ".join(self.unconfirmed(trial))
        lines = [f"Its {names} is unconfirmed, and may be a lucky timing."] if names else []
        validations = (each for each in self.study.validations if each.uid == trial.uid)
        return lines + [f"On the run {each.run}, {doubt}." for each in validations if (doubt := self.doubt(each))]

    def holds(self, validation: Validation, name: str) -> bool | None:
        """Whether a point's gain in an objective is there on that run too. `None` if it had none."""
        point = next((each for each in self.points if each.uid == validation.uid), None)
        metric = next(each for each in self.study.goal.objectives if each.name == name)
        if not (point and metric.needs_run and name in self.gains and self.gains[name].significant):
            return None
        tuned = (metric.ratio(point.values[name], self.gains[name].baseline.values[name]) or 1) - 1
        there = validation.ratios.get(name, 0) - 1
        is_there = there >= max(metric.least_gain, _LEAST_CARRIED * tuned) and name not in validation.unproven
        return is_there if tuned >= metric.least_gain else None

    def doubt(self, validation: Validation) -> str | None:
        """In words, what speaks against a point on that run."""
        lost = [each.name for each in self.study.goal.objectives if self.holds(validation, each.name) is False]
        return validation.regression or (f"its gain in {' and '.join(lost)} does not hold" if lost else None)

    def carry_over(self, metric: Metric) -> str | None:
        """In words, what is known of an objective's best point on other inputs."""
        found = self.gains.get(metric.name)
        if not (found and found.significant and metric.needs_run):
            return None
        if not found.held_out:
            several = any(name.startswith(f"{metric.name}@") for name in found.baseline.values)
            return f"the gain is known for {'these inputs' if several else 'this input'} alone"
        ratios = ", ".join(f"{ratio:.2f}× on {run}" for run, ratio in found.held_out.items())
        verdict = "holds" if found.holds else "does not hold"
        return f"against the best baseline on runs that it was not tuned on, {ratios}: the gain {verdict}"

    @property
    def near_baselines(self) -> list[Trial]:
        """Those to plot. One that is far beyond the front, as -O0 is, would squeeze the rest into a corner."""
        goal = self.study.goal
        measured = [each for each in self.baselines if each.ok and goal.covers(each.values)]
        reach = {
            m.name: _FURTHEST * max(abs(each.values[m.name]) for each in self.points)
            for m in goal.objectives
            if self.points
        }
        rivals = [gain.baseline for gain in self.gains.values()]
        return [t for t in measured if t in rivals or all(abs(t.values[n]) <= reach[n] for n in reach)]

    @property
    def trust(self) -> Trust | None:
        """Of the cycle model, for the code of these points and of the baselines that they are set against."""
        rivals = (gains["time"].baseline for gains in (self.gains, self.level_gains) if "time" in gains)
        return trust_of(self.study, (*self.points, *rivals))

    def second_model(self, trial: Trial) -> SecondModel | None:
        """For a point that takes fewer modelled cycles than the best baseline."""
        baseline = self.gains["time"].baseline.values if "time" in self.gains and trial.ok else {}
        is_faster = baseline.get("time", 0) >= (1 + MODELLED_TIME.least_gain) * trial.values.get("time", math.inf)
        return SecondModel.of(trial.values, baseline) if is_faster else None

    def trust_lines(self, trial: Trial | None = None) -> list[str]:
        """What to say beside modelled cycles: those of `trial`, or else of the fastest point."""
        lines = [f"Cycle model of {self.study.context.cpu}: {self.trust}."] if self.trust else []
        fastest = self.gains["time"].second_model if "time" in self.gains else None
        if second := self.second_model(trial) if trial else fastest:
            advice = "" if second.survives else " Check it on a board."
            lines.append(f"The gain in time over the best baseline {second}.{advice}")
        return lines

    def caveats(self, trial: Trial) -> list[str]:
        """The safety classes that a point relies on."""
        classes = self.study.context.caveats
        flags = set(chain(trial.flags, *trial.files.values())).difference(DEFINING_BEHAVIOUR)
        return sorted({classes[flag] for flag in flags if flag in classes} - {Safety.EXCLUDED})


@dataclass(frozen=True)
class Swept:
    """One flag set at one value of a define or variable."""

    name: str
    value: str
    trial: Trial
    goal: Goal
