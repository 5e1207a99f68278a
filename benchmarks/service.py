"""Many slots, many trials, and what proposing costs."""

import random
import statistics
import time
from pathlib import Path
from unittest.mock import patch

import distributed

import flagopt
from benchmarks.common import main, report
from benchmarks.overhead import fill
from flagopt.compiler.built import Built
from flagopt.model.events import TrialFinished
from flagopt.model.run import Program
from flagopt.model.trial import Binary, Outcome, Status
from flagopt.search.ask_tell import AskTell
from flagopt.space.space import load_space
from flagopt.store.store import open_store
from tests.support.cluster import running_cluster
from tests.support.service import serving


def _made_up(flags) -> int:
    return round(5000 * 1.01 ** sum(random.Random(flag).gauss(0, 1) for flag in flags))


def _sleep_instead_of_building() -> None:
    from flagopt.cluster.worker import Session

    def build(self, workload, request):
        time.sleep(1)
        size = _made_up(request.candidate.flags)
        return Built((Program(b""),), Binary(str(size), size, size, size), {"size": size, "compile-time": 1}, 1)

    Session.build = build


def _trials_per_second(address: str, trials: int, skipped: int, **settings) -> float:
    """Between the ends of two trials, after the first wave, which all start together."""
    ends = []

    def note(event) -> None:
        if isinstance(event, TrialFinished):
            ends.append(time.monotonic())
        if len(ends) == trials:
            raise KeyboardInterrupt

    try:
        flagopt.tune("susan", trials=100_000, cluster=address, notify=note, study=str(time.time()), **settings)
    except KeyboardInterrupt:
        return (trials - skipped) / (ends[trials - 1] - ends[skipped - 1])


def slots() -> None:
    rates = {}
    for count, trials in ((1, 12), (64, 1400)):
        Path("scheduler.json").unlink(missing_ok=True)
        # A made-up binary has no symbols to check.
        with running_cluster() as cluster, patch("flagopt.guards.guards.GUARDS", ()):
            cluster.worker("--nthreads", str(count), PYTHONPATH=str(Path(__file__).parents[1]))
            with distributed.Client(cluster.address) as client:
                client.run(_sleep_instead_of_building)
            settings = {"target": "none", "cc": "arm-linux-gnueabihf-gcc", "objectives": "size"}
            rates[count] = _trials_per_second(cluster.address, trials, 2 * count, **settings)
    ratio = rates[64] / rates[1]
    figure = f"{ratio:.1f}×, from {rates[1]:.2f} to {rates[64]:.1f} trials a second"
    report("64 slots against one, when an evaluation sleeps for a second", figure, "55×", ratio >= 55)


def workers() -> None:
    rates = []
    with running_cluster() as cluster:
        for _ in range(2):
            cluster.worker()
            rates.append(_trials_per_second(cluster.address, 100, 4, target="qemu-arm", strategy="random"))
    report("real builds on two workers against one", f"{rates[1] / rates[0]:.2f}×", "1.8×", rates[1] >= 1.8 * rates[0])


def pages() -> None:
    fill("1000.db", 1000)
    fill("100000.db", 100_000)
    with serving("--db", "1000.db") as small, serving("--db", "100000.db") as large:
        for route in ("trials", "front", "overview"):
            turns = [
                [server.get(f"/studies/susan/{route}").raise_for_status() for server in (small, large)]
                for _ in range(21)
            ]
            few, many = (statistics.median(answer.elapsed for answer in each) for each in zip(*turns, strict=True))
            report(f"/{route} of 100,000 trials against 1,000", f"{many / few:.2f}×", "3×", many <= 3 * few)


def proposing() -> None:
    for trials in (300, 3000):
        fill(f"{trials}.db", trials)
        with open_store(f"{trials}.db") as store:
            records = store.get(None)
            search, spent = AskTell(records, load_space(records.space())), 0.0
            for _ in range(48):
                start = time.monotonic()
                asked = search.ask()
                spent += time.monotonic() - start
                values = {
                    "time": 30_000 * _made_up(asked.candidate.flags),
                    "size": 3 * _made_up(asked.candidate.flags[::2]),
                }
                search.tell(asked, Outcome(Status.OK, values=values, checked=True))
        share = spent / (spent + 48)
        report(f"proposing, at {trials} trials of a second each", f"{share:.1%}", "5%", share < 0.05)


if __name__ == "__main__":
    main({part.__name__: part for part in (slots, workers, pages, proposing)})
