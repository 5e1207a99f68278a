"""The reference build, whose output every candidate must match, and the evaluator that is made from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from flagopt.compiler.built import Built
from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.screening import Screen, screening_target
from flagopt.guards.rejected import image_of
from flagopt.harness.harness import Harness
from flagopt.model.candidate import Flags
from flagopt.model.errors import InputError
from flagopt.model.events import Stage, Step
from flagopt.model.goal import MODELLED_TIME, Goal
from flagopt.model.study import Calibration
from flagopt.model.trial import Failure, Sample, Status
from flagopt.preflight.baseline_builds import Affordable, any_baseline, built_while_they_fit
from flagopt.preflight.calibration import Calibrator
from flagopt.preflight.repeatability import require_same_elsewhere
from flagopt.preflight.threads import require_meaningful_counts
from flagopt.targets.base import Target
from flagopt.targets.pool import Pool

UNOPTIMISED, TIMING_REFERENCE = ("-O0",), ("-O2",)
_WHERE_IT_FITS = (("-Os",), TIMING_REFERENCE)
_LEAST_BUILD_SECONDS, _BUILD_SLACK = 30, 8


@dataclass(frozen=True)
class Prepared:
    evaluator: Evaluator
    builds: Mapping[Flags, Built | Failure]
    """The reference first. Those that could not have fitted are left out."""
    notes: tuple[str, ...]
    samples: tuple[Sample, ...]
    """These two come from calibrating."""


def evaluator_for(harness: Harness, calibration: Calibration | None = None) -> Evaluator:
    """For a command that needs no baselines. Outputs are not stored, so the reference is built and run again."""
    is_hosted = harness.goal.checks and not harness.toolchain.bare_metal
    return prepare(harness, [TIMING_REFERENCE] if is_hosted else _WHERE_IT_FITS[::-1], calibration).evaluator


def prepare(
    harness: Harness,
    flag_sets: Sequence[Flags],
    calibration: Calibration | None = None,
    affordable: Affordable = any_baseline,
    reference: Flags | None = None,
) -> Prepared:
    """Build the reference and `flag_sets`, and learn how to sample, unless a stored `calibration` says."""
    builder, workload, goal = harness.builder, harness.workloads[0], harness.goal
    first = builder.reference_flags if reference is None else reference
    wanted = list(dict.fromkeys([first, *flag_sets]))
    builds = built_while_they_fit(harness, wanted, affordable)
    sound = {flags: built for flags, built in builds.items() if isinstance(built, Built)}
    images = {flags: image for flags, built in builds.items() if (image := image_of(built))}
    failure = builds[first]
    if isinstance(failure, Failure) and failure.status is not Status.OVERFLOW and (goal.checks or not images):
        advice = builder.advice(builder.candidate(first))
        raise InputError(f"{harness.name} does not build:\n{failure.diagnostic}", f"Fix that first. {advice}")
    # An emulator can run an image that is too big for the chip, and a real chip cannot.
    standard = next(iter((images if harness.target.emulated else sound or images).values()))
    unoptimised, optimised = sound.get(UNOPTIMISED), sound.get(TIMING_REFERENCE)
    if builder.rules_out(*UNOPTIMISED):
        unoptimised = images.get(UNOPTIMISED)
    for build in builder.builds.values():
        if unoptimised and optimised:
            build.require_tunable(unoptimised, optimised)

    emulator = screening_target(harness)
    calibrator = Calibrator(harness.pool, goal, harness.cases, standard, optimised or standard, harness.meter)
    if goal.checks:
        harness.notify(Stage("running the reference build", Step.BASELINES))
    measurer = calibrator.measurer(calibration) if calibration else calibrator.calibrate(unoptimised)
    require_meaningful_counts(measurer)
    measurer = measurer.with_limits(max(_LEAST_BUILD_SECONDS, _BUILD_SLACK * max(b.seconds for b in images.values())))
    builder = replace(builder, timeout=workload.manifest.build.timeout or measurer.calibration.build_timeout or 0)
    screen = _screen(emulator, harness, standard) if emulator else None
    evaluator = Evaluator(replace(harness, builder=builder), measurer, screen)
    require_same_elsewhere(evaluator, results=not calibration and reference is None)
    return Prepared(evaluator, builds, tuple(calibrator.notes), tuple(calibrator.samples))


def _screen(emulator: Target, harness: Harness, reference: Built) -> Screen:
    pool, goal = Pool([emulator], harness.pool.jobs, harness.notify), Goal((MODELLED_TIME,))
    return Screen(Calibrator(pool, goal, harness.cases, reference, reference).measurer(Calibration()), harness)
