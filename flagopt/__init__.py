"""flagopt finds the compiler flags that make a C or C++ program fastest and smallest.

>>> import flagopt
>>> result = flagopt.tune("susan", objectives=["time", "size"], trials=100)
>>> result.pick("fastest").flags
"""

from importlib import import_module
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
    from flagopt.api.checking import check
    from flagopt.api.decisions import compare, explain, minimize, replay, script
    from flagopt.api.fuzzing import fuzz
    from flagopt.api.importing import import_studies

__version__ = "0.2.0"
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
    "check",
    "compare",
    "explain",
    "fuzz",
    "import_studies",
    "load",
    "measure_flags",
    "minimize",
    "replay",
    "resume",
    "script",
    "sweep",
    "tune",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The API is imported on first use, so that `flagopt --help` does not wait for it."""
        if name not in __all__:
            raise AttributeError(f"module 'flagopt' has no attribute '{name}'")
        parts = ("", ".decisions", ".importing", ".fuzzing", ".checking")
        modules = (import_module(f"flagopt.api{part}") for part in parts)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
