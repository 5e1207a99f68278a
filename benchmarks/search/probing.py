"""The exact effect of every single change on one program. Changes that tend to do nothing share a compile."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from flagopt.compiler.built import Built
from flagopt.harness.harness import Harness
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.model.settings import Settings
from flagopt.preflight.baselines import SECTIONS
from flagopt.preflight.reference import evaluator_for
from flagopt.search.study_space import study_space
from flagopt.space.space import Space
from flagopt.strategies.history import Genes
from flagopt.strategies.prior.encoding import Encoding, changes
from flagopt.strategies.prior.table import learned

METRICS = ("time", "size")
STARTS = ("busy", "small", "plain")
"""Where the changes are made: with many optional passes on, near the smallest baseline, or near -O3."""
Probe = dict[str, list[float] | None]
"""By change: its effect on the logarithm of each metric, or `None` if the binary stays the same."""

_HELPED = -0.002


@contextmanager
def opened(manifest: Path) -> Iterator[tuple[Harness, Space]]:
    with open_harness(resolve(Settings(str(manifest)))) as harness:
        yield harness, study_space(harness)


def probe(manifest: Path, kind: str, earlier: Sequence[Probe]) -> Probe:
    with opened(manifest) as (harness, space):
        encoding, evaluator, cpu = Encoding(space), evaluator_for(harness), harness.target.platform.cpu_flag

        def build(genes: Genes):
            return evaluator.build(space.candidate(genes.tobytes()))

        def logs(built) -> np.ndarray | None:
            values = evaluator.run(built).values
            return np.log([values[each] for each in METRICS]) if "time" in values else None

        rng = np.random.default_rng([STARTS.index(kind), len(earlier)])
        while logs(before := build(start := _start(space, encoding, cpu, kind, earlier, rng))) is None:
            pass
        moves, found = moves_from(space, encoding, start), {}

        def sift(names: list[str], changed: bool = False) -> bool:
            """Whether any of these changes the binary. `changed` says that one is known to."""
            if len(names) == 1 or not changed:
                built = build(with_moves(start, *map(moves.get, names)))
                if isinstance(built, Built) and built.binary.hash == before.binary.hash:
                    found.update(dict.fromkeys(names))
                    return False
            if len(names) > 1:
                first = sift(names[: len(names) // 2])
                return sift(names[len(names) // 2 :], not first) or True
            option, gene = moves[names[0]]
            # An effect is against leaving the option to the level, whatever the start has for it.
            without = logs(build(with_moves(start, (option, 0))) if start[option] else before)
            if (given := logs(built if gene else before)) is not None and without is not None:
                found[names[0]] = (given - without).tolist()
            return True

        evaluator.workers.each(sift, groups(moves, earlier, "effective"))
        levels = {
            level: logs(evaluator.build(evaluator.builder.candidate([level, cpu]))) for level in space.options[0].flags
        }
        return found | {level: (each - levels["-O2"]).tolist() for level, each in levels.items()}


def _start(
    space: Space, encoding: Encoding, cpu: str, kind: str, earlier: Sequence[Probe], rng: np.random.Generator
) -> Genes:
    """Somewhere that a search would go."""
    if kind == "plain":
        flags = ["-O3", cpu, *(flag for flag in ("-funroll-loops", "-marm") if rng.random() < 0.45)]
        return np.frombuffer(space.genome(flags), np.uint8)
    if kind == "busy":  # Most params do nothing until their pass is on.
        level = "-O3" if rng.random() < 0.8 else "-O2"
        flags = [level, *[cpu] * (rng.random() < 0.85)]
        passes = (o.name for o in space.options if o.is_switch and o.name in o.flags and changes(o, o.name, level))
        flags += [name for name in passes if name.startswith("-f") and rng.random() < (0.1 if "lto" in name else 0.3)]
    else:
        flags = ["-Os", cpu, *SECTIONS, *["-flto"] * (rng.random() < 0.6)]
    genes = np.frombuffer(space.genome(flags), np.uint8).copy()
    for name, (option, gene) in moves_from(space, encoding, genes).items():
        effects = [
            each[name][METRICS.index("size" if kind == "small" else "time")] for each in earlier if each.get(name)
        ]
        if gene and np.clip(effects, -0.03, 0.03).sum() / (len(earlier) + 3) < _HELPED and rng.random() < 0.35:
            genes[option] = gene
    return np.frombuffer(space.repair(genes.tobytes()), np.uint8)


def moves_from(space: Space, encoding: Encoding, start: Genes) -> dict[str, tuple[int, int]]:
    """For each change, the option and gene that make it, or that undo it if `start` has it."""
    moves = {
        name: (option, 0 if axis[start[option]] else int(axis.argmax()))
        for name, option, axis in zip(encoding.names, encoding.owner, encoding.coordinates[start[0]], strict=True)
        if option and axis.any()
    }
    genomes = {name: with_moves(start, move).tobytes() for name, move in moves.items()}
    return {name: moves[name] for name, genome in genomes.items() if space.repair(genome) == genome}


def with_moves(start: Genes, *moves: tuple[int, int]) -> Genes:
    genes = start.copy()
    for option, gene in moves:
        genes[option] = gene
    return genes


def groups(moves: dict[str, tuple[int, int]], earlier: Sequence[Probe], column: str) -> list[list[str]]:
    """Each has about an even chance of leaving the binary as it is. The shipped prior only saves compiles here."""
    effective = {name: int(learned().get(name, {column: 15})[column]) / 100 + 0.008 for name in moves}
    chance = {
        name: (sum(bool(each.get(name)) for each in earlier) + effective[name]) / (len(earlier) + 1) for name in moves
    }
    found: list[list[str]] = []
    for name in sorted(moves, key=chance.get):
        fits = (g for g in found if sum(map(chance.get, [*g, name])) < 0.55 and len(g) < 60)
        group = next((g for g in fits if all(moves[name][0] != moves[each][0] for each in g)), None)
        found += [] if group else [group := []]
        group.append(name)
    return found
