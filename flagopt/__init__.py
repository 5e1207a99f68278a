"""flagopt finds the compiler flags that make a C or C++ program fastest and smallest.

>>> import flagopt
>>> result = flagopt.tune("susan", objectives=["time", "size"], trials=100)
>>> result.pick("fastest").flags
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flagopt.api import (
        Execution,
        FlagoptError,
        InputError,
        Metric,
        Platform,
        Result,
        RunJob,
        Strategy,
        Target,
        TargetDown,
        TargetRequest,
        Trial,
        load,
        measure_flags,
        resume,
        sweep,
        tune,
    )

__version__ = "0.1.0"
__all__ = [
    "Execution",
    "FlagoptError",
    "InputError",
    "Metric",
    "Platform",
    "Result",
    "RunJob",
    "Strategy",
    "Target",
    "TargetDown",
    "TargetRequest",
    "Trial",
    "load",
    "measure_flags",
    "resume",
    "sweep",
    "tune",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The API is imported on first use, so that `flagopt --help` does not wait for it."""
        if name not in __all__:
            raise AttributeError(f"module 'flagopt' has no attribute '{name}'")
        from flagopt import api

        return getattr(api, name)
