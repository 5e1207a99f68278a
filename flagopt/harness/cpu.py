"""Opening a study's targets for the CPU that its manifest or a stored result names, where that fits them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from flagopt.compiler.toolchain import Toolchain
from flagopt.harness.request import Request
from flagopt.model.errors import InputError, unknown
from flagopt.model.instruction_set import implied_cpu, names_a_board
from flagopt.model.platform import NATIVE
from flagopt.targets.base import Target
from flagopt.targets.cortex_m.cores import known_cores
from flagopt.targets.cpus import known_cpus
from flagopt.targets.runner.ssh import Unreachable

_MICROCONTROLLERS = ("cortex-m", "cortex-r")


def opened_for_cpu(
    request: Request,
    names: Sequence[str],
    open_them: Callable[[Request], list[Target]],
    toolchain: Toolchain | None = None,
) -> tuple[str | None, list[Target]]:
    """The CPU that is named, if any, and the targets. One that `--cpu` names has to fit."""
    for cpu in () if request.settings.cpu else _wanted(request, names):
        if toolchain is None or suits(cpu, toolchain):
            try:
                return cpu, open_them(replace(request, settings=replace(request.settings, cpu=cpu)))
            except Unreachable:
                raise
            except InputError:
                continue  # If the fault lies elsewhere, it shows again below.
    return request.settings.cpu, open_them(request)


def suits(cpu: str, toolchain: Toolchain) -> bool:
    if cpu == NATIVE:
        return not toolchain.bare_metal
    if toolchain.bare_metal:
        return toolchain.arch == "arm" and cpu.startswith(_MICROCONTROLLERS)
    return toolchain.arch in ("arm", "aarch64") and cpu in known_cpus() and known_cpus()[cpu].runs(toolchain.arch)


def _wanted(request: Request, names: Sequence[str]) -> Iterator[str]:
    workload, earlier = request.workloads[0], request.earlier
    is_board = names_a_board(names[0])
    if cpu := (workload.manifest.cpu or "").strip().lower():
        if not _is_known(cpu):
            raise unknown("CPU", cpu, [*known_cpus(), *known_cores(), NATIVE], f"in {workload.path}")
        # A bundled workload ships nowhere, and a stored study that named none cannot go on with another.
        goes_on = earlier and earlier.target == ", ".join(names) and not implied_cpu(earlier.guards)
        is_another = goes_on and earlier and cpu not in (earlier.cpu, NATIVE)
        if not (is_board and workload.bundled) and not is_another and (cpu != NATIVE or names[0] == "local"):
            yield cpu
    if (cpu := request.recorded_cpu) and _is_known(cpu) and not is_board and (cpu != NATIVE or names[0] == "local"):
        yield cpu


def _is_known(cpu: str) -> bool:
    return cpu in (*known_cpus(), NATIVE) or cpu.startswith(_MICROCONTROLLERS)
