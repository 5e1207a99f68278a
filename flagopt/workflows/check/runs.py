"""Running two builds of different sources. Both make the working tree's runs, so that only the code differs."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from flagopt.evaluation.sampling import Measurer
from flagopt.measure.statistics import Reading, estimates
from flagopt.model.errors import InputError
from flagopt.model.events import Stage, Step
from flagopt.model.goal import Goal, Values, combined
from flagopt.model.study import Calibration
from flagopt.model.trial import Estimate, Failure, Phase
from flagopt.preflight.calibration import Calibrator
from flagopt.targets.meter import Meter
from flagopt.targets.pool import Pool
from flagopt.workflows.check.revision import BuiltRevision

_ROUNDS = 16


@dataclass(frozen=True)
class Runs:
    before: Values = field(default_factory=dict)
    after: Values = field(default_factory=dict)
    estimates: dict[str, tuple[Estimate, Estimate]] = field(default_factory=dict)
    problems: Sequence[str] = ()
    notes: Sequence[str] = ()


def run_both(base: BuiltRevision, head: BuiltRevision, goal: Goal, ref: str) -> Runs:
    """Their outputs are not compared, since a change to the source may rightly change those."""
    request, target = head.request, head.targets[0]
    if not goal.needs_run:
        advice = "To time both builds there, add a limit such as --max-growth time=5%."
        return Runs(
            notes=[f"Time was not compared, as {target.name} has no cycle model. {advice}"] * target.runs_programs
        )
    request.notify(Stage("running both builds", Step.BASELINES))
    pool, meter = Pool(head.targets, 1, request.notify), request.settings.meter

    def measurer(side: BuiltRevision, name: str, calibration: Calibration | None) -> Measurer | str:
        calibrator = Calibrator(pool, goal, request.cases, side.built, side.built, Meter(meter) if meter else None)
        try:
            return calibrator.measurer(calibration) if calibration else calibrator.calibrate()
        except InputError as error:
            return f"{name} does not run:\n{str(error).replace('the reference build', 'the program')}"

    new = measurer(head, "The working tree's build", Calibration() if target.exact else None)
    old = measurer(base, f"The build of {ref}", Calibration() if isinstance(new, str) else new.calibration)
    if isinstance(new, str) and (isinstance(old, Measurer) or any(each.metric.needs_run for each in goal.limits)):
        return Runs(problems=[new])
    if isinstance(old, str) or isinstance(new, str):
        return Runs(notes=[f"Time was not compared. {new if isinstance(new, str) else old}"])
    return Runs(_first_run(old), _first_run(new)) if target.exact else _interleaved({"before": old, "after": new}, goal)


def _first_run(measurer: Measurer) -> Values:
    made = measurer.expectations
    return combined({each.case.name: each.reference.values for each in made}, [each.case.run.weight for each in made])


def _interleaved(sides: dict[str, Measurer], goal: Goal) -> Runs:
    readings: dict[str, list[Reading]] = {metric.name: [] for metric in goal.metrics if metric.needs_run}
    for turn in range(_ROUNDS):
        for side, measurer in random.Random(turn).sample(list(sides.items()), len(sides)):
            take = partial(
                measurer.take, programs=measurer.reference.programs, binary=side, phase=Phase.CONFIRM, log=[]
            )
            if isinstance(sample := measurer.pool.work(take), Failure):
                return Runs(problems=[f"A run failed while it was timed: {sample.diagnostic}"])
            for name, series in readings.items():
                series.append(Reading(side, turn, turn, sample[name]))
    found = {name: estimates(series) for name, series in readings.items()}
    before, after = ({name: each[side].value for name, each in found.items()} for side in sides)
    return Runs(before, after, {name: (each["before"], each["after"]) for name, each in found.items()})
