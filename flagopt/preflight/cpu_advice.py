"""What a study would gain if its CPU were named."""

from collections.abc import Iterator, Sequence

from flagopt.evaluation.evaluator import Evaluator
from flagopt.guards.rejected import image_of
from flagopt.model.flags import NO_FUSING
from flagopt.model.platform import NATIVE, Platform
from flagopt.model.trial import Status, Trial

NO_CPU_NAMED = "Every point keeps to the instruction set of the project's own build."
_LEAST_NOISY_GAIN = 1.1
"""One timing of each build is all that there is to go by."""


def cpu_advice(evaluator: Evaluator, platform: Platform, baselines: Sequence[Trial]) -> Iterator[str]:
    """Measures the best baseline once more, with the flag that names the target's CPU. That build is never offered."""
    builder, metric, flag = evaluator.builder, evaluator.goal.objectives[0], platform.cpu_flag
    measured = [each for each in baselines if each.ok and each.values.get(metric.name, 0) > 0]
    if not (flag and measured and builder.rules_out(flag)):
        return
    best = min(measured, key=lambda each: metric.loss(each.values[metric.name]))
    candidate = builder.candidate((*best.flags, flag, *[NO_FUSING] * builder.must_not_fuse(flag)))
    built = image_of(builder.build(candidate))
    outcome = evaluator.run(built, insist=True) if built else None
    cpu = "this machine's CPU" if platform.cpu == NATIVE else f"a {platform.cpu}"
    note = f"{NO_CPU_NAMED} If the program only has to run on {cpu}, add --cpu {platform.cpu}."
    if outcome and outcome.status is Status.OK and (value := outcome.values.get(metric.name, 0)) > 0:
        ratio = (best.values[metric.name] / value) ** (-1 if metric.maximize else 1)
        is_noisy = metric.name in evaluator.goal.noisy_metrics(evaluator.calibration.noisy)
        if ratio < (_LEAST_NOISY_GAIN if is_noisy else 1.005):
            note += f" With {flag}, the best baseline was not {'clearly ' * is_noisy}better in {metric.label}."
        else:
            note += f" With {flag}, the best baseline was {'about ' * is_noisy}{ratio:.2f}× better in {metric.label}."
    yield note
