"""The baselines: what a user gets without flagopt, and the proof that the workload is sound."""

import math
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from flagopt.analysis.front import Front
from flagopt.compiler.built import Built
from flagopt.evaluation.evaluator import Evaluator
from flagopt.guards.base import Occasion
from flagopt.guards.rejected import image_of
from flagopt.harness.building import CandidateBuilder
from flagopt.harness.harness import Harness
from flagopt.model.candidate import Candidate, Flags
from flagopt.model.command_line import join_params
from flagopt.model.events import Notice, Stage, Step, counter
from flagopt.model.flags import GC_SECTIONS, LTO, NO_FUSING, OWN_SECTIONS, SMALLER_CODE, stem
from flagopt.model.platform import Platform
from flagopt.model.trial import Origin, Outcome, Status, Trial
from flagopt.preflight.baseline_choice import BaselineChoice
from flagopt.preflight.cpu_advice import cpu_advice
from flagopt.preflight.diagnosis import baseline_error
from flagopt.preflight.idle_runs import check_for_idle_runs
from flagopt.preflight.reference import TIMING_REFERENCE, UNOPTIMISED, prepare
from flagopt.preflight.repeatability import require_same_later
from flagopt.space.pinning import without_pinned

LEVELS = (UNOPTIMISED, ("-O1",), TIMING_REFERENCE, ("-O3",), ("-Os",))
SECTIONS = (*OWN_SECTIONS, GC_SECTIONS)


@dataclass(frozen=True)
class Baselines:
    evaluator: Evaluator
    trials: tuple[Trial, ...]
    outcomes: tuple[Outcome, ...]
    notes: tuple[str, ...]


def expert_flags(platform: Platform, pinned: frozenset[str] = frozenset()) -> list[Flags]:
    cpu = (platform.cpu_flag,) if platform.cpu_flag else ()
    sets = [("-O3", *cpu, LTO), ("-Os", *cpu, LTO, *SECTIONS)]
    # They come in sets of their own, since they call into libgcc, which a project may not link.
    for smaller in (flags for arch, flags in SMALLER_CODE.items() if platform.arch.startswith(arch)):
        sets += [(*sets[1], *smaller), ("-Os", *cpu, *SECTIONS, *smaller)]
    return list(dict.fromkeys(without_pinned(Candidate.of(flags), pinned).flags for flags in sets))


def _within_guards(flags: Flags, builder: CandidateBuilder) -> Flags:
    flags = (flags[0], *(flag for flag in flags[1:] if not builder.rules_out(flag)))
    return (*flags, NO_FUSING) if any(map(builder.must_not_fuse, flags)) else flags


def _as_the_compiler_knows_it(harness: Harness) -> Platform:
    """A core may be newer than the compiler, and the expert baselines are still worth having."""
    platform = harness.toolchain.building_for(harness.target.platform)
    if not (flag := platform.cpu_flag):
        return platform
    objection = harness.builder.executor.with_compiler(lambda toolchain: toolchain.objection((flag,), link=False)) or ""
    if platform.cpu in objection and re.search("unknown|unrecognized|unsupported|not support", objection):
        harness.notify(Notice(f"This compiler does not know {flag}. A newer one may make faster code for it."))
        return replace(platform, cpu="")
    return platform


