"""Makes flagopt/strategies/prior/prior.csv: python -m benchmarks.search.prior FAMILY [measurements.jsonl.gz]

It probes one family of programs, keeps that under `probes` in the cache, writes the family's table in priors/, and
pools the tables. The file, if given, adds the Raspberry Pi 3 measurements of Fursin, Lokhmotov, Savenko and Upton
(arXiv 1801.08024, CC BY 4.0).
"""

import argparse
import csv
import gzip
import json
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.search.probing import METRICS, STARTS, Probe, opened, probe
from benchmarks.search.suite import FOR_THE_PRIOR, LIBRARIES_FOR_THE_PRIOR, TRAINING, workload
from flagopt.host.files import cache_folder
from flagopt.space.space import Space
from flagopt.strategies.engine.effects import regress
from flagopt.strategies.engine.learner import Effects
from flagopt.strategies.history import Floats, as_genes
from flagopt.strategies.prior.encoding import OWN_CPU, Encoding, Points
from flagopt.strategies.prior.table import REGIMES, TABLE

_TYPICAL = {("time", "fast"): 0.02, ("time", "small"): 0.015, ("size", "fast"): 0.012, ("size", "small"): 0.003}
"""The effect of a change that alters the binary at all."""
_LARGEST = {("time", "fast"): 0.15, ("time", "small"): 0.15, ("size", "fast"): 0.25, ("size", "small"): 0.04}
"""One program's freak must not set the prior about all."""
_SURPRISE = {"fast": 0.04, "small": 0.01}
"""The chance that a program feels a change which none of these did."""
_LEAVE_OUT_LIBRARY_CODE = (OWN_CPU, "-Wl,--gc-sections")
_LEVEL_SPREAD = 0.08
_LEAST_TRIALS = 30

Experiment = tuple[Points, Floats]
"""Candidates, and the logarithms of their times."""


class Family(NamedTuple):
    programs: Sequence[str]
    starts: Sequence[str]
    weight: float


TABLES = Path(__file__).with_name("priors")
FAMILIES = {
    "single-files": Family(FOR_THE_PRIOR, STARTS, 0.8),
    # Each counts twice as much as a single file, since it is more like what users have.
    "libraries": Family(LIBRARIES_FOR_THE_PRIOR, ("plain", "small"), 0.2),
}


def probed(family: Family) -> dict[str, list[Probe]]:
    """By regime."""
    folder, found = cache_folder() / "probes", {kind: [] for kind in STARTS}
    folder.mkdir(parents=True, exist_ok=True)
    for program in family.programs:
        for kind, earlier in ((kind, found[kind]) for kind in family.starts):
            if not (path := folder / f"{program}-{kind}.json").exists():
                print("probing", program, kind, flush=True)
                path.write_text(json.dumps(probe(workload(program, folder), kind, earlier)))
            earlier.append(json.loads(path.read_text()))
    return {"fast": found["plain"] + found["busy"], "small": found["small"]}


def on_the_board(path: Path, space: Space) -> list[Experiment]:
    """Times alone, at the levels for speed: the recorded sizes are of whole files."""
    encoding, experiments = Encoding(space), defaultdict(list)
    with gzip.open(path) as file:
        for point in map(json.loads, file):
            usable = point["outcome"] == "ok" and point["times_s"] and point["experiment"].endswith("-rnd")
            if usable and (flags := point["flags"].split())[0] in ("-O2", "-O3"):
                key = point["program"], point["command"], point["compiler_version"], point["repeat"]
                experiments[key].append((space.genome(flags), min(point["times_s"])))
    columns = (zip(*rows, strict=True) for rows in experiments.values() if len(rows) >= _LEAST_TRIALS)
    return [(encoding.points(as_genes(list(genomes))), np.log(times)) for genomes, times in columns]


