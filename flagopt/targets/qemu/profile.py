"""Which of a program's files a block of code came from. QEMU gives only the address that it was loaded at."""

import io
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

_PAGE = 4096
_ENOUGH_TO_IDENTIFY = 8

CostedBlock = tuple[int, bytes, float]
"""Address, code and cost."""


def costs_by_file(blocks: Sequence[CostedBlock], files: Mapping[str, bytes]) -> dict[tuple[str, int], float]:
    """Costs by file and by address in that file. Those of other code are under the file ''."""
    costs: dict[tuple[str, int], float] = defaultdict(float)
    left = list(blocks)
    for name, image in files.items():
        for segment in ELFFile(io.BytesIO(image)).iter_segments("PT_LOAD"):
            if not segment["p_flags"] & P_FLAGS.PF_X:
                continue
            text, start = segment.data(), segment["p_vaddr"]
            found = ((address, text.find(code)) for address, code, _ in left if len(code) >= _ENOUGH_TO_IDENTIFY)
            votes = Counter(address - at for address, at in found if at >= 0 and (address - at - start) % _PAGE == 0)
            for loaded_at, _ in votes.most_common(1):
                for address, _, cost in left:
                    if 0 <= address - loaded_at < len(text):
                        costs[name, address - loaded_at + start] += cost
                left = [block for block in left if not 0 <= block[0] - loaded_at < len(text)]
    costs["", 0] = sum(cost for _, _, cost in left)
    return dict(costs)
