"""flagopt finds the compiler flags that make a C or C++ program fastest and smallest.

>>> import flagopt
>>> result = flagopt.tune("susan", objectives=["time", "size"], trials=100)
>>> result.pick("fastest").flags
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from flagopt.api.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The API is imported on first use, so that `flagopt --help` does not wait for it."""
        if not name.startswith("_") or name == "__all__":
            public = import_module("flagopt.api.public")
            if name in ("__all__", *public.__all__):
                return getattr(public, name)
        raise AttributeError(f"module 'flagopt' has no attribute '{name}'")
