"""Makes flagopt/strategies/prior.csv: python -m benchmarks.search.prior [measurements.jsonl.gz]

It surveys every program outside the held-out half, and keeps those studies in the cache. The file, if given, adds the
Raspberry Pi 3 measurements of Fursin, Lokhmotov, Savenko and Upton (arXiv 1801.08024, CC BY 4.0).
"""

import csv
import gzip
import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import flagopt
from benchmarks.search.suite import FOR_THE_PRIOR, TRAINING, workload
from flagopt.host.files import cache_folder
from flagopt.space.resolve import load_space
from flagopt.store.store import open_store
from flagopt.strategies.effects import regress
from flagopt.strategies.encoding import Encoding
from flagopt.strategies.history import as_genes
from flagopt.strategies.prior import TABLE
from flagopt.strategies.registry import BUILT_IN

TRIALS = 300
ROUNDS = 8
_SHRINK = 2
"""Programs without any effect that are imagined beside the real ones, so that one program's luck counts little."""
_USUAL_LEVELS = ("-O2", "-O3", "-Os", "-Oz")


def surveyed(program: str, folder: Path):
    """The space, and each passing trial's flags, time and size."""
    BUILT_IN["survey"] = "benchmarks.search.survey:Survey"
    db = folder / f"{program}.db"
    if not db.exists():
        flagopt.tune(workload(program, folder), strategy="survey", trials=TRIALS, db=db)
    with open_store(db) as store:
        studies = [store.get(each.study.name) for each in store.summaries()]
        trials = [trial for study in studies for trial in (*study.baselines(), *study.candidates()) if trial.ok]
        rows = [(each.flags, each.values.get("time"), each.values["size"]) for each in trials]
        return load_space(studies[0].space()), rows


def on_the_board(path: str) -> list[list[tuple]]:
    """Times alone: the recorded sizes are of whole files. Programs that are held out are not among these."""
    experiments = defaultdict(list)
    with gzip.open(path) as file:
        for point in map(json.loads, file):
            if point["outcome"] == "ok" and point["times_s"] and point["experiment"].endswith("-rnd"):
                key = point["program"], point["command"], point["compiler_version"], point["repeat"]
                experiments[key].append((point["flags"].split(), min(point["times_s"]), None))
    return [rows for rows in experiments.values() if len(rows) >= 100]


def fitted(space, programs: list[list[tuple]]) -> dict[str, dict[str, int]]:
    """Each program's effects are drawn from one distribution for each change, which is found by EM."""
    encoding = Encoding(space)
    is_level = encoding.owner == 0
    table: dict[str, dict[str, int]] = {name: {"change": name} for name in encoding.names}
    for column, kind in enumerate(("time", "size"), 1):
        for regime in ("fast", "small"):
            designs = []
            for rows in programs:
                usable = [row for row in rows if row[column] and row[0][0] in _USUAL_LEVELS]
                small = np.array([row[0][0] in ("-Os", "-Oz") for row in usable])
                chosen = [
                    row for row, s in zip(usable, small, strict=True) if s == (regime == "small") or len(row[0]) == 1
                ]
                if len(chosen) > 30:
                    points = encoding.points(as_genes([space.genome(row[0]) for row in chosen]))
                    designs.append((points, np.log([row[column] for row in chosen])))
            mean, spread = np.zeros(len(is_level)), np.where(is_level, 0.3, 0.01)
            for _ in range(ROUNDS):
                effects, doubts = np.array([regress(*each, mean, spread, 4) for each in designs]).transpose(1, 0, 2)
                # Each program counts for as much as it has seen of a change.
                seen = np.clip(1 - doubts / (spread**2 + (effects - mean) ** 2), 0.02, 1)
                mean = (seen * effects).sum(0) / (seen.sum(0) + _SHRINK * seen.mean(0) * ~is_level)
                spread = np.sqrt(((effects - mean) ** 2).sum(0) / seen.sum(0) + 0.0005**2)
                spread = np.where(is_level, 0.3, spread)
            spread = np.where(is_level, 0.08, spread)
            for name, *values in zip(encoding.names, mean, spread, strict=True):
                parts = zip(("mean", "spread"), values, strict=True)
                table[name] |= {f"{kind} {regime} {part}": round(1000 * value) for part, value in parts}
    return table


def main() -> None:
    folder = cache_folder() / "surveys"
    folder.mkdir(exist_ok=True)
    surveys = [surveyed(program, folder) for program in (*TRAINING, *FOR_THE_PRIOR)]
    recorded = [rows for path in sys.argv[1:] for rows in on_the_board(path)]
    rows = list(fitted(surveys[0][0], [*(rows for _, rows in surveys), *recorded]).values())
    with TABLE.open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
