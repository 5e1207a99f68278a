"""A board behind a real sshd on loopback: how busy it is kept, and what a bad link costs."""

import os
import random
import threading
import time
from pathlib import Path

import flagopt
from benchmarks.common import main, report, workload
from flagopt.model.events import Event, TrialFinished
from tests.support.boards import PI_3, open_lab


def busy() -> None:
    log, finished = Path("log").absolute(), []
    folder = workload(f'[build]\nsources = ["busy.c"]\n[run.default]\nfixed-work = true\nargs = ["{log}"]', "busy.c")

    def note(event: Event) -> None:
        if isinstance(event, TrialFinished):
            finished.append(time.monotonic())

    with open_lab(Path("lab").absolute()) as lab:
        os.environ["FLAGOPT_SSH_COMMAND"] = lab.ssh_command
        flagopt.tune(folder, target=lab.board().url, trials=50, notify=note)
    spans = [tuple(map(float, line.split())) for line in log.read_text().splitlines()]
    running = sum(max(0, min(end, finished[-1]) - max(start, finished[0])) for start, end in spans)
    share = running / (finished[-1] - finished[0])
    report("share of the search that the board runs programs, by their own clocks", f"{share:.1%}", "90%", share >= 0.9)


def cut_links() -> None:
    source = random.Random(0)
    with open_lab(Path("lab").absolute()) as lab:
        os.environ["FLAGOPT_SSH_COMMAND"] = lab.ssh_command
        board = lab.board(PI_3)

        def cut(event: Event) -> None:
            if isinstance(event, TrialFinished) and event.done % 9 == 0 and board.wifi.cuts < 20:
                threading.Timer(source.uniform(0, 0.3), board.wifi.cut).start()

        trials = flagopt.tune("susan", target=board.url, trials=200, notify=cut).candidates()
    blamed = sum(bool(trial.binary) and not trial.ok for trial in trials)
    figure = f"{board.wifi.cuts} cuts, {200 - len(trials)} trials lost, {blamed} blamed"
    report("cut links in 200 trials", figure, "20, 0, 0", board.wifi.cuts >= 20 and (len(trials), blamed) == (200, 0))


if __name__ == "__main__":
    main({part.__name__: part for part in (busy, cut_links)})
