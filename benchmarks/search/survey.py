"""Dense random candidates, from which the effect of each option can be told by regression."""

import numpy as np

from flagopt.strategies.base import Strategy

_SMALL = ("-Os", "-mcpu=cortex-a53", "-flto", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
_OFTEN = ("-mcpu", "-flto", "-mthumb", "-funroll-loops", "-mfpu")


class Survey(Strategy):
    """Two in three are near -O2 or -O3, and the rest near the smallest baseline."""

    def propose(self, rng):
        start = _SMALL if rng.random() < 1 / 3 else ("-O3",) if rng.random() < 0.6 else ("-O2",)
        genes = np.frombuffer(self.space.genome(start), np.uint8).copy()
        for index, option in enumerate(self.space.options[1:], 1):
            chance = 0.3 if option.name in _OFTEN else 0.2 if option.range else 0.08
            if rng.random() < chance:
                turned = 2 if option.on_at and start[0] in option.on_at else 1
                known = option.is_switch and option.on_at is not None
                genes[index] = 0 if genes[index] else turned if known else rng.integers(1, self.sizes[index])
        return genes
