"""Building today's sources with a file's flags and without them, and setting the result beside the file's own."""

from dataclasses import replace

from flagopt.evaluation.confirmation import side_by_side
from flagopt.evaluation.evaluator import Evaluator
from flagopt.formats.flags_file import FlagsFile
from flagopt.formats.setup import portable_facts
from flagopt.harness.fingerprint import Fingerprint
from flagopt.harness.harness import Harness
from flagopt.harness.opening import open_harness
from flagopt.harness.request import Request
from flagopt.model.events import Stage, Step
from flagopt.model.fingerprint import differences
from flagopt.model.report import Report
from flagopt.model.trial import Origin, Status, Trial
from flagopt.model.units import format_quantity
from flagopt.preflight.reference import prepare
from flagopt.workflows.check.claim import claim_of
from flagopt.workflows.check.shipped import judge_shipped
from flagopt.workflows.check.verdicts import (
    CheckedFlags,
    CheckedGain,
    CheckedLimit,
    Figures,
    Verdict,
    judge_gain,
    judge_limit,
)

_FAILURES = {
    Status.WRONG_OUTPUT: "The flags change the program's output",
    Status.CRASH: "The program crashes with the flags",
    Status.TIMEOUT: "The program does not finish with the flags",
    Status.OVERFLOW: "The firmware no longer fits with the flags",
    Status.BROKEN: "The flags break a guard",
}


def check_flags(file: FlagsFile, request: Request, min_gain: float) -> CheckedFlags:
    with open_harness(request) as harness:
        # A limit on modelled cycles says nothing about seconds.
        units = {metric.name: metric.unit for metric in file.study.goal.objectives}
        apart = [
            each for each in harness.goal.limits if units.get(each.metric.name, each.metric.unit) != each.metric.unit
        ]
        limits = [each for each in harness.goal.limits if each not in apart]
        claim = claim_of(file, replace(harness.goal, objectives=file.study.goal.objectives, limits=tuple(limits)))
        evaluator, (baseline, point) = _measured(harness, claim.baseline, file.point)
        context = replace(harness.context(), imported=False, guards=evaluator.guard_records())
        report = Report(replace(file.study, goal=harness.goal, context=context), (), (), {})
        changes, shipped = _changes(file, harness), judge_shipped(harness, point)
    gains = []
    for was, metric in zip(file.study.goal.objectives, harness.goal.objectives, strict=True):
        then, bar = Figures.of(file.point, claim.baseline, was), 1 + max(min_gain, metric.least_gain)
        required = metric.name in claim.objectives or (min_gain and not claim.objectives)
        verdict = judge_gain(point, baseline, metric, bar, then.gain) if required else Verdict.NOT_REQUIRED
        gains.append(CheckedGain(then, Figures.of(point, baseline, metric), verdict))
    checked = [CheckedLimit(each, point.values.get(each.metric.name), judge_limit(point, each)) for each in limits]
    notes = [f"The constraint {each} is in another unit than this target's, so it is not checked." for each in apart]
    notes += [*([report.held_to(point)] if point.ok else []), *report.findings, *shipped.notes]
    stale = _problems(point, baseline, gains, checked, min_gain)
    problems = [*stale, *shipped.problems]
    return CheckedFlags(file, harness.settings, point, baseline, gains, checked, problems, changes, notes, bool(stale))


def _measured(harness: Harness, baseline: Trial, point: Trial) -> tuple[Evaluator, list[Trial]]:
    """The baseline's output is the reference, so that no third build is needed."""
    harness.notify(Stage("building without the flags", Step.BASELINES))
    prepared = prepare(harness, [], reference=baseline.flags)
    evaluator, candidate = prepared.evaluator, harness.builder.completed(point.candidate)
    without = Trial.of(0, Origin.BASELINE, baseline.candidate, evaluator.run(prepared.builds[baseline.flags], True))
    harness.notify(Stage("building with the flags", Step.BASELINES))
    with_flags = Trial.of(1, Origin.EXTERNAL, candidate, evaluator.evaluate(candidate, insist=True))
    found = side_by_side(evaluator, [without, with_flags])
    return evaluator, [
        replace(new, uid=old.uid, number=old.number) for new, old in zip(found, (baseline, point), strict=True)
    ]


def _changes(file: FlagsFile, harness: Harness) -> list[str]:
    if file.setup.facts:
        workload = harness.settings.workload
        return differences(
            *(portable_facts(each, workload) for each in (file.setup.facts, Fingerprint(harness).entries))
        )
    then, now = (
        {"compiler": f"{each.compiler} {each.compiler_version}", "target": each.target, "CPU": each.cpu}
        for each in (file.study.context, harness.context())
    )
    return differences(then, now)


def _problems(
    point: Trial, baseline: Trial, gains: list[CheckedGain], limits: list[CheckedLimit], min_gain: float
) -> list[str]:
    if not point.ok:
        return [f"{_FAILURES.get(point.status, 'The flags no longer build')}:\n{point.diagnostic}"]
    problems = []
    for each in (each for each in limits if each.verdict is Verdict.LOST):
        figure = format_quantity(each.value or 0, each.limit.metric.unit)
        problems.append(f"The constraint {each.limit} is broken: {each.limit.metric.label} is {figure}.")
    by = f" by {min_gain * 100:g}%" if min_gain else ""
    same = " Both builds give the same binary." if point.binary == baseline.binary else ""
    for now in (each.now for each in gains if each.verdict is Verdict.LOST):
        problems.append(f"On {now.metric.label}, the flags no longer beat {baseline.label}{by}.{same}")
    return problems