def measure_baselines(
    harness: Harness,
    strict: bool = True,
    seconds_left: float = math.inf,
    on_measured: Callable[[Evaluator, Sequence[Trial]], None] = lambda evaluator, trials: None,
) -> Baselines:
    """If `strict`, one that fails or disagrees with the reference stops everything. A deadline has `seconds_left`.

    `on_measured` gets their figures before the dear guards have seen them.
    """
    harness.notify(Stage("measuring the baselines", Step.BASELINES))
    builder, checks = harness.builder, harness.goal.checks
    platform = _as_the_compiler_knows_it(harness)
    experts = [_within_guards(flags, builder) for flags in expert_flags(platform, builder.pinned)]
    given = list(map(join_params, harness.settings.baselines))
    # -O0 shows whether flags reach the code and whether a run does any work, so it is built even if it cannot ship.
    unlisted = [
        flags for flags in LEVELS if builder.rules_out(*flags) and flags not in (*given, builder.reference_flags)
    ]
    standard = [flags for flags in (*LEVELS, *experts) if flags == UNOPTIMISED or flags not in unlisted]
    choice = BaselineChoice(harness.goal, standard, harness.settings.skip_baselines, seconds_left * harness.pool.jobs)
    prepared = prepare(harness, [*standard, *given], affordable=choice.affordable)
    evaluator, notes = prepared.evaluator, [*harness.notes, *choice.notes, *prepared.notes]
    require_same_later(evaluator)
    builds = {flags: (flags in unlisted and image_of(built)) or built for flags, built in prepared.builds.items()}
    count = counter(harness.notify, "checking the baselines", Step.BASELINES, len(builds))
    outcomes = harness.workers.each(lambda built: evaluator.run(built, True, Occasion.EVERY_BUILD), builds.values())
    measured = {
        flags: Trial.of(number, Origin.BASELINE, builder.candidate(flags), outcome)
        for number, (flags, outcome) in enumerate(zip(builds, outcomes, strict=True))
        if flags not in unlisted
    }
    on_measured(evaluator, list(measured.values()))
    leaders = Front(harness.goal, measured.values()).trials

    def judged(flags: Flags) -> Outcome:
        built, outcome = builds[flags], outcomes[list(builds).index(flags)]
        if flags in measured and isinstance(built, Built) and outcome.status is Status.OK:
            # The project's tests may take minutes. Another baseline gets them if it comes to be quoted or exported.
            matters = not strict or flags in (builder.reference_flags, *given) or measured[flags] in leaders
            outcome = evaluator.judged(built, outcome, Occasion.RESULT if matters else Occasion.CONTENDER)
        count()
        return outcome

    outcomes = harness.workers.each(judged, builds)
    outcomes[0] = replace(outcomes[0], samples=(*prepared.samples, *outcomes[0].samples))
    # A project may well fail at some level, as through -Werror.
    may_not_build = {*experts, *(LEVELS if builder.own_rules or not checks else ())} - set(given)
    trials = []
    for number, (flags, outcome) in enumerate(zip(prepared.builds, outcomes, strict=True)):
        trials.append(Trial.of(number, Origin.BASELINE, builder.candidate(flags), outcome))
        if outcome.status in (Status.OK, Status.OVERFLOW, Status.BROKEN) or not strict:
            continue
        if flags not in may_not_build or outcome.binary:
            error = baseline_error(evaluator, flags, outcome)
            # A project's own build says what is right, so the study can go on without a level that breaks it.
            if not builder.own_rules or flags in (builder.reference_flags, TIMING_REFERENCE, *given):
                raise error
            notes.append(f"{error.problem[0].upper()}{error.problem[1:]}. It is skipped. {error.fix.splitlines()[0]}")
            continue
        lines = outcome.diagnostic.splitlines()
        said = next((line for line in lines if "error" in line or "overflow" in line), lines[0])
        notes.append(f"The baseline '{shlex.join(flags)}' is skipped: {said}")
    fitting = {
        flags for flags, each in zip(prepared.builds, outcomes, strict=True) if each.status is not Status.OVERFLOW
    }
    if too_big := [f"'{shlex.join(flags)}'" for flags in standard if flags not in {*fitting, *choice.left_out}]:
        others = f" Nor can {len(too_big) - 1} of the others." if too_big[1:] else ""
        notes.append(f"The baseline {too_big[0]} is skipped, as it cannot fit.{others}")
    notes += check_for_idle_runs(evaluator, trials, harness.workloads) if strict else []
    listed = [index for index, flags in enumerate(prepared.builds) if flags not in unlisted]
    outcomes = [outcomes[index] for index in listed]
    trials = [Trial.of(n, Origin.BASELINE, trials[index].candidate, outcomes[n]) for n, index in enumerate(listed)]
    if strict and stem(platform.cpu_flag or "") not in builder.pinned and not choice.left_out:
        notes += cpu_advice(evaluator, platform, trials)
    for note in (unique := tuple(dict.fromkeys(notes))):
        harness.notify(Notice(note))
    return Baselines(evaluator, tuple(trials), tuple(outcomes), unique)
