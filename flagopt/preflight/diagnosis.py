"""Why a baseline fails where the reference does not, and what to do about it."""

import shlex

from flagopt.compiler.built import Built
from flagopt.evaluation.evaluator import Evaluator
from flagopt.model.candidate import Flags
from flagopt.model.errors import InputError
from flagopt.model.flags import NO_FUSING
from flagopt.model.trial import OWN_BUILD, Outcome, Status
from flagopt.targets.base import RunJob


def baseline_error(evaluator: Evaluator, flags: Flags, outcome: Outcome) -> InputError:
    builder, named = evaluator.builder, f"the baseline '{shlex.join(flags)}'" if flags else OWN_BUILD
    reference, advice = shlex.join(builder.reference_flags) or OWN_BUILD, builder.advice(builder.candidate(flags))
    if not outcome.binary:
        return InputError(f"{named} does not build:\n{outcome.diagnostic}", advice)
    disagrees = outcome.status is Status.WRONG_OUTPUT
    if disagrees and _differs_in_rounding(evaluator, flags):
        return InputError(
            f"{named} disagrees with {reference} in the last digits of its floating-point results: "
            + outcome.diagnostic,
            f"Set tolerance = 1e-6 under [run.{evaluator.measurer.expectations[0].case.run.name}], "
            "or add -ffp-contract=off to the manifest's cflags.",
        )
    verb = f"disagrees with {reference}" if disagrees else f"fails where {reference} does not"
    return InputError(
        f"{named} {verb}: {outcome.diagnostic}",
        f"That usually means undefined behaviour, which -fsanitize=address,undefined may find. {advice}",
    )


def _differs_in_rounding(evaluator: Evaluator, flags: Flags) -> bool:
    """Whether the numbers are close, or equal once multiplies and adds are kept from fusing."""
    builder, measurer = evaluator.builder, evaluator.measurer

    def agrees(extra: Flags, tolerance: float | None) -> bool:
        if not isinstance(built := builder.build(builder.candidate((*flags, *extra))), Built):
            return False
        for expected in measurer.expectations:
            job = RunJob.of(built.programs[expected.case.workload], expected.case.run, expected.timeout)
            if expected.guard.judge(measurer.execute(job)[0], tolerance):
                return False
        return True

    return agrees((), 1e-4) or agrees((NO_FUSING,), None)
