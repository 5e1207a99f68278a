"""The twin: a build of the reference's sources that is laid out otherwise, and that traps at undefined behaviour.

Made-up answers can drive sound firmware past the end of an array, and what it does then is chance.
A scenario is kept only as far as the twin does what the reference does.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flagopt.boot.bootable import Bootable, NotBootable
from flagopt.boot.comparison import common_length
from flagopt.boot.emulator import EFFORT_OF_A_STEP, Emulator, Ending, Job, Run
from flagopt.firmware.image import Image

_REORDERS = ("-fno-toplevel-reorder",)
_CHECKS_VALUES = (
    "-fsanitize=bounds,bool,enum,unreachable,return",
    "-fsanitize=shift-exponent,integer-divide-by-zero,float-cast-overflow,signed-integer-overflow",
    "-fsanitize-undefined-trap-on-error",
)
# The shadow lies where a chip has external memory, which the emulator fills with zeros.
_CHECKS_THE_STACK = (
    "-fsanitize=kernel-address",
    "-fasan-shadow-offset=0x78000000",
    "--param=asan-stack=1",
    "--param=asan-instrumentation-with-call-threshold=100000",
    f"--include={Path(__file__).with_suffix('.h')}",
)
TWIN_FLAGS = tuple(
    (*flags, "-w")
    for flags in (
        (*_REORDERS, *_CHECKS_VALUES, *_CHECKS_THE_STACK),
        (*_REORDERS, *_CHECKS_VALUES),  # A task's stack may be too small for the larger frames.
        (*_CHECKS_VALUES, *_CHECKS_THE_STACK),  # The firmware may depend on the order of its data.
        _REORDERS,  # The compiler may have no sanitizer.
    )
)
"""To add to the reference's, the best first."""
_MOST_TOLERATED = 8
_LEAST_SHARE = 0.8


def usable_twin(emulator: Emulator, reference: Bootable, image: Image, first: list[tuple[Job, Run]]) -> Bootable | None:
    """It must get about as far as the reference in the `first` boots.

    Undefined behaviour that no boot gets past happens on the board too, and does no harm there. So it is tolerated.
    """
    try:
        twin = reference.for_build(image)
    except NotBootable:
        return None
    jobs, expected = zip(*first, strict=True)
    wanted = _LEAST_SHARE * _reached(expected, [run.length for run in expected])
    for _ in range(_MOST_TOLERATED):
        [found] = emulator.run(twin, jobs, effort=EFFORT_OF_A_STEP)
        runs = [run for run in found if run]
        counts = [common_length(ours.events, theirs.events) for ours, theirs in zip(expected, runs, strict=True)]
        traps = Counter(int(run.events["pc"][-1]) for run in runs if run.ending == Ending.UNDEFINED)
        trap = traps.most_common()[0][0] if traps else 0
        if not twin.needs_room and any(run.stacks[0].lowest < twin.stack_limit for run in runs):
            twin = replace(twin, needs_room=True)
        elif _reached(expected, counts) >= wanted:
            return twin
        elif trap and not ((function := twin.function_at(trap)) and function.name.startswith("__asan_")):
            twin = replace(twin, tolerated=(*twin.tolerated, trap))
        else:
            break
    return None


def _reached(runs: Sequence[Run], counts: Sequence[int]) -> int:
    """The instructions that ran before so many events."""
    reached = (run.coverage["address"][run.coverage["event"] < count] for run, count in zip(runs, counts, strict=True))
    return len({address for each in reached for address in each.tolist()})
