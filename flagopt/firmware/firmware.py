"""What a bare-metal build gives besides its program."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from flagopt.firmware.layout import Layout
from flagopt.firmware.linking import LinkReport, overflow_in
from flagopt.firmware.regions import region_use
from flagopt.model.memory import RegionUse

_CODE_IN_THE_WAY = re.compile(r"LMA .* overlaps section|location counter backwards")


@dataclass(frozen=True)
class Firmware:
    report: LinkReport
    objects: Mapping[str, bytes] = field(default_factory=dict)
    """By source. A project that runs its own build for each trial gives none."""
    remarks: str = ""
    """What the compiler said while it built."""

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.report.image, self.report.map)

    @cached_property
    def regions(self) -> list[RegionUse]:
        return region_use(self.layout, self.report.usage)

    @property
    def overflow(self) -> str:
        """In words, why it does not fit, if it does not. A script's ASSERT may object where no region overflows."""
        said = overflow_in(self.report.said)
        return "; ".join([str(each) for each in self.regions if said and each.over > 0] or said) or self.report.refusal

    @property
    def overflows_ram(self) -> bool:
        """Whether something else is too full than the region of the code."""
        over = {each.name for each in self.regions if each.over > 0}
        text = self.layout.text_output or ""
        said = [each for each in overflow_in(self.report.said) if over or not _CODE_IN_THE_WAY.search(each)]
        return bool(said) and over != {self.layout.region(text)}
