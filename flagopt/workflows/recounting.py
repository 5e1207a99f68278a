"""Counting a stored study's memory figures again, if an earlier flagopt counted them in another way."""

from collections.abc import Sequence
from dataclasses import replace

from flagopt.analysis.front import Front
from flagopt.evaluation.evaluator import Evaluator
from flagopt.guards.rejected import image_of
from flagopt.model.events import Notice
from flagopt.model.goal import Values
from flagopt.model.memory import MAIN_STACK, STACK, STACK_ROOM
from flagopt.model.trial import Origin, Trial
from flagopt.store.records import StudyRecords


def recount(records: StudyRecords, evaluator: Evaluator) -> None:
    """The baselines tell whether it is needed. If their figures stand, only the points that are shown gain a stack."""
    goal, baselines = records.study.goal, [each for each in records.baselines() if each.binary]
    asked_for_stack = STACK in (metric.name for metric in goal.metrics)
    # Only since the regions are counted as they are now does firmware have a stack without being asked.
    if not (asked_for_stack or (goal.regions and all(STACK not in each.values for each in baselines))):
        return
    fresh = _counted(records, evaluator, baselines)
    changed = {name for old, new in zip(baselines, fresh, strict=True) for name in _changed(old.values, new.values)}
    if fresh == baselines:
        return
    rest = [
        *records.minimised(),
        *records.of_origin(Origin.COMPOSED, Origin.REPAIRED),
        *(records.candidates() if changed else records.front()),
    ]
    rest = [each for each in rest if each.binary and each not in baselines]
    if changed:
        names, count = " and ".join(sorted(changed)), len({each.binary for each in rest})
        evaluator.notify(Notice(f"flagopt now counts {names} more exactly, so it builds {count} stored trials again."))
    trials = {each.number: each for each in (*fresh, *records.candidates(), *_counted(records, evaluator, rest))}
    searched = (*baselines, *records.candidates())
    front = Front(goal, (trials[each.number] for each in searched)).trials if changed else records.front()
    records.revalue(trials.values(), (each.number for each in front))


def _changed(old: Values, new: Values) -> set[str]:
    return {name for name in old if old[name] != new.get(name)}


def _counted(records: StudyRecords, evaluator: Evaluator, trials: Sequence[Trial]) -> list[Trial]:
    """One that no longer builds is left without those figures."""
    names = {STACK, MAIN_STACK, STACK_ROOM, *(region.metric for region in records.study.goal.regions)}
    distinct = list({each.binary: each for each in trials}.values())
    builds = evaluator.workers.each(lambda trial: image_of(evaluator.builder.build(trial.candidate)), distinct)
    counted = {trial.binary: built.values if built else {} for trial, built in zip(distinct, builds, strict=True)}

    def part(values: Values, is_memory: bool) -> dict[str, float]:
        return {key: value for key, value in values.items() if (key.partition("@")[0] in names) == is_memory}

    return [replace(each, values=part(each.values, False) | part(counted[each.binary], True)) for each in trials]
