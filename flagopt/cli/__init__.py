"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import signal
import sys
from typing import NoReturn

from flagopt.host.interpreter import configure_interpreter
from flagopt.model.errors import FlagoptError

INTERRUPTED = 130


def main() -> NoReturn:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    configure_interpreter()
    sys.exit(run_command(sys.argv[1:]))


def run_command(words: list[str]) -> int:
    """Returns the exit status."""
    from flagopt.cli.app import app

    try:
        app(words, prog_name="flagopt")
    except SystemExit as end:
        return int(end.code or 0)
    except FlagoptError as error:
        return _fail(str(error), error.exit_status)
    except OSError as error:
        place = f" {error.filename}" if error.filename else " a file"
        return _fail(f"cannot use{place}: {error.strerror or error}\nSee to that, then run the command again.", 1)
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def _fail(message: str, status: int) -> int:
    from flagopt.cli.text import printable

    print(f"error: {printable(message)}", file=sys.stderr)
    return status
