"""A JSON export of one point, as a team commits it and `flagopt check` reads it."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from flagopt.formats.imported import reading
from flagopt.formats.json_import import read_document, snapshot_of
from flagopt.formats.setup import Setup, compiler_name
from flagopt.model.errors import InputError
from flagopt.model.study import Study
from flagopt.model.trial import Origin, Trial


@dataclass(frozen=True)
class FlagsFile:
    path: Path
    study: Study
    point: Trial
    baselines: tuple[Trial, ...]
    constraints: tuple[str, ...]
    best_gains: dict[str, float | None]
    """By objective: that of the study's best point, which may be another."""
    setup: Setup

    def is_best_for(self, objective: str, ratio: float | None) -> bool:
        """Given the point's own gain over the best baseline."""
        best = self.best_gains.get(objective)
        return bool(best and ratio and math.isclose(best, ratio))


def read_flags_file(path: Path) -> FlagsFile:
    document = read_document(path)
    with reading(str(path)):
        if len(points := document["points"]) != 1 or "stored" in document:
            raise InputError(
                f"{path} has {len(points)} points, and a check is of one",
                "Export the one that you ship: flagopt export --format json --pick fastest -o flags.json",
            )
        snapshot = snapshot_of(document, path)
        trials = [
            replace(trial, estimates=snapshot.confirmed.get(trial.number, {}))
            for trial in snapshot.trials
            if trial.origin is Origin.BASELINE or trial.uid == points[0]["uid"]
        ]
        point = next(trial for trial in trials if trial.uid == points[0]["uid"])
        if not snapshot.study.goal.covers(point.values):
            raise ValueError("its point lacks the figure of an objective")
        setup = TypeAdapter(Setup).validate_python(document["setup"])
        gains = {name: each["ratio"] for name, each in document.get("gains", {}).items()}
        return FlagsFile(
            path,
            snapshot.study,
            point,
            tuple(trial for trial in trials if trial.origin is Origin.BASELINE),
            TypeAdapter(tuple[str, ...]).validate_python(document.get("constraints", ())),
            TypeAdapter(dict[str, float | None]).validate_python(gains),
            replace(setup, cc=compiler_name(setup.cc)),
        )
