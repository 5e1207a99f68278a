"""Makes strategies/prior/projects.csv, in about half an hour: python -m benchmarks.gain_for_builds.prior

It has what each change to -Os does to the size of real code: of a few files from each of `FOR_THE_PRIOR`, or of the
whole program under LTO if it takes a link to show that.
"""

import csv
import tempfile
from collections.abc import Callable, Container
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.gain_for_builds.projects import FOR_THE_PRIOR, Project
from benchmarks.search.prior import belief
from benchmarks.search.probing import Probe, groups, moves_from, with_moves
from flagopt.compiler.built import Built
from flagopt.evaluation.parts import Reading, Sample, sample_of
from flagopt.harness.building import CandidateBuilder
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.model.candidate import Candidate
from flagopt.model.flags import LTO
from flagopt.model.settings import Settings
from flagopt.preflight.baselines import SECTIONS
from flagopt.search.scouting import WHOLE_PROGRAM
from flagopt.search.study_space import study_space
from flagopt.space.space import Space
from flagopt.strategies.prior.encoding import Encoding
from flagopt.strategies.prior.table import PROJECTS_TABLE

_SURPRISE = 0.01
"""The chance that a project feels a change which none of these did."""


def probe(project: Project, earlier: list[dict]) -> Probe:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(str(project.workload(Path(folder))), ("size",), targets=("none",))
        with open_harness(resolve(settings)) as harness:
            space, builder = study_space(harness), harness.builder
            rest = {option.group for option in space.options} - {*WHOLE_PROGRAM}
            linked = partial(_linked, builder, project.for_lto)
            whole = _sifted(space, WHOLE_PROGRAM, ["-Os", LTO, *SECTIONS], linked, earlier)
            return _sifted(space, rest, ["-Os"], _sample(builder).read, earlier) | whole


def _sample(builder: CandidateBuilder) -> Sample:
    large = sorted(builder.units, key=lambda unit: (unit.cwd / unit.source).stat().st_size)[-3:-1]
    return sample_of(builder, Candidate.of(["-Os"])) or Sample(builder, large)


def _linked(builder: CandidateBuilder, needed: str, candidate: Candidate) -> Reading | None:
    """No guard is asked, since a fault that a repair would mend hardly moves the size."""
    built = builder.unguarded(next(iter(builder.builds)), candidate.plus(*Candidate.of(needed.split()).settings))
    return Reading(built.values["size"], built.binary.hash) if isinstance(built, Built) else None


def _sifted(space: Space, wanted: Container[str], flags: list[str], read: Callable, earlier: list[dict]) -> Probe:
    """The effect of each change to `flags` in the `wanted` groups. Those that tend to do nothing share a reading."""
    start, found = np.frombuffer(space.genome(flags), np.uint8), {}
    moves = moves_from(space, Encoding(space), start)
    moves = {name: move for name, move in moves.items() if space.options[move[0]].group in wanted and move[1]}
    before = read(space.candidate(start.tobytes()))
    print(*flags, before.figure, flush=True)

    def sift(names: list[str]) -> None:
        after = read(space.candidate(with_moves(start, *map(moves.get, names)).tobytes()))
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
