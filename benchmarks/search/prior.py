"""Makes flagopt/strategies/prior.csv: python -m benchmarks.search.prior [measurements.jsonl.gz]

It probes and surveys every program outside the held-out half, and keeps that in the cache. The file, if given, adds the
Raspberry Pi 3 measurements of Fursin, Lokhmotov, Savenko and Upton (arXiv 1801.08024, CC BY 4.0).
"""

import csv
import gzip
import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

import flagopt
from benchmarks.search.probing import STARTS, probe
from benchmarks.search.suite import FOR_THE_PRIOR, TRAINING, workload
from flagopt.host.files import cache_folder
from flagopt.space.resolve import load_space
from flagopt.store.store import open_store
from flagopt.strategies.effects import regress
from flagopt.strategies.encoding import OWN_CPU, Encoding
from flagopt.strategies.history import as_genes
from flagopt.strategies.prior import TABLE
from flagopt.strategies.registry import BUILT_IN

TRIALS = 300
ROUNDS = 3
_NEVER_FELT, _FELT = 0.0015, 0.005
"""The least spread of a change that left every probed binary as it was, and of one that did not."""
_USUAL_LEVELS = ("-O2", "-O3", "-Os")
_WIDE = (OWN_CPU, "-march=armv7ve+simd", "-march=armv8-a+simd", "-Wl,--gc-sections")
"""Known to do much, and left for the surveys to measure."""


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


def probed(programs: Sequence[str], folder: Path) -> list[dict]:
    found: list[dict] = []
    for program, start in zip(programs, cycle(STARTS), strict=False):
        if not (path := folder / f"{program}.json").exists():
            path.write_text(json.dumps(probe(workload(program, folder), start, found)))
        found.append(json.loads(path.read_text()))
    return found


def fitted(space, probes: list[dict], surveys: list[list[tuple]]) -> list[dict]:
    """Single changes give a first belief that no other flag confounds. Surveys add what changes do in company."""
    encoding = Encoding(space)
    is_level = encoding.owner == 0
    seen = [[probe[name] for probe in probes if name in probe] for name in encoding.names]
    felt = np.array([sum(map(bool, each)) / len(each) if each else 0.2 for each in seen])
    columns = {"felt": felt / 10}
    for column, kind in enumerate(("time", "size")):
        alone = [np.clip([effect[column] if effect else 0 for effect in each] or [0], -0.2, 0.2) for each in seen]
        first = np.array([each.sum() / (len(each) + 1) for each in alone])
        least = np.where(felt > 0, _FELT, _NEVER_FELT) / (1 if kind == "time" else 2)
        width = np.hypot([each.std() for each in alone], least)
        for regime in ("fast", "small"):
            designs = [d for rows in surveys if (d := _design(space, encoding, rows, column + 1, regime == "small"))]
            mean = first if regime == "fast" else np.zeros(len(first))
            # The probes were at levels for speed, where the same change does far more.
            spread = width if regime == "fast" else np.minimum(width, 0.004 if kind == "size" else 0.03)
            spread = np.where(is_level, 0.3, np.where(np.isin(encoding.names, _WIDE), 0.1, spread))
            for _ in range(ROUNDS if regime == "fast" else 4 * ROUNDS):
                effects, doubts = np.array([regress(*each, mean, spread, 3) for each in designs]).transpose(1, 0, 2)
                mean = effects.mean(0)
                spread = np.where(is_level, 0.3, np.sqrt(((effects - mean) ** 2 + doubts).mean(0)))
            mean = np.where(is_level, mean - mean[encoding.names.index("-O2")], mean)
            columns |= {f"{kind} {regime} mean": mean, f"{kind} {regime} spread": np.where(is_level, 0.08, spread)}
    return [
        {"change": name} | {key: round(1000 * values[index]) for key, values in columns.items()}
        for index, name in enumerate(encoding.names)
    ]


def _design(space, encoding: Encoding, rows: list[tuple], column: int, small: bool):
    usable = [row for row in rows if row[column] and row[0][0] in _USUAL_LEVELS]
    chosen = [row for row in usable if (row[0][0] == "-Os") == small or len(row[0]) == 1]
    if len(chosen) < 30:
        return None
    return encoding.points(as_genes([space.genome(row[0]) for row in chosen])), np.log([row[column] for row in chosen])


def main() -> None:
    folder, programs = cache_folder() / "surveys", (*TRAINING, *FOR_THE_PRIOR)
    folder.mkdir(exist_ok=True)
    surveys = [surveyed(program, folder) for program in programs]
    recorded = [rows for path in sys.argv[1:] for rows in on_the_board(path)]
    rows = fitted(surveys[0][0], probed(programs, folder), [*(rows for _, rows in surveys), *recorded])
    with TABLE.open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