def fitted(space: Space, probes: Mapping[str, Sequence[Probe]], board: Sequence[Experiment] = ()) -> list[dict]:
    encoding = Encoding(space)
    is_level, names = encoding.owner == 0, encoding.names

    def seen(name: str, regime: str) -> list[list[float] | None]:
        """A change that only repeats the probed level borrows from the other regime."""
        own, every = probes[regime], [each for group in probes.values() for each in group]
        return [each[name] for each in own if name in each] or [each[name] for each in every if name in each]

    table = {regime: [seen(name, regime) for name in names] for regime in REGIMES}
    effective = {regime: np.array([np.mean([*map(bool, row)] or 0.1) for row in table[regime]]) for regime in REGIMES}
    columns = {"effective": (100 * effective["fast"]).round(), "effective small": (100 * effective["small"]).round()}
    for metric, regime in _TYPICAL:
        chances = np.minimum(effective[regime] + _SURPRISE[regime] * (1 + 10 * effective["fast"]), 1)
        effects = ([each[METRICS.index(metric)] if each else 0 for each in row] or [0] for row in table[regime])
        changes = zip(names, effects, chances, is_level, strict=True)
        mean, spread = np.transpose([belief(*change, (metric, regime)) for change in changes])
        if (metric, regime) == ("time", "fast"):  # Each experiment on the board counts as one more probe.
            news = sum(regress(*each, mean, np.where(is_level, 0.3, spread), 3)[0] - mean for each in board)
            mean += ~is_level * news / (len(board) + len(probes[regime]))
        columns[f"{metric} {regime} mean"] = (1000 * mean).round(2) + 0
        columns[f"{metric} {regime} spread"] = (1000 * spread).round(2)
    return [
        {"change": name} | {key: f"{each[row]:g}" for key, each in columns.items()} for row, name in enumerate(names)
    ]


def belief(
    name: str, seen: Sequence[float], chance: float, is_level: bool, key: tuple[str, str]
) -> tuple[float, float]:
    """The mean and the spread of one change's effect."""
    typical = _TYPICAL[key]
    if is_level:
        return np.median(seen), _LEVEL_SPREAD
    if name.startswith("-march"):  # What it gains by itself, -mcpu has gained already.
        return 0, typical
    largest = 0.4 if name in _LEAVE_OUT_LIBRARY_CODE and key[0] == "size" else _LARGEST[key]
    effects = np.clip(seen, -largest, largest)
    mean = effects.sum() / (len(effects) + 1)
    deviation = np.sqrt(0.75 * effects.var() + 0.25 * chance * typical**2)
    # A change that only ever harms has a wide deviation, which a normal distribution would take for promise.
    gain = 0.75 * np.maximum(-effects, 0).mean() + 0.25 * chance * 0.3 * typical
    spreads = np.geomspace(1e-5, 0.3, 200)
    promising = max(
        spreads[np.abs(Effects(mean, spreads**2).expected_gain() - gain).argmin()], 0.4 * deviation * (mean < 0)
    )
    return mean, deviation**0.75 * promising**0.25


def pooled(tables: Mapping[str, Sequence[dict]]) -> list[dict]:
    """The weighted mean of each figure, over the families. For a spread, that of its square."""

    def figure(rows: Sequence[dict], column: str) -> str:
        power = 2 if column.endswith("spread") else 1
        mean = np.average([float(row[column]) ** power for row in rows], weights=[FAMILIES[n].weight for n in tables])
        return f"{round(mean ** (1 / power), 0 if column.startswith('effective') else 2) + 0:g}"

    return [
        {column: value if column == "change" else figure(rows, column) for column, value in rows[0].items()}
        for rows in zip(*tables.values(), strict=True)
    ]


def write(path: Path, rows: Sequence[dict]) -> None:
    with path.open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("measurements", type=Path, nargs="?")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, opened(workload(TRAINING[0], Path(folder))) as (_, space):
        board = on_the_board(args.measurements, space) if args.measurements else []
    write(TABLES / f"{args.family}.csv", fitted(space, probed(FAMILIES[args.family]), board))
    tables = {name: list(csv.DictReader((TABLES / f"{name}.csv").read_text().splitlines())) for name in FAMILIES}
    if len({tuple(row["change"] for row in rows) for rows in tables.values()}) > 1:
        raise SystemExit("The space has changed since the other family's table was made. Make that again too.")
    write(TABLE, rows := pooled(tables))
    print(f"Wrote {len(rows)} changes to {TABLE}, with {len(board)} experiments on a board.")


if __name__ == "__main__":
    main()
