"""What a bare-metal build gives besides its program."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from flagopt.firmware.linking import LinkReport, overflow_in
from flagopt.model.memory import RegionUse

_ROW = re.compile(r"(?m)^\s*(\S+): +(\d+) ([KMG]?)B +(\d+) ([KMG]?)B")
_SHIFTS = {"": 0, "K": 10, "M": 20, "G": 30}


@dataclass(frozen=True)
class Firmware:
    report: LinkReport
    objects: Mapping[str, bytes] = field(default_factory=dict)
    """By source. A project that runs its own build for each trial gives none."""
    remarks: str = ""
    """What the compiler said while it built."""

    @property
    def regions(self) -> list[RegionUse]:
        # The linker's table takes a larger unit only where that is exact.
        return [
            RegionUse(name, int(used) << _SHIFTS[unit], int(length) << _SHIFTS[its_unit])
            for name, used, unit, length, its_unit in _ROW.findall(self.report.usage)
        ]

    @property
    def overflow(self) -> str:
        """In words, why it does not fit, if it does not. A script's ASSERT may object where no region overflows."""
        said = overflow_in(self.report.said)
        return "; ".join([str(each) for each in self.regions if said and each.over > 0] or said)
