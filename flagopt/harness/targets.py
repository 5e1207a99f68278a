"""Opening a study's targets."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from flagopt.compiler.toolchain import Toolchain
from flagopt.harness.bare_metal import chip_of
from flagopt.harness.request import Request
from flagopt.host.extras import needs_extra
from flagopt.model.errors import InputError
from flagopt.model.events import Notice
from flagopt.targets.base import Target, TargetRequest
from flagopt.targets.registry import open_target
from flagopt.targets.runner.ssh import Unreachable

if TYPE_CHECKING:
    from flagopt.cluster.client import Cluster


def join_cluster(request: Request, stack: ExitStack) -> "Cluster | None":
    if not request.resources.cluster:
        return None
    with needs_extra("cluster", "--cluster"):
        from flagopt.cluster.client import Cluster
    cluster = Cluster(request.resources.cluster, request.notify)
    stack.callback(cluster.close)
    return cluster


def open_targets(names: Sequence[str], request: Request, cluster: "Cluster | None", stack: ExitStack) -> list[Target]:
    """A pool starts without the boards that are off, as long as one is on."""

    def on_workers(wanted: TargetRequest) -> list[Target]:
        from flagopt.cluster.remote import remote_targets

        return remote_targets(cluster, wanted) if cluster else []

    settings, targets, missing = request.settings, list[Target](), list[Unreachable]()
    chip = chip_of(request.workloads)
    writable = tuple(path for workload in request.workloads for path in workload.recipe.writable)
    for name in names:
        wanted = TargetRequest(name, settings.cpu, settings.build_on == "target", chip, writable)
        try:
            targets += (cluster and on_workers(wanted)) or [open_target(wanted)]
            stack.callback(targets[-1].close)
        except Unreachable as error:
            missing.append(error)
    if not targets:
        raise missing[0]
    for each in missing:
        request.notify(Notice(f"Going on without one board: {each.problem}"))
    _require_alike(targets)
    _number_namesakes(targets)
    return targets


def target_instead(target: Target, toolchain: Toolchain, request: Request) -> str | None:
    """A project may run a compiler whose code `target` cannot run. Then another is chosen, unless one was named."""
    if target.platform.arch in ("", toolchain.arch):
        return None
    emulator = f"qemu-{toolchain.arch}" if toolchain.arch in ("arm", "aarch64") else None
    other = "none" if toolchain.bare_metal else emulator
    if other and not request.named_targets:
        return other
    fix = f"Use --target {other}." if other else f"Choose a --target that runs {toolchain.arch} code."
    raise InputError(
        f"the build runs {toolchain.cc} itself, which builds for {toolchain.arch}, "
        f"but the target {target.name} runs {target.platform.arch}",
        f'{fix} Or have the build take its compiler from $CC, as with: make CC="$CC"',
    )


def _number_namesakes(targets: Sequence[Target]) -> None:
    """Commands that differ only in their arguments have one public name, and each machine's drift is its own."""
    names = [target.name for target in targets]
    for number, target in enumerate(targets, 1):
        target.name += f" #{number}" if names.count(target.name) > 1 and target.address != target.name else ""


def _require_alike(targets: Sequence[Target]) -> None:
    first, *others = targets
    for other in others:
        if differing := [key for key in {**first.facts, **other.facts} if first.facts.get(key) != other.facts.get(key)]:
            key = differing[0]
            raise InputError(
                f"{first.name} and {other.name} are not alike: {key} is "
                f"'{first.facts.get(key)}' on one and '{other.facts.get(key)}' on the other",
                "A pool is for boards of one kind. Tune for each kind in a study of its own.",
            )
