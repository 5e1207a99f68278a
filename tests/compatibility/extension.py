"""A target and a strategy as a package written for the release has them. They must keep working unchanged."""

import random
import zlib

import flagopt


class Jittery(flagopt.Target):
    """Runs nothing. Each binary has a time of its own, with 1% of noise."""

    metrics = (flagopt.Metric("time", "seconds"),)
    platform = flagopt.Platform("arm")

    def __init__(self, request):
        self.name = request.name
        self._random = random.Random(0)

    def execute(self, job):
        usual = 1 + zlib.crc32(job.image) % 100 / 100
        times = [usual * self._random.gauss(1, 0.01) for _ in range(job.runs)]
        return [flagopt.Execution(0, False, time, b"fine", values={"time": time}) for time in times]


class Guessing(flagopt.Strategy):
    def propose(self, rng):
        return self.uniform(rng)
