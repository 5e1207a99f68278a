import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from flagopt.model.errors import TargetDown
from flagopt.targets.runner.client import SOURCE
from flagopt.targets.runner.link import Link
from tests.support.tools import output_of, wait_until

# A child's first call. It ends the runner before the child has asked to die with it.
ORPHANING = """
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
int __real_setpgid(pid_t, pid_t);
int __wrap_setpgid(pid_t pid, pid_t group) {
    if (!pid) {
        FILE *file = fopen("../orphan", "w");
        fprintf(file, "%d", getpid()), fclose(file);
        pid_t runner = getppid();
        for (kill(runner, SIGKILL); getppid() == runner;) usleep(1000);
    }
    return __real_setpgid(pid, group);
}
"""


def test_a_child_whose_runner_dies_as_it_forks_ends_and_so_frees_the_timing_lock():
    Path("orphaning.c").write_text(ORPHANING)
    output_of("gcc", SOURCE, "orphaning.c", "-Wl,--wrap=setpgid", "-o", "runner")
    link = Link("board", ["./runner", str(Path("folder").absolute()), "0"])
    link.receive()
    with pytest.raises(TargetDown):
        link.ask("run", "arg=true", "cwd=./", "timeout-ms=60000")
    orphan = int(Path("orphan").read_text())
    try:
        wait_until(lambda: not Path(f"/proc/{orphan}/exe").exists())
    except BaseException:
        with suppress(ProcessLookupError):
            os.kill(orphan, signal.SIGKILL)
        raise
