"""`flagopt explain`, for one point."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from flagopt.analysis.explanation import Effect, flag_effects
from flagopt.evaluation.confirmation import measured
from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.profiling import function_costs
from flagopt.guards.rejected import image_of
from flagopt.host import elf
from flagopt.model.candidate import Candidate
from flagopt.model.errors import FlagoptError
from flagopt.model.events import Stage
from flagopt.model.trial import Explained, Failure, FunctionChange, Status, Trial
from flagopt.workflows.firmware.changes import RegionChanges, region_changes

_FUNCTIONS_SHOWN = 12


@dataclass(frozen=True)
class PointExplanation:
    point: Trial
    flags: list[Effect]
    pairs: list[Effect]
    baseline: str
    functions: list[FunctionChange]
    time_unit: str
    regions: list[RegionChanges] = field(default_factory=list)
    """For firmware, against the project's own build."""

    @property
    def to_keep(self) -> Explained:
        worth = {each.flags[0]: each.changes for each in self.flags}
        return Explained(worth, self.baseline, tuple(self.functions), self.time_unit)


def explain_point(evaluator: Evaluator, point: Trial, baseline: Trial | None) -> PointExplanation:
    evaluator.notify(Stage("measuring the point without each of its flags"))

    def measure(candidates: Sequence[Candidate]) -> list[Trial]:
        trials = measured(evaluator, [candidates[0], *(candidate.untrained() for candidate in candidates[1:])])
        if trials[0].status not in (Status.OK, Status.OVERFLOW):
            raise FlagoptError(
                f"the point fails now ({trials[0].status}): {trials[0].diagnostic}", "Try: flagopt replay"
            )
        return trials

    flags, pairs = flag_effects(point.candidate, evaluator.goal, measure)
    candidates = baseline.candidate if baseline else evaluator.builder.candidate(["-O2"]), point.candidate
    (sizes, times), (new_sizes, new_times) = (_by_function(evaluator, candidate) for candidate in candidates)
    changes = [
        FunctionChange(name, (sizes[name], new_sizes[name]), (times[name], new_times[name]) if times else None)
        for name in sorted({*sizes, *new_sizes, *times, *new_times})
    ]

    def weight(change: FunctionChange) -> float:
        before, after = change.times or (0, 0)
        return abs(change.sizes[1] - change.sizes[0]) / (sizes.total() or 1) + abs(after - before) / (
            times.total() or 1
        )

    shown = sorted((each for each in changes if weight(each) > 0.001), key=weight, reverse=True)[:_FUNCTIONS_SHOWN]
    unit = "modelled cycles" if evaluator.target.profiles else "profiler samples"
    regions = list(region_changes(evaluator.builder, point.candidate))
    return PointExplanation(point, flags, pairs, baseline.label if baseline else "-O2", shown, unit, regions)


def _by_function(evaluator: Evaluator, candidate: Candidate) -> tuple[Counter[str], Counter[str]]:
    """Sizes and times."""
    pool, sizes, times = evaluator.measurer.pool, Counter[str](), Counter[str]()
    if not (built := image_of(evaluator.build(candidate, inspect=True))):
        return sizes, times
    for image in (image for program in built.programs for image in program.files.values()):
        for symbol in {each.address: each for each in elf.symbols(image) if each.is_function and each.size}.values():
            sizes[symbol.name] += symbol.size
    timed = (
        built
        if pool.target.profiles or not evaluator.goal.needs_run
        else evaluator.build(candidate, inspect=True, sampled=True)
    )
    if evaluator.goal.needs_run and not isinstance(timed, Failure):
        for expected in evaluator.measurer.expectations:
            costs = function_costs(pool, expected, timed.programs[expected.case.workload])
            times.update({name: round(cost) for name, cost in costs.items()})
    return sizes, times
