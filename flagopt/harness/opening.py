"""From a request to a harness. Whatever is wrong with the request is found here, before any candidate is built."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from flagopt.compiler.toolchain import Compilers, Toolchain
from flagopt.harness.bare_metal import chip_of, for_target, require_bare_metal
from flagopt.harness.building import CandidateBuilder
from flagopt.harness.firmware import guarded_firmware
from flagopt.harness.goal import choose_goal, named_metrics, require_possible
from flagopt.harness.harness import Harness
from flagopt.harness.places import HostWork, OnCluster, OnHost, OnTargets, Place
from flagopt.harness.project_targets import suited_targets
from flagopt.harness.projects import Recorder
from flagopt.harness.targets import join_cluster, open_targets, target_names
from flagopt.harness.workers import Workers
from flagopt.host import process
from flagopt.host.files import cache_folder, sweep_scratch
from flagopt.model.candidate import Define
from flagopt.model.errors import InputError, unknown
from flagopt.model.events import Notice, Notify, ignore
from flagopt.model.goal import Goal
from flagopt.model.settings import Resources, Settings
from flagopt.model.study import Context
from flagopt.project.registry import FIRST_BUILD_SECONDS
from flagopt.space.definition import load_definition
from flagopt.targets.base import Target
from flagopt.targets.meter import Meter
from flagopt.targets.pool import Pool
from flagopt.workload.workload import Workload, chosen_cases, held_out_cases, load_workloads

MAX_JOBS = 1024


@contextmanager
def open_harness(
    settings: Settings,
    resources: Resources = Resources(),
    notify: Notify = ignore,
    ours: tuple[Path, ...] = (),
    imported: bool = False,
    earlier: Context | None = None,
) -> Iterator[Harness]:
    """`ours` are flagopt's own files, which are no part of a project. `imported` is as in a study's context.

    `earlier` is that of a stored study which is to go on, with the compiler and the kept files that it had.
    """
    if settings.build_on not in ("host", "target"):
        raise unknown("place to build", settings.build_on, ("host", "target"))
    if resources.jobs is not None and not 1 <= resources.jobs <= MAX_JOBS:
        raise InputError(f"--jobs is {resources.jobs}", f"Give a number from 1 to {MAX_JOBS}.")
    sweep_scratch()
    with ExitStack() as stack:
        yield _opened(settings, resources, notify, (*ours, cache_folder()), imported, earlier, stack)


def _opened(
    settings: Settings,
    resources: Resources,
    notify: Notify,
    ours: tuple[Path, ...],
    imported: bool,
    earlier: Context | None,
    stack: ExitStack,
) -> Harness:
    workloads = tuple(load_workloads(settings, notify))
    cases = tuple(chosen_cases(workloads, settings.run, settings.datasets))
    held_out = tuple(held_out_cases(workloads, settings, cases))

    cluster = join_cluster(resources.cluster, settings, stack, notify) if resources.cluster else None
    jobs = resources.jobs or (min(MAX_JOBS, cluster.slots) if cluster else process.cores())
    names = target_names(settings, workloads[0], notify)
    targets = open_targets(names, settings, stack, notify, cluster)
    workloads = for_target(workloads, targets[0])
    on_targets = settings.build_on == "target" and not targets[0].is_host
    earlier = None if imported else earlier
    recorded = Recorder(settings, workloads, targets, ours, earlier, notify).record(on_targets, stack)
    toolchain = recorded.toolchain
    if targets[0].runtime:  # Its core follows the build.
        require_bare_metal(toolchain, targets[0], settings)
        targets = open_targets(names, settings, stack, notify, cluster, chip_of(workloads), recorded.machine_flags)
    elif recorded.projects:

        def reopen(names: Sequence[str], cpu: str | None) -> list[Target]:
            return open_targets(names, replace(settings, cpu=cpu), stack, notify, cluster)

        names, targets = suited_targets(
            Compilers(toolchain, recorded.machine_flags), names, targets, settings.cpu, earlier, reopen, notify
        )
    pool = Pool(targets, jobs, notify)
    if not cluster and len(pool.targets) == len(names):
        names = tuple(target.name for target in pool.targets)

    definition = load_definition(settings.space or toolchain.name, toolchain.name)
    definition.require_for(toolchain.name)
    if cluster and any(recording.asks_git for _, recording in recorded.projects.values()):
        notify(Notice("Workers get no git history, so the version in their binaries will differ from your own."))
    if cluster:
        cluster.admit_all(toolchain, list(recorded.recipes.values()), ours, named_metrics(settings), names)
    for target in pool.targets:
        target.prepare(Compilers(toolchain, recorded.machine_flags))
    meter = Meter(settings.meter) if settings.meter else None
    goal = choose_goal(settings, workloads, pool.targets, None if toolchain.bare_metal else ())

    timeout = workloads[0].manifest.build.timeout or FIRST_BUILD_SECONDS
    metrics = [metric.name for metric in goal.metrics]
    with host_work(pool.target, goal)():
        builds = recorded.builds(metrics, stack)

    children = process.Children()
    compiling = stack.enter_context(ThreadPoolExecutor(jobs, "build", children.adopt_thread))
    workers = _workers(pool, on_targets, children, stack)
    stack.callback(children.cancel)
    place: Place = OnHost(toolchain, compiling, host_work(pool.target, goal))
    if cluster:
        place = OnCluster(toolchain, cluster)
    elif on_targets:
        place = OnTargets(toolchain, pool)

    weights = tuple(sum(case.run.weight for case in cases if case.workload == i) for i in range(len(workloads)))
    variables = frozenset(name for each in workloads for name in each.manifest.variable)
    builder = CandidateBuilder(builds, weights, place, timeout, _default_defines(workloads), variables, imported)
    builder = guarded_firmware(builder, workloads)
    goal = choose_goal(settings, workloads, pool.targets, builder.regions)
    require_possible(settings, goal, builder.refusals)
    settings = replace(
        _from_anywhere(settings, workloads, toolchain),
        objectives=tuple(metric.name for metric in goal.objectives),
        targets=names,
        space=definition.locator,
        meter=meter.command if meter else None,
    )
    return Harness(settings, goal, workloads, cases, held_out, definition, builder, pool, meter, workers, notify)


def host_work(target: Target, goal: Goal) -> HostWork:
    return target.host_work if goal.needs_run else nullcontext


def _workers(pool: Pool, on_targets: bool, children: process.Children, stack: ExitStack) -> Workers:
    target, boards = pool.target, len(pool.targets)
    slots = boards if on_targets else pool.jobs if target.exact or target.is_host else pool.jobs + boards
    # With one job, the order of trials matters more than a busy core.
    backlog = 1 + slots // 4 if pool.jobs > 1 and not target.is_host else 0
    return Workers(stack.enter_context(ThreadPoolExecutor(slots, "trial", children.adopt_thread)), slots, backlog)


def _default_defines(workloads: Sequence[Workload]) -> tuple[Define, ...]:
    tables = {name: table for each in workloads for name, table in each.manifest.define.items()}
    return tuple(Define(name, table.default) for name, table in tables.items() if table.default is not None)


def _from_anywhere(settings: Settings, workloads: Sequence[Workload], toolchain: Toolchain) -> Settings:
    """With paths that lead to the same files from any folder."""
    return replace(
        settings,
        workload=workloads[0].locator,
        more_workloads=tuple(workload.locator for workload in workloads[1:]),
        cc=toolchain.cc if settings.cc and "/" in settings.cc else settings.cc,
        datasets=tuple(str(Path(name).absolute()) for name in settings.datasets),
        validate=tuple(str(Path(n).absolute()) if "." in n and Path(n).is_file() else n for n in settings.validate),
        source=settings.source and str(Path(settings.source).expanduser().absolute()),
    )
