"""From a request to a harness. Whatever is wrong with the request is found here, before any candidate is built."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from flagopt.compiler.base import Build
from flagopt.harness.bare_metal import for_target, require_bare_metal
from flagopt.harness.building import CandidateBuilder, default_defines
from flagopt.harness.cpu import opened_for_cpu, suits
from flagopt.harness.executors import BuildExecutor, OnCluster, OnHost, OnTargets
from flagopt.harness.goal import choose_goal, named_metrics, require_possible
from flagopt.harness.guarding import guarded
from flagopt.harness.harness import Harness, Workers
from flagopt.harness.projects import Recorded, Recorder
from flagopt.harness.request import MAX_JOBS, Request
from flagopt.harness.targets import join_cluster, open_targets, target_instead
from flagopt.host import process
from flagopt.host.files import remove_stale_scratch
from flagopt.model.events import Notice
from flagopt.space.definition import load_definition
from flagopt.targets.base import Target
from flagopt.targets.meter import Meter
from flagopt.targets.pool import Pool

if TYPE_CHECKING:
    from flagopt.cluster.client import Cluster


@contextmanager
def open_harness(request: Request) -> Iterator[Harness]:
    remove_stale_scratch()
    with ExitStack() as stack:
        yield _opened(request, stack)


def _opened(request: Request, stack: ExitStack) -> Harness:
    settings, notify = request.settings, request.notify
    cluster = join_cluster(request, stack)
    jobs = request.resources.jobs or (min(MAX_JOBS, cluster.slots) if cluster else process.cores())
    request, names, targets, recorded = recorded_for_targets(request, stack, cluster)
    cpu, workloads = request.settings.cpu, request.workloads
    toolchain, compilers = recorded.toolchain, recorded.compilers(request.earlier)
    on_targets = settings.build_on == "target" and not targets[0].is_host
    pool, target = Pool(targets, jobs, notify), targets[0]
    if not cluster and len(targets) == len(names):
        names = tuple(each.address for each in targets)

    definition = load_definition(settings.space or toolchain.name, toolchain.name)
    definition.require_for(toolchain.name)
    if cluster:
        if any(recording.asks_git for _, recording in recorded.projects.values()):
            notify(Notice("Workers get no git history, so the version in their binaries will differ from your own."))
        cluster.set_up_workers(compilers, list(recorded.recipes.values()), request.ours, named_metrics(settings), names)
    for each in targets:
        each.prepare(compilers)
    if target.emulated and not (cpu or target.runtime) and compilers.cpu not in ("", target.platform.cpu):
        notify(
            Notice(
                f"The build is for {compilers.cpu}, which {target.name} has no model of, "
                f"so it runs as {target.platform.cpu}."
            )
        )

    with target.host_work():
        builds = recorded.builds(named_metrics(settings), stack)
    children = process.Children()
    compiling = stack.enter_context(ThreadPoolExecutor(jobs, "build", children.adopt_thread))
    workers = _workers(pool, on_targets, children, stack)
    stack.callback(children.cancel)
    executor: BuildExecutor = OnHost(toolchain, compiling, target.host_work)
    if cluster:
        executor = OnCluster(toolchain, cluster)
    elif on_targets:
        executor = OnTargets(toolchain, pool)
    builder = guarded(_builder(request, builds, executor), request, target)

    meter = Meter(settings.meter) if settings.meter else None
    goal = choose_goal(settings, workloads, targets, builder.regions)
    require_possible(settings, goal, builder.refusals)
    if isinstance(executor, OnHost) and not goal.needs_run:  # Nothing is timed, so compiling disturbs nothing.
        builder = replace(builder, executor=replace(executor, host_work=nullcontext))
    settings = replace(
        replace(request, settings=settings).anywhere,
        cc=toolchain.cc if settings.cc and "/" in settings.cc else settings.cc,
        objectives=tuple(metric.name for metric in goal.objectives),
        targets=names,
        space=definition.locator,
        meter=meter.command if meter else None,
    )
    return Harness(settings, goal, workloads, request.cases, definition, builder, pool, meter, workers, notify)


def recorded_for_targets(
    request: Request, stack: ExitStack, cluster: "Cluster | None" = None
) -> tuple[Request, tuple[str, ...], list[Target], Recorded]:
    """The request with its CPU, the targets by name and opened, and the recording that had the last word on them."""
    settings, notify = request.settings, request.notify
    names = request.named_targets or (request.default_target(),)

    def open_them(wanted: Request) -> list[Target]:
        return [wanted.stand_in] if wanted.stand_in else open_targets(names, wanted, cluster, stack)

    cpu, targets = opened_for_cpu(request, names, open_them)
    workloads = for_target(request.workloads, targets[0])
    request = replace(request, workloads=workloads, earlier=None if request.imported else request.earlier)
    on_targets = settings.build_on == "target" and not targets[0].is_host

    recorded = Recorder(request, targets).record(on_targets, stack)
    toolchain = recorded.toolchain
    if targets[0].runtime:
        require_bare_metal(toolchain, targets[0], settings)
    elif recorded.projects and (other := target_instead(targets[0], toolchain, request)):
        notify(Notice(f"The build runs {toolchain.cc}, so the target is {other}."))
        names = (other,)
        cpu, targets = opened_for_cpu(request, names, open_them, toolchain)
    elif cpu and not (settings.cpu or suits(cpu, toolchain)):  # Some targets take any CPU until they know the compiler.
        cpu, targets = opened_for_cpu(request, names, open_them, toolchain)
    return replace(request, settings=replace(settings, cpu=cpu and cpu.lower())), names, targets, recorded


def _builder(request: Request, builds: Mapping[str, Build], executor: BuildExecutor) -> CandidateBuilder:
    manifests = [workload.manifest for workload in request.workloads]
    weights = tuple(sum(case.run.weight for case in request.cases if case.workload == i) for i in range(len(manifests)))
    defaults = default_defines(manifests)
    variables = frozenset(name for each in manifests for name in each.variable)
    return CandidateBuilder(builds, weights, executor, request.build_timeout, defaults, variables, request.imported)


def _workers(pool: Pool, on_targets: bool, children: process.Children, stack: ExitStack) -> Workers:
    target, boards = pool.target, len(pool.targets)
    slots = boards if on_targets else pool.jobs if target.exact or target.is_host else pool.jobs + boards
    # With one job, the order of trials matters more than a busy core.
    backlog = 1 + slots // 4 if pool.jobs > 1 and not target.is_host else 0
    return Workers(stack.enter_context(ThreadPoolExecutor(slots, "trial", children.adopt_thread)), slots, backlog)
