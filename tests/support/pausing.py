"""`python -m tests.support.pausing WORDS` is flagopt, but stops as if by Ctrl-Z at its 40th simulated build."""

import os
import signal

from flagopt.cli import main
from tests.support.simulated_target import COMPILER


class Builds(list):
    def __iadd__(self, more):
        self.extend(more)
        if len(self) == 40:
            os.kill(os.getpid(), signal.SIGSTOP)
        return self


if __name__ == "__main__":
    COMPILER.builds = Builds()
    main()
