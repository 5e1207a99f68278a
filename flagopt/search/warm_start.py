"""`--warm-start`: what earlier studies found, put in the terms of this study's space."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from flagopt.analysis.front import Front
from flagopt.analysis.gains import ends
from flagopt.analysis.reports import stored_report
from flagopt.compiler.base import Build
from flagopt.formats.json_import import read_export
from flagopt.model.candidate import Flags
from flagopt.model.command_line import join_params
from flagopt.model.errors import InputError
from flagopt.model.events import Notice, Notify, Stage, Step, ignore
from flagopt.model.goal import Goal
from flagopt.model.study import Predecessor
from flagopt.model.trial import Origin, Status, Trial
from flagopt.preflight.baselines import Baselines
from flagopt.project.merged_exports import find_exports
from flagopt.project.project import Project
from flagopt.space.imported_flags import require_harmless
from flagopt.space.space import Space
from flagopt.store.store import Store
from flagopt.strategies.engine.effects import measured_effects
from flagopt.strategies.prior.table import KINDS

_STARTS = 8


@dataclass(frozen=True)
class Earlier:
    name: str
    goal: Goal
    front: Sequence[Trial]
    trials: Sequence[Trial]
    is_picked: bool = False
    """Whether it is an export of one point, as a project keeps beside its build."""


def earlier_study(store: Store, name: str) -> Earlier:
    """`name` is a stored study's, or else the path of a JSON export."""
    records, path = store.find(name), Path(name)
    if not (records or path.is_file()) and path.suffix.lower() == ".json":
        raise InputError(f"there is no file {name} to start from", "Check the path after --warm-start.")
    if records or not path.is_file():
        records = records or store.get(name)
        front = [trial for trial in stored_report(records).points if trial.ok]
        front = front or sorted(records.ended(Status.OVERFLOW), key=lambda trial: trial.values.get("size", 0))[:1]
        return Earlier(name, records.study.goal, front, (*records.baselines(), *records.candidates()))
    snapshot = read_export(path)
    goal, points = snapshot.study.goal, [each for each in snapshot.trials if each.origin is not Origin.BASELINE]
    front = Front(goal, points or snapshot.trials).trials
    return Earlier(name, goal, front, snapshot.trials, is_picked=len(points) <= 1)


def with_predecessors(baselines: Baselines, earlier: Sequence[Earlier]) -> tuple[Baselines, tuple[Predecessor, ...]]:
    """What the project ships becomes a baseline. Where that is not known, the earlier fronts' ends do."""
    evaluator, found = baselines.evaluator, list[Predecessor]()
    builder, trials, outcomes = evaluator.builder, list(baselines.trials), list(baselines.outcomes)
    for name, point in _to_beat(earlier, builder.first) if earlier else ():
        evaluator.notify(Stage(f"measuring {name}", Step.BASELINES))
        candidate = builder.completed(point.candidate)
        try:
            require_harmless(candidate, builder.variables, name)
        except InputError as error:
            evaluator.notify(Notice(f"There is no comparison, because {error.problem}."))
            continue
        if not (same := next((each for each in trials if each.candidate == candidate), None)):
            outcome = evaluator.evaluate(candidate, insist=True)
            same = Trial.of(len(trials), Origin.BASELINE, candidate, outcome)
            trials, outcomes = [*trials, same], [*outcomes, outcome]
        found.append(Predecessor(same.number, name))
    return replace(baselines, trials=tuple(trials), outcomes=tuple(outcomes)), tuple(found)


def _to_beat(earlier: Sequence[Earlier], build: Build) -> list[tuple[str, Trial]]:
    merged = find_exports(build.own, build.ours).points if isinstance(build, Project) else ()
    shipped = [each for study in earlier for each in (*study.front, *study.trials) if each.uid in merged]
    shipped += [each for study in earlier if study.is_picked for each in study.front]
    if shipped:
        return [("what you ship", shipped[0])]
    own = (study for study in earlier if any(each.origin is Origin.BASELINE for each in study.trials))
    return [(f"the best of {each.name}", end) for each in own for end in ends(each.front, each.goal).values()]


def warmed(space: Space, goal: Goal, earlier: Sequence[Earlier], notify: Notify = ignore) -> Space:
    """Flags that this compiler lacks, or that the study does not allow, are named and left out."""
    starts: list[Flags] = []
    effects: dict[str, dict[str, float]] = {}
    for study in earlier:
        notify(Notice(f"This is a warm start from {study.name}."))
        front = study.front
        chosen = {t.uid: t for t in (*ends(front, study.goal).values(), *front[:: 1 + len(front) // _STARTS])}
        nearest = [space.flags(space.repair(space.genome(trial.flags))) for trial in chosen.values()]
        starts += nearest
        if lost := _left_out(space, zip(chosen.values(), nearest, strict=True)):
            reason = "this compiler does not take them, or this study does not search them"
            notify(Notice(f"These flags of {study.name} are left out, as {reason}: {', '.join(lost)}"))
        trials = [trial for trial in study.trials if trial.ok and not trial.files]
        for metric in goal.metrics:
            akin = [metric.name, *(name for name, kind in KINDS.items() if kind == KINDS.get(metric.name))]
            if name := next((each for each in akin if trials and each in trials[0].values), None):
                figures = [(trial.flags, trial.values[name]) for trial in trials if name in trial.values]
                sign = metric.loss(1)
                found = {change: sign * effect for change, effect in measured_effects(space, figures).items()}
                effects.setdefault(goal.standard_name(metric.name), {}).update(found)
    return replace(space, starts=tuple(dict.fromkeys(starts)), effects=effects)


def _left_out(space: Space, pairs: Iterable[tuple[Trial, Flags]]) -> list[str]:
    """A number that went to the nearest step is not left out."""
    lost: list[str] = []
    for trial, start in pairs:
        kept = {option.name for option in map(space.option_of, start) if option}
        lost += [f for f in join_params(trial.flags) if not (option := space.option_of(f)) or option.name not in kept]
        lost += [f"{flag} (for {source})" for source, own in trial.files.items() for flag in join_params(own)]
    return list(dict.fromkeys(lost))
