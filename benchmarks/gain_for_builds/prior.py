"""Makes strategies/prior/projects.csv, in about 15 core-minutes: python -m benchmarks.gain_for_builds.prior

It has what each change to -Os does to the size of real code: of a few files from each of `FOR_THE_PRIOR`.
"""

import csv
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.gain_for_builds.projects import FOR_THE_PRIOR, Project
from benchmarks.search.prior import belief
from benchmarks.search.probing import groups, moves_from, with_moves
from flagopt.evaluation.parts import Sample, sample_of
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.model.candidate import Candidate
from flagopt.model.settings import Settings
from flagopt.search.study_space import study_space
from flagopt.strategies.prior.encoding import Encoding
from flagopt.strategies.prior.table import PROJECTS_TABLE

_SURPRISE = 0.01
"""The chance that a project feels a change which none of these did."""


def probe(project: Project, earlier: list[dict]) -> dict[str, list[float] | None]:
    """By change, its effect on the logarithm of the size, or `None` if the code stays the same."""
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(str(project.workload(Path(folder))), ("size",), targets=("none",))
        with open_harness(resolve(settings)) as harness:
            space, builder = study_space(harness), harness.builder
            sample = sample_of(builder, Candidate.of(["-Os"]))
            if not sample:
                sample = Sample(builder, sorted(builder.units, key=lambda u: (u.cwd / u.source).stat().st_size)[-3:-1])
            start = np.frombuffer(space.genome(["-Os"]), np.uint8)
            moves = moves_from(space, Encoding(space), start)
            moves = {name: move for name, move in moves.items() if space.options[move[0]].group != "link"}
            before, found = sample.read(space.candidate(start.tobytes())), {}
            print(project.name, sample.sources, before.figure, flush=True)

            def sift(names: list[str]) -> None:
                after = sample.read(space.candidate(with_moves(start, *map(moves.get, names)).tobytes()))
                if after == before:
                    found.update(dict.fromkeys(names))
                elif len(names) > 1:
                    sift(names[: len(names) // 2])
                    sift(names[len(names) // 2 :])
                elif after:
                    found[names[0]] = [float(np.log(after.figure / before.figure))]

            for group in groups(moves, earlier, "effective small"):
                sift(group)
    return found


def write(probes: list[dict]) -> None:
    with PROJECTS_TABLE.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["change", "mean", "spread"])
        for name in dict.fromkeys(name for each in probes for name in each):
            seen = [each[name] for each in probes if name in each]
            chance = min(1, np.mean([each is not None for each in seen]) + _SURPRISE)
            found = belief(name, [each[0] if each else 0 for each in seen], chance, False, ("size", "small"))
            table.writerow([name, *(f"{1000 * each:.3g}" for each in found)])


if __name__ == "__main__":
    probes: list[dict] = []
    for each in FOR_THE_PRIOR:
        probes.append(probe(each, probes))
    write(probes)
