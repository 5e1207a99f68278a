"""flagopt's own JSON export, as a study. One made with --all holds everything."""

import json
import math
import re
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from flagopt.formats.archives import MAX_BYTES
from flagopt.formats.document import FORMAT
from flagopt.formats.imported import ranked, reading
from flagopt.model.candidate import unpack_counts
from flagopt.model.errors import InputError
from flagopt.model.goal import STANDARD_METRICS, Goal, Metric
from flagopt.model.snapshot import Snapshot
from flagopt.model.study import State
from flagopt.model.trust import Trust
from flagopt.space.space import load_space
from flagopt.store.upgrade import upgrade_export, upgrade_trial

Json = dict[str, Any]
_OF_A_POINT = "uid number flags status diagnostic values files variables profile checked worth".split()


def read_export(path: Path) -> Snapshot:
    return snapshot_of(read_document(path), path)


def read_document(path: Path) -> Json:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MiB", "Export it without --all.")
    with reading(str(path)):
        document: Json = json.loads(path.read_bytes(), parse_float=_finite, parse_constant=_finite)
        if document["format"] != FORMAT:
            raise InputError(
                f"{path} has format {document['format']}, and this flagopt reads {FORMAT}", "Upgrade flagopt."
            )
        return upgrade_export(document)


def snapshot_of(document: Json, path: Path) -> Snapshot:
    with reading(str(path)):
        snapshot = TypeAdapter(Snapshot).validate_python(_stored(document))
        study = snapshot.study
        if "stored" not in document:
            snapshot = replace(snapshot, positions=ranked(study.goal, snapshot.trials))
        _require_sound(snapshot)
    state = study.state if study.state in (State.FINISHED, State.STOPPED) else State.INTERRUPTED
    return replace(snapshot, study=replace(study, state=state, context=replace(study.context, imported=True)))


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a number")
    return number


def _stored(document: Json) -> Json:
    """What `points` leave out is under `stored`, if the export is whole."""
    stored = document.get("stored") or {"study": _study(document), "space": "", "positions": {}}
    points = {"imported": [*document["points"], *document.get("minimised", [])], "baseline": document["baselines"]}
    trials = {
        point["uid"]: {"origin": origin, "checked": True}
        | {key: point[key] for key in _OF_A_POINT if key in point}
        | ({"checked": True} if point.get("guarded") and "stored" not in document else {})
        | stored.get("trials", {}).get(point["uid"], {})
        for origin, listed in points.items()
        for point in listed
    }
    if "stored" not in document:
        noisy = (each for listed in points.values() for each in listed if each.get("intervals"))
        stored["confirmed"] = {each["number"]: _estimates(each) for each in noisy}
        stored["study"]["calibration"] = {"noisy": bool(stored["confirmed"])}
    return {**stored, "trials": sorted(map(upgrade_trial, trials.values()), key=lambda trial: trial["number"])}


def _estimates(point: Json) -> Json:
    """An export has only the interval, which is Student's for the eight layouts that a binary is timed in."""
    return {
        name: {
            "value": point["values"][name],
            "error": (high - low) / 2 / 2.365,
            "freedom": 7,
            "low": low,
            "high": high,
        }
        for name, (low, high) in point["intervals"].items()
    }


def _study(document: Json) -> Json:
    def metric(given: Json) -> Metric:
        usual = STANDARD_METRICS.get(given["name"], Metric(str(given["name"]), ""))
        modelled = given["name"] == "time" and given["unit"] == "cycles"
        trust = Trust(document["trust"]) if modelled and document.get("trust") else None
        maximize = given.get("goal") == "max"
        return replace(usual, unit=str(given["unit"]), maximize=maximize, modelled=modelled, trust=trust)

    goal = Goal(tuple(map(metric, document["objectives"])), checks=document["target"] != "none")
    described = {name: document.get(name, "") for name in ("workload", "run", "target", "cpu", "space")}
    compiler = {"compiler": document["compiler"]["name"], "compiler_version": document["compiler"]["version"]}
    unit = "modelled cycles" if any(each.modelled for each in goal.objectives) else "seconds"
    settings = {"workload": described["workload"], "objectives": [each.name for each in goal.objectives]}
    return {
        "name": document["study"],
        "settings": settings | {"targets": [document["target"]], "run": described["run"] or None},
        "goal": goal,
        "context": described | compiler | {"compiler_command": "", "options": 0, "time_unit": unit},
        "fingerprint": {},
        "state": "finished",
        "notes": document.get("notes", []),
    }


def _require_sound(snapshot: Snapshot) -> None:
    numbers, goal = {trial.number for trial in snapshot.trials}, snapshot.study.goal
    sizes = [len(option.settings) for option in load_space(snapshot.space).options] if snapshot.space else []
    genomes = [bytes.fromhex(each.genome) for each in snapshot.positions.values() if each.genome]
    if not goal.objectives or len(numbers) < len(snapshot.trials) or not numbers <= set(snapshot.positions):
        raise ValueError("its objectives or its points' numbers are missing or repeated")
    if any(not re.fullmatch("[0-9a-f]{16}", t.uid) or not 0 <= t.number < 2**31 for t in snapshot.trials):
        raise ValueError("a point has no proper UID or number")
    if any(trial.parent not in numbers for trial in snapshot.trials if trial.parent is not None):
        raise ValueError("a short form's original point is missing")
    if any(len(each) != len(sizes) or any(g >= s for g, s in zip(each, sizes, strict=True)) for each in genomes):
        raise ValueError("a point does not fit the study's space")
    try:
        for counts in (counts for trial in snapshot.trials for counts in trial.profile.values()):
            unpack_counts(counts)
    except zlib.error as error:
        raise ValueError(f"a profile cannot be read: {error}") from None
