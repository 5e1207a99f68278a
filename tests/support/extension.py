"""What another package might add through entry points, written against the public API alone."""

import flagopt


class Bench(flagopt.Target):
    exact = True
    metrics = (flagopt.Metric("time", "seconds"),)
    platform = flagopt.Platform("")

    def __init__(self, request):
        self.name = request.name

    def execute(self, job):
        return [flagopt.Execution(0, False, 0.1, b"fine", values={"time": float(self.name.partition(":")[2])})]


class LevelsFirst(flagopt.Strategy):
    def propose(self, rng):
        genes = self.uniform(rng) * 0
        genes[rng.integers(1, 20)] = 1
        return genes
