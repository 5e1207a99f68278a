"""A study's goal, in the metrics that its builds and its target offer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from flagopt.model.errors import InputError
from flagopt.model.goal import BUILD_METRICS, ENERGY, STANDARD_METRICS, Goal, Metric, metric_name, parse_goal
from flagopt.model.memory import Region
from flagopt.model.settings import Settings
from flagopt.targets.base import Target
from flagopt.workload.readings import declared_metrics
from flagopt.workload.workload import Workload

_NEEDS_A_RUN = "It must run the program, and --target none does not."


def named_metrics(settings: Settings) -> list[str]:
    return [metric_name(re.split("[<>]", text)[0]) for text in (*settings.objectives, *settings.constraints)]


def spelled_as_in(goal: Goal, settings: Settings) -> Settings:
    """For a stored study. In one that knows no regions, RAM is still the standard metric `ram`."""

    def standard(texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(re.sub(r"^\s*(RAM|STACK)\b", lambda name: name[0].lower(), text, flags=re.I) for text in texts)

    if goal.regions:
        return settings
    return replace(settings, objectives=standard(settings.objectives), constraints=standard(settings.constraints))


def choose_goal(
    settings: Settings, workloads: Sequence[Workload], targets: Sequence[Target], regions: Sequence[Region]
) -> Goal:
    target = targets[0]
    if settings.meter and (target.exact or len(targets) > 1):
        raise InputError("--meter reads the energy of one real machine", "Give a single --target that is one.")
    declared = [metric for workload in workloads for metric in declared_metrics(workload.manifest)]
    offered = [*BUILD_METRICS, *target.metrics, *declared, *([ENERGY] if settings.meter else [])]
    known = {*STANDARD_METRICS, *(metric.name for metric in (*declared, *target.metrics))}
    others = [name for name in named_metrics(settings) if name not in known]
    names = list(dict.fromkeys(region.metric for region in regions))
    offered += [Metric(name, "bytes", needs_run=False) for name in names]
    if target.open_ended:
        offered += [Metric(name, "") for name in others if name not in map(metric_name, names)]
    usual = ("time", "size") if target.runs_programs else ("size",)
    offered = [metric for metric in offered if target.runs_programs or not metric.needs_run]
    goal = parse_goal(settings.objectives or usual, settings.constraints, offered, target.refusals)
    return replace(goal, checks=target.runs_programs, regions=tuple(regions))


def require_possible(settings: Settings, goal: Goal, refusals: Mapping[str, str]) -> None:
    """`refusals` are those of the study's builds."""
    switches = {"--pgo": settings.pgo, "--per-file": settings.per_file, "--validate": settings.validate}
    if not goal.checks:
        refusals = {**refusals, **dict.fromkeys(("--pgo", "--validate"), _NEEDS_A_RUN)}
    for name in (*(metric.name for metric in goal.metrics), *(name for name, given in switches.items() if given)):
        if name in refusals:
            raise InputError(f"{name} cannot be used here", refusals[name])
