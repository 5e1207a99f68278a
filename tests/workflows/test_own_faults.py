"""What flagopt needs is taken away at each stage of a study. It must carry on as before, or stop and blame no one."""

import os
import shutil
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest

import flagopt
from flagopt.model.events import Stage, Step, TrialFinished
from flagopt.targets.qemu.emulator import find_emulator
from tests.support.projects import project
from tests.support.tools import ARM_GCC, FLAGOPT, need, shell_script

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("arm")]
MOMENTS = {
    "baselines": lambda event: isinstance(event, Stage) and event.text == "building the baselines: 2 done",
    "search": lambda event: isinstance(event, TrialFinished) and event.done == 2,
    "shortening": lambda event: isinstance(event, Stage) and event.step is Step.MINIMISE,
}


def at(moment, fault):
    due = [fault]

    def notify(event):
        if MOMENTS[moment](event) and due:
            due.pop()()

    return notify


def tune(folder, db="study.db", trials=5, **options):
    return flagopt.tune(
        folder,
        **{"target": "qemu-arm", "jobs": 1, "space": "few.toml", "skip_baselines": True, **options},
        trials=trials,
        db=db,
    )


def essence(result):
    trials = (*result.baselines, *result.trials(), *result.front)
    return [(each.flags, each.status, each.values.get("time"), each.values.get("size")) for each in trials]


def statuses():
    try:
        result = flagopt.load(db="study.db")
    except flagopt.InputError:
        return set()
    return {trial.status for trial in (*result.baselines, *result.trials())}


@pytest.fixture(autouse=True)
def places(tmp_path, monkeypatch):
    options = "".join(f'"-f{name}" = {{}}\n' for name in ("unroll-loops", "ivopts", "tree-ch", "gcse", "tree-pre"))
    Path("few.toml").write_text(f'extends = "none"\nlevels = ["-O2", "-O3"]\n[options]\n{options}')
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("FLAGOPT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))


def delete_cache():
    shutil.rmtree("cache")


def delete_scratch():
    for folder in Path("scratch").iterdir():
        shutil.rmtree(folder, ignore_errors=True)


def stand_in(name, real):
    path = Path("tools", name).absolute()
    path.parent.mkdir(exist_ok=True)
    shell_script(path, f'[ ! -e "$0.fault" ] || . "$0.fault"\nexec {real} "$@"')
    return path


def test_a_deleted_cache_changes_nothing(workload):
    whole = essence(tune(workload(), "whole.db"))
    for moment in MOMENTS:
        assert essence(tune(workload(), f"{moment}.db", notify=at(moment, delete_cache))) == whole


def test_scratch_folders_that_vanish_under_builds_and_runs_change_nothing(workload, fresh_builds):
    whole, timers = essence(tune(workload(), "whole.db")), []

    def soon(event):
        if isinstance(event, TrialFinished) and event.done < 4:
            timers.append(threading.Timer(0.03 * event.done, delete_scratch))
            timers[-1].start()

    assert essence(tune(workload(), notify=soon)) == whole


def test_the_local_runner_and_its_files_come_back(workload, brief_timing):
    def delete_both():
        delete_cache()
        delete_scratch()

    tune(workload(), target="local", notify=at("search", delete_both))
    assert statuses() == {"ok"}


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("fault", [None, "echo 'cannot execute cc1' >&2; exit 1", "kill -SEGV $$"])
@pytest.mark.parametrize("tool", ["compiler", "emulator"])
def test_a_lost_or_broken_tool_stops_the_study(workload, monkeypatch, tool, fault, moment):
    tools = {"compiler": stand_in("gcc", need(ARM_GCC)), "emulator": stand_in("qemu-arm", find_emulator("arm").path)}
    monkeypatch.setenv("FLAGOPT_QEMU", str(tools["emulator"].parent))
    spoil = (lambda: Path(f"{tools[tool]}.fault").write_text(fault)) if fault else tools[tool].unlink
    stops = pytest.raises(flagopt.FlagoptError, match=r"cannot start|fails now|reference")
    # Shortening may need no run at all.
    with suppress(flagopt.FlagoptError) if (tool, moment) == ("emulator", "shortening") else stops:
        tune(workload(), cc=str(tools["compiler"]), notify=at(moment, spoil))
    assert statuses() <= {"ok"}


def test_a_compiler_that_fails_once_is_given_another_try(workload, may_write_here):
    cc = stand_in("gcc", need(ARM_GCC))
    tune(
        workload(), cc=str(cc), notify=at("search", lambda: Path(f"{cc}.fault").write_text('rm "$0.fault"; kill -9 $$'))
    )
    assert statuses() == {"ok"} and not Path(f"{cc}.fault").exists()


def test_a_candidate_that_really_fails_is_still_blamed(workload):
    cc = stand_in("gcc", need(ARM_GCC))
    refuse = 'case "$*" in *-funroll-loops*) echo "error: no" >&2; exit 1; esac'
    result = tune(
        workload(), cc=str(cc), trials=12, notify=at("search", lambda: Path(f"{cc}.fault").write_text(refuse))
    )
    later = result.candidates()[2:]
    assert {each.ok for each in later} == {True, False}
    assert all(each.ok != ("-funroll-loops" in each.flags) for each in later)


def test_a_projects_private_copy_that_vanishes_stops_the_study(fresh_builds):
    with pytest.raises((flagopt.FlagoptError, FileNotFoundError)):
        tune(project(), objectives="size", target="local", notify=at("search", delete_scratch))
    assert statuses() == {"ok"}


@pytest.mark.parametrize("variable", ["TMPDIR", "FLAGOPT_CACHE"])
def test_a_full_disk_is_named(workload, variable):
    Path("disk").mkdir()
    script = 'mount -t tmpfs -o size=12k none disk && exec "$@"'
    command = [need("unshare"), "-Urm", "sh", "-c", script, "sh", *FLAGOPT, "tune", workload(), "--target", "qemu-arm"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {variable: f"{Path.cwd()}/disk"})
    assert done.returncode == 1 and f"{Path.cwd()}/disk" in done.stderr and "Traceback" not in done.stderr
