"""Runs that do none of the program's work, as when an input is missing. No flag can change their time."""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.sampling import Expectation, Measurer
from flagopt.guards.rejected import unshipped
from flagopt.model.errors import InputError
from flagopt.model.goal import TIME, TIMED, Metric
from flagopt.model.trial import Failure, Trial
from flagopt.model.units import format_quantity
from flagopt.targets.base import RunJob
from flagopt.workload.workload import Workload

_SAME, _NEARLY_SAME, _SAME_ON_A_MACHINE = 0.01, 0.05, 0.25
_MOSTLY, _NEARLY_ALL = 0.9, 0.99
_START_UP_CYCLES = 100_000
_COMPLAINT = re.compile(
    r"no such file|not found|does ?n[o']t exist|(can ?not|can't|could ?n[o']t|unable to|failed to|error) "
    r"(open|read|find|load|access)|^usage:|\b(no|missing) input",
    re.IGNORECASE,
)
_MOST_QUOTED = 200
_QUICK_RUNS, _QUICK_SECONDS = 50, 0.1
_START_UP_JITTER_SECONDS = 0.0005
"""Starting a process on a busy machine varies by this much, which is a large share of a run that does nothing."""


class _IdleRun(NamedTuple):
    error: InputError
    may_lack_input: bool


def check_for_idle_runs(evaluator: Evaluator, baselines: Sequence[Trial], workloads: Sequence[Workload]) -> list[str]:
    """Stops a study of time that has nothing to measure. Returns notes on runs that are only doubtful."""
    metric = next((each for each in evaluator.goal.objectives if each.name in TIMED), None)
    levels = {trial.candidate.options: trial for trial in baselines if trial.ok}
    plain, optimised = levels.get(("-O0",)), levels.get(("-O3",)) or levels.get(("-O2",))
    if not (metric and plain and optimised):
        return []
    expectations, levels_tried = evaluator.measurer.expectations, (plain, optimised)
    errors = (_idleness(evaluator, each, workloads[each.case.workload], metric, levels_tried) for each in expectations)
    found = list(filter(None, errors))
    # A define or a variable can change what the system's libraries are asked to do.
    has_knobs = any(each.manifest.define or each.manifest.variable for each in workloads)
    # A run that is merely short still checks the output, for a study that has other objectives.
    pointless = all(each.name in TIMED for each in evaluator.goal.objectives) or any(e.may_lack_input for e in found)
    if len(found) == len(expectations) and pointless and not has_knobs:
        raise found[0].error
    return [f"{error.problem[0].upper()}{error.problem[1:]}." for error, _ in found]


def _idleness(
    evaluator: Evaluator, expected: Expectation, workload: Workload, metric: Metric, levels: tuple[Trial, Trial]
) -> _IdleRun | None:
    measurer, run = evaluator.measurer, expected.case.run
    said = (expected.reference.stderr + b"\n" + expected.reference.stdout).decode(errors="replace").split("\n")
    complaint, unlisted = next(filter(_COMPLAINT.search, said), ""), _unlisted_files(expected, workload.recipe.folder)
    exact = measurer.pool.target.exact
    if exact:
        slow, fast = (t.values.get(f"{metric.name}@{expected.case.name}", t.values[metric.name]) for t in levels)
    elif complaint or unlisted:  # Equal timings on a real machine prove little, so the run must show what went wrong.
        metric, (slow, fast) = TIME, (_quickest(evaluator, expected, trial) for trial in levels)
    else:
        return None
    difference = abs(slow - fast) / (slow or 1)
    is_jitter = not exact and abs(slow - fast) <= _START_UP_JITTER_SECONDS
    if not (is_jitter or difference <= (_NEARLY_SAME if exact else _SAME_ON_A_MACHINE)):
        return None
    outside = _share_of_system_libraries(measurer, expected)
    # In a static program, the libraries' share is unknown, and only the run's length tells.
    only_starts = measurer.pool.target.emulated and slow < _START_UP_CYCLES
    unchanged = difference < _SAME and (outside > _MOSTLY or only_starts)
    if not (unchanged or outside > _NEARLY_ALL or complaint or unlisted):
        return None
    figures = [format_quantity(each, metric.unit) for each in (slow, fast)]
    seen = [f"its {metric.label} is {figures[0]} at -O0 and {figures[1]} at {levels[1].label}"]
    if outside > 0.5:
        seen.append(f"it spends {outside:.1%} of that in system libraries")
    if words := (complaint or next(filter(str.strip, said), "")).strip():
        seen.append(f"it printed {words[:_MOST_QUOTED]!r}")
    table = f"[run.{run.name.partition('/')[0]}] in {workload.path}"
    fix = f"Check the args of {table}, and list every file that it reads under inputs: it runs in an empty folder."
    if unlisted:
        fix = f"It runs in an empty folder, without {shlex.join(unlisted)}. Add to the inputs of {table}: {unlisted!r}"
    error = InputError(
        f"the run '{expected.case.name}' does almost none of the program's own work: {'; '.join(seen)}",
        f"{fix}\nIf it is right as it is, give it more work, or tune --objective size.",
    )
    return _IdleRun(error, bool(complaint or unlisted or not run.inputs))


def _quickest(evaluator: Evaluator, expected: Expectation, trial: Trial) -> float:
    """The least of many timings is the one that a busy machine disturbs least."""
    if isinstance(built := unshipped(evaluator.build(trial.candidate)), Failure):
        return math.nan
    runs = _QUICK_RUNS if expected.reference.seconds < _QUICK_SECONDS else 1
    job = RunJob.of(built.programs[expected.case.workload], expected.case.run, expected.timeout, runs)
    return min(each.values.get("time", math.nan) for each in evaluator.measurer.execute(job))


def _share_of_system_libraries(measurer: Measurer, expected: Expectation) -> float:
    """0 if the target cannot tell."""
    if not measurer.pool.target.profiles:
        return 0
    job = RunJob.of(measurer.reference.programs[expected.case.workload], expected.case.run, expected.timeout)
    costs = measurer.execute(replace(job, profile=True))[0].profile
    return costs.get(("", 0), 0) / (sum(costs.values()) or 1)


def _unlisted_files(expected: Expectation, folder: Path) -> list[str]:
    """Arguments that name a file beside the manifest, which the run is not given."""
    run = expected.case.run
    given = [Path(name) for name in (*run.inputs, *run.outputs)]
    words = (Path(word.rpartition("=")[2]) for word in run.args if 0 < len(word) < 256)
    near = (path for path in words if path.parts and not path.is_absolute() and (folder / path).exists())
    return [str(path) for path in near if not any(name.is_relative_to(path) for name in given)]
