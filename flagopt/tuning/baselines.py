"""The baselines: what a user gets without flagopt, and the proof that the workload is sound."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from flagopt.compiler.builder import Built
from flagopt.model.errors import InputError
from flagopt.model.events import Notice, Stage
from flagopt.model.study import Calibration
from flagopt.model.trial import Failure, Flags, Origin, Outcome, Status, Trial
from flagopt.space.option import join_params, stem
from flagopt.targets.base import RunJob
from flagopt.tuning.calibration import Calibrator
from flagopt.tuning.evaluator import Evaluator
from flagopt.tuning.rig import Rig
from flagopt.tuning.sampler import execute
from flagopt.tuning.screening import Screen, screening_target
from flagopt.workload.outputs import judge

REFERENCE, YARDSTICK = ("-O0",), ("-O2",)
LEVELS = (REFERENCE, ("-O1",), YARDSTICK, ("-O3",), ("-Os",))
_SECTIONS = ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")


@dataclass(frozen=True)
class Start:
    evaluator: Evaluator
    baselines: list[tuple[Trial, Outcome]]
    notes: tuple[str, ...]


def expert_flags(rig: Rig) -> list[Flags]:
    names_its_cpu = {"-mcpu", "-march"} & set(map(stem, rig.workload.recipe.cflags))
    cpu = () if names_its_cpu or not rig.target.platform.cpu_flag else (rig.target.platform.cpu_flag,)
    return [("-O3", *cpu, "-flto"), ("-Os", *cpu, "-flto", *_SECTIONS)]


def start_study(rig: Rig, strict: bool = True) -> Start:
    """Build and measure the baselines. If `strict`, one that fails or disagrees stops everything."""
    rig.notify(Stage("measuring the baselines"))
    experts = expert_flags(rig)
    all_flags = list(dict.fromkeys([*LEVELS, *experts, *map(join_params, rig.settings.baselines)]))
    builds = dict(zip(all_flags, rig.each(rig.build, all_flags), strict=True))
    calibrator = _calibrator(rig, builds[REFERENCE], builds[YARDSTICK])
    evaluator = _evaluator(rig, calibrator, None, list(builds.values()))
    outcomes = rig.each(lambda built: evaluator.evaluate(built, insist=True), builds.values())
    outcomes[0] = replace(outcomes[0], samples=(*calibrator.samples, *outcomes[0].samples))
    notes = list(calibrator.notes)
    for flags, outcome in zip(all_flags, outcomes, strict=True):
        if outcome.status is Status.OK or not strict:
            continue
        if flags not in experts or outcome.binary:
            raise _explained(evaluator, flags, outcome)
        notes.append(f"The baseline '{shlex.join(flags)}' does not build: {outcome.diagnostic.splitlines()[0]}")
    if level := next((flag for flag in rig.workload.recipe.cflags if flag.startswith("-O")), None):
        notes.append(
            f"The manifest's {level} is overridden by each candidate's level. To compare with it, use --baseline."
        )
    trials = [
        Trial.of(number, Origin.BASELINE, *pair) for number, pair in enumerate(zip(all_flags, outcomes, strict=True))
    ]
    for note in (unique := tuple(dict.fromkeys(notes))):
        rig.notify(Notice(note))
    return Start(evaluator, list(zip(trials, outcomes, strict=True)), unique)


def restart_study(rig: Rig, calibration: Calibration) -> Evaluator:
    """Outputs are not stored, so the reference is built and run again."""
    builds = rig.each(rig.build, [REFERENCE, YARDSTICK])
    return _evaluator(rig, _calibrator(rig, *builds), calibration, builds)


def _calibrator(rig: Rig, reference: Built | Failure, yardstick: Built | Failure) -> Calibrator:
    if isinstance(reference, Failure):
        raise InputError(
            f"{rig.workload.name} does not build:\n{reference.diagnostic}",
            f"Fix that first. To see it again:\n  {rig.job(REFERENCE).command()}",
        )
    steady = reference if isinstance(yardstick, Failure) else yardstick
    return Calibrator(rig.pool, rig.goal, rig.run, reference, steady, rig.meter)


def _evaluator(
    rig: Rig, calibrator: Calibrator, calibration: Calibration | None, builds: Sequence[Built | Failure]
) -> Evaluator:
    screen = screening_target(rig.settings.screen, rig) if rig.settings.screen else None
    evaluator = Evaluator(rig, calibrator.sampler(calibration) if calibration else calibrator.calibrate(rig.target))
    evaluator.screen = Screen(screen, rig, calibrator.reference) if screen else None
    slowest = max(built.seconds for built in builds if isinstance(built, Built))
    rig.build_timeout = rig.workload.manifest.build.timeout or max(30, 20 * slowest)
    return evaluator


def _explained(evaluator: Evaluator, flags: Flags, outcome: Outcome) -> InputError:
    rig, named = evaluator.rig, f"the baseline '{shlex.join(flags)}'"
    again = f"To build it yourself:\n  {rig.job(flags).command()}"
    if not outcome.binary:
        return InputError(f"{named} does not build:\n{outcome.diagnostic}", again)
    if outcome.status is Status.WRONG_OUTPUT and _differs_in_rounding(evaluator, flags):
        return InputError(
            f"{named} disagrees with -O0 in the last digits of its floating-point results: {outcome.diagnostic}",
            f"Set tolerance = 1e-6 under [run.{rig.run.name}], or add -ffp-contract=off to the manifest's cflags.",
        )
    verb = "disagrees with -O0" if outcome.status is Status.WRONG_OUTPUT else "fails where -O0 does not"
    return InputError(
        f"{named} {verb}: {outcome.diagnostic}",
        f"That usually means undefined behaviour, which -fsanitize=address,undefined may find. {again}",
    )


def _differs_in_rounding(evaluator: Evaluator, flags: Flags) -> bool:
    """Whether the numbers are close, or equal once multiplies and adds are kept from fusing."""
    rig, sampler = evaluator.rig, evaluator.sampler
    for extra, tolerance in (((), 1e-4), (("-ffp-contract=off",), None)):
        if isinstance(built := rig.build((*flags, *extra)), Built):
            job = RunJob(built.image, sampler.run, sampler.timeout)
            execution = rig.pool.work(lambda target, job=job: execute(target, job)[0])  # type: ignore[misc]
            if not judge(execution, sampler.reference, tolerance):
                return True
    return False
