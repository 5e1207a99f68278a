"""From trials to the report that users see."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from flagopt.analysis.allowance import Allowance, Allowances
from flagopt.analysis.fit import fit_in_words
from flagopt.analysis.front import Front, count_comparisons, distinct_front
from flagopt.analysis.gains import best, best_baseline, gain, levels
from flagopt.analysis.second_model import Survivors
from flagopt.analysis.short_forms import with_short_forms
from flagopt.analysis.withheld import Withheld
from flagopt.model.goal import Metric
from flagopt.model.report import Gain, Report
from flagopt.model.study import State, Study
from flagopt.model.trial import Estimate, Origin, Trial
from flagopt.store.records import StudyRecords

Confirmations = Mapping[int, Mapping[str, Estimate]]
_RIVALS = 1000
"""How many of a study's latest trials may take the place of a point whose gain holds under one model only."""
_EARLY = 400
"""How many of a study's first trials are searched for plain levels, if it has no baselines."""
_BETTER = {"time": "faster", "size": "smaller", "file-size": "smaller", "object-size": "smaller"}
_UNCONFIRMED = "These figures come from the search and flatter the winners. Resume the study to confirm them."
_LEFT_OUT = "This front has only confirmed points. Resume the study to confirm any better ones that it has found."


def with_confirmation(trial: Trial, confirmations: Confirmations) -> Trial:
    return trial.with_estimates(confirmations.get(trial.number, {}))


def stored_report(records: StudyRecords) -> Report:
    study, confirmations = records.study, records.confirmed_figures()
    baselines = [with_confirmation(trial, confirmations) for trial in records.baselines()]
    notes = study.notes
    if confirmations:
        finalists = (each for each in records.numbered(records.confirmed()) if each.origin is not Origin.MINIMISED)
        compared = [with_confirmation(trial, confirmations) for trial in finalists]
        points = distinct_front(compared, study.goal)
        is_cut_short = study.state in (State.INTERRUPTED, State.STOPPED)
        notes += (_LEFT_OUT,) if is_cut_short and any(t.number not in confirmations for t in records.front()) else ()
    else:
        compared = points = Front(study.goal, (*records.front(), *records.of_origin(Origin.COMPOSED))).trials
        notes += (_UNCONFIRMED,) if study.noisy_metrics and baselines else ()
    if shorter := records.minimised():
        # Where figures are exact, a short form still counts after its long one has left the front.
        parents = points if study.noisy_metrics else records.numbered({each.parent or 0 for each in shorter})
        pairs = [(each, short) for each in parents if (short := _shortest(each, shorter, confirmations, study))]
        finds = [each for each in shorter if each.parent is None and each.ok]
        points = [*baselines, *with_short_forms([*points, *finds], pairs, baselines, study)]
        points = distinct_front(points, study.goal) if confirmations else Front(study.goal, points).trials
    if not confirmations:
        survivors = Survivors(points, baselines, study.goal, lambda: (*records.latest(_RIVALS), *shorter))
        points = survivors.preferred(partial(_allowance, records, Allowances(study, baselines, [*compared, *points])))
        notes += survivors.notes(points)
    withheld = Withheld(records)
    if reasons := tuple(dict.fromkeys(filter(None, map(withheld.reason, (*baselines, *points))))):
        baselines = [trial for trial in baselines if not withheld.reason(trial)]
        others = (
            with_confirmation(each, confirmations)
            for each in (*shorter, *records.of_origin(Origin.COMPOSED), *records.candidates())
        )
        points = Front(study.goal, (*baselines, *(trial for trial in others if not withheld.reason(trial)))).trials
        notes += (*reasons, *([_UNCONFIRMED] if study.noisy_metrics and _UNCONFIRMED not in notes else []))
    made = report(study, baselines, points, count_comparisons(compared))
    if not baselines:  # An imported or external study has none, but may have tried plain levels.
        against = report(study, levels(records.numbered(range(_EARLY))), points, 1)
        made = replace(made, gains=against.gains, level_gains=against.level_gains)
    made = replace(made, gains={m.name: _held_out(made, m) for m in study.goal.objectives if m.name in made.gains})
    return replace(made, statuses=records.statuses(), notes=notes, fit=fit_in_words(made), progress=_progress(made))


def _allowance(records: StudyRecords, allowances: Allowances, point: Trial) -> Allowance:
    """A short form has used up some of it already."""
    return allowances.of(point, *records.numbered([] if point.parent is None else [point.parent]))


def _held_out(report: Report, metric: Metric) -> Gain:
    """The objective's gain, with what became of it on the runs that were not tuned on."""
    point, name = best(report.points, metric), metric.name
    found = [each for each in report.study.validations if point and each.uid == point.uid]
    verdicts = {report.holds(each, name) for each in found} - {None}
    ratios = {each.run: each.ratios[name] for each in found if name in each.ratios}
    return replace(report.gains[name], held_out=ratios, holds=all(verdicts) if verdicts else None)


def _progress(report: Report) -> tuple[str, ...]:
    study, by_number = report.study, {each.number: each for each in report.baselines}
    names = {each.number: each.name for each in study.context.predecessors if each.number in by_number}
    failed = (by_number[number] for number in names if not by_number[number].ok)
    lines = [f"As for {names[each.number]}, that now fails ({each.status}): {each.diagnostic}" for each in failed]
    for metric in study.goal.objectives:
        point, rival = best(report.points, metric), best(map(by_number.__getitem__, names), metric)
        if not (point and rival):
            continue
        noisy = metric.name in study.noisy_metrics
        found, name = gain(point, rival, metric, noisy, report.comparisons), names[rival.number]
        if found.significant and found.ratio:
            share = found.ratio - 1 if metric.name == "time" or metric.maximize else 1 - 1 / found.ratio
            words = f"{share:.{1 if share >= 0.001 else 2}%} {_BETTER.get(metric.name, 'better')} than {name}"
        else:
            words = found.in_words(name, noisy)
        lines.append(f"{metric.label}: {words}")
    return tuple(lines)


def short_forms(records: StudyRecords) -> dict[int, Trial]:
    """By the number of each point that has one."""
    shorter, confirmations = records.minimised(), records.confirmed_figures()
    points = (with_confirmation(each, confirmations) for each in records.numbered({s.parent or 0 for s in shorter}))
    return {each.number: s for each in points if (s := _shortest(each, shorter, confirmations, records.study))}


def _shortest(point: Trial, shorter: Sequence[Trial], confirmations: Confirmations, study: Study) -> Trial | None:
    """The latest of a point's short sets whose figures are as sound as its own."""
    for short in (each for each in reversed(shorter) if each.parent == point.number and each.ok):
        if short.binary == point.binary and short.number not in confirmations:
            return with_confirmation(short, {short.number: point.estimates})
        if short.number in confirmations or not study.noisy_metrics:
            return with_confirmation(short, confirmations)
    return None


def report(study: Study, baselines: Sequence[Trial], points: Sequence[Trial], comparisons: int) -> Report:
    noisy = study.noisy_metrics

    def gains(compared: Sequence[Trial]) -> dict[str, Gain]:
        return {
            metric.name: gain(point, baseline, metric, metric.name in noisy, comparisons)
            for metric in study.goal.objectives
            if (point := best(points, metric)) and (baseline := best_baseline(compared, metric, study.goal))
        }

    against_all, against_levels = gains(baselines), gains(levels(baselines))
    return Report(study, tuple(baselines), tuple(points), against_all, against_levels, {}, study.notes, comparisons)
