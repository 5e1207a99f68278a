"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import os
import signal
import sys
from typing import NoReturn

from flagopt.model.errors import FlagoptError

INTERRUPTED = 130


def main() -> NoReturn:
    from flagopt.cli.app import app

    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    # These threads would only compete with the compilers, and starting them takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="flagopt")
    except FlagoptError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        place = f" {error.filename}" if error.filename else " a file"
        _fail(f"cannot use{place}: {error.strerror or error}\nSee to that, then run the command again.", 1)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    sys.exit(0)


def _fail(message: str, status: int) -> NoReturn:
    from flagopt.cli.text import printable

    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(status)
