"""Collective Knowledge experiments, as studies."""

import json
import math
import re
import shlex
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any

from flagopt.formats.archives import read_files
from flagopt.formats.imported import ranked, reading
from flagopt.model.command_line import join_params
from flagopt.model.errors import InputError
from flagopt.model.goal import STANDARD_METRICS, Goal
from flagopt.model.settings import Settings
from flagopt.model.snapshot import Snapshot
from flagopt.model.study import Calibration, Context, State, Study
from flagopt.model.trial import Conditions, Origin, Phase, Sample, Status, Trial

_POINT = re.compile(r"ckp-([0-9a-f]{16})\.\d{4}\.json")
_OBJECTIVES = ("time", "file-size")
_OF_THE_BUILD = {"file-size": "binary_size", "object-size": "obj_size", "compile-time": "compilation_time"}

Json = dict[str, Any]


def read_experiments(path: Path) -> list[Snapshot]:
    files = read_files(path, lambda name: bool(_POINT.fullmatch(name.name)))
    folders: dict[PurePosixPath, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for name, data in sorted(files.items()):
        with reading(f"{name} in {path}"):
            folders[name.parent][name.name[4:20]].append(json.loads(data))
    if not folders:
        raise InputError(
            f"{path} holds no Collective Knowledge points (ckp-UID.0001.json)",
            "Name an experiment's folder or archive, or a JSON export of flagopt.",
        )
    return [_experiment(folder.name or path.name.split(".")[0], points, path) for folder, points in folders.items()]


def _experiment(name: str, points: dict[str, list[Json]], path: Path) -> Snapshot:
    trials, samples = [], list[Sample]()
    for number, (uid, parts) in enumerate(points.items()):
        with reading(f"the point {uid} in {path}"):
            trials.append(_trial(number, uid, parts, samples))
    with reading(f"{name} in {path}"):
        context, repeat = _context(next(iter(points.values()))[0])
    goal = Goal(tuple(STANDARD_METRICS[each] for each in _OBJECTIVES))
    note = f"Imported from Collective Knowledge. A time is the least of its repetitions, each of {repeat} kernel runs."
    settings, calibration = Settings("", _OBJECTIVES), Calibration(noisy=True)
    study = Study(name, settings, goal, context, {}, state=State.FINISHED, calibration=calibration, notes=(note,))
    return Snapshot(study, "", tuple(trials), ranked(goal, trials), samples=tuple(samples))


def _context(point: Json) -> tuple[Context, object]:
    choices, features = point.get("choices", {}), point.get("features", {})
    version, platform = features.get("compiler_version", {}), features.get("platform", {})
    banner = str(next(filter(None, version.get("raw", [])), ""))
    context = Context(
        workload=str(choices.get("data_uoa", "")),
        run=str(choices.get("cmd_key", "")),
        compiler="clang" if re.search("clang|llvm", f"{banner} {choices.get('compiler_description_uoa')}") else "gcc",
        compiler_version=str(version.get("str", "")),
        compiler_command=banner,
        target=str(platform.get("platform", {}).get("model") or "a recorded machine"),
        cpu=str(platform.get("cpu", {}).get("name", "")),
        space="",
        options=0,
        imported=True,
        dataset=str(choices.get("dataset_uoa", "")),
    )
    return context, choices.get("repeat", 1)


def _trial(number: int, uid: str, parts: list[Json], samples: list[Sample]) -> Trial:
    repetitions = [each for part in parts for each in part["characteristics_list"]]
    build = repetitions[0]["compile"]
    flags = join_params(tuple(shlex.split(build.get("joined_compiler_flags") or "")))
    if build["compilation_success"] != "yes":
        return Trial(
            number, Origin.IMPORTED, flags, uid, Status.COMPILE_ERROR, str(build.get("fail_reason", "")).strip()
        )
    values = {ours: _number(build[theirs]) for ours, theirs in _OF_THE_BUILD.items() if build.get(theirs)}
    runs = [each["run"] for each in repetitions if each.get("run")]
    failed = next(
        (run for run in runs if run.get("run_success") != "yes" or run.get("output_check_failed") == "yes"), None
    )
    binary = f"{build.get('md5_sum', '')}:{uid}"  # Points that share a binary were timed apart.
    if failed:
        reason = str(failed.get("fail_reason", ""))
        wrong = failed.get("output_check_failed") == "yes"
        status = Status.WRONG_OUTPUT if wrong else Status.TIMEOUT if "timed out" in reason else Status.CRASH
        return Trial(number, Origin.IMPORTED, flags, uid, status, reason, binary, values, True)
    times = [_number(run["total_execution_time"]) for run in runs]
    run_name, conditions = str(parts[0].get("choices", {}).get("cmd_key", "")), _conditions(parts[0])
    samples += [Sample(binary, run_name, str(conditions["cpu"]), "time", t, Phase.SEARCH, conditions) for t in times]
    values |= {"time": min(times)} if times else {}
    return Trial(number, Origin.IMPORTED, flags, uid, Status.OK, "", binary, values, bool(times))


def _conditions(point: Json) -> Conditions:
    cpu = point.get("features", {}).get("platform", {}).get("cpu", {})
    speeds = [_number(each) for each in cpu.get("current_freq", {}).values()]
    found: dict[str, str | float] = {"cpu": str(cpu.get("name", "")), "cores": int(cpu.get("num_proc") or 0)}
    return found | ({"frequency": 1e6 * max(speeds)} if speeds else {})


def _number(value: Any) -> float:
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{value} is not a measurement")
    return value if isinstance(value, int) else float(value)
