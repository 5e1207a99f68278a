"""Settings of Python itself, for a process that runs nothing but flagopt."""

import atexit
import gc
import os


def configure_interpreter() -> None:
    """Call this before the large libraries are imported."""
    # These threads would only compete with the compilers, and starting them takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make objects that live to the end. By default the collector walks them many times, and again at exit.
    gc.set_threshold(30_000)
    atexit.register(gc.freeze)
