"""Runs one submitted study, in a process of its own. Its arguments come on stdin, and an error goes to stdout."""

import json
import signal
import sys

from flagopt.host.interpreter import configure_interpreter
from flagopt.model.errors import FlagoptError


def main() -> int:
    configure_interpreter()
    from flagopt.api.tuning import resume

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        resume(**json.load(sys.stdin))
    except (FlagoptError, OSError) as error:
        print(error)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
