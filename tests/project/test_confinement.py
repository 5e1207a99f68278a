"""Builds and runs on this machine write only in their own folders."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import flagopt
from flagopt.host import confinement, process
from flagopt.host.files import scratch_folder
from tests.support.projects import MAKEFILE, contents, project
from tests.support.tools import PROGRAMS, need, output_of, unavailable

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("brief_timing")]
INTO_OUT = "include config.mk\n$(OUT)/app: main.c work.c rare.c\n\tgcc -O2 -DANSWER=42 $^ -o $@\n"
QUICK = {"objectives": "size", "target": "none", "trials": 0, "skip_baselines": True}


@pytest.fixture(autouse=True)
def landlock():
    if not confinement.is_available():
        unavailable("this kernel has no Landlock")


def in_scratch(script):
    with scratch_folder() as folder:
        return process.run(["sh", "-ec", script], cwd=folder, env={**os.environ, "MINE": str(Path.cwd())})


@pytest.mark.quick
@pytest.mark.parametrize(
    "script",
    [
        'echo >"$MINE/file"',
        'echo >>"$MINE/file"',
        'truncate -s 0 "$MINE/file"',
        'rm "$MINE/file"',
        'mv "$MINE/file" .',
        'mkdir "$MINE/new"',
        'ln -s "$MINE" link; echo >link/file',
        'ln "$MINE/file" hard; echo >hard',
    ],
)
def test_a_child_cannot_change_the_users_files(script):
    Path("file").write_text("mine")
    assert in_scratch(script).code
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"file": "mine"}
    Path("file").write_text("flagopt itself is not confined")


@pytest.mark.quick
def test_a_child_has_its_folder_a_temporary_one_and_the_harmless_devices():
    done = in_scratch(
        'mkdir a b; echo x >a/f; mv a/f b; ln b/f a/g; mv a "$(mktemp -d)"; : >/dev/null; cat b/f >/dev/stdout'
    )
    assert (done.code, done.output) == (0, "x\n"), done.error_text


def test_a_build_may_make_a_semaphore():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as outside_shared_memory:
        generator = f"{sys.executable} -c 'import multiprocessing; multiprocessing.Lock()'"
        folder = project({"Makefile": f"{MAKEFILE}\t{generator}\n"}, folder=f"{outside_shared_memory}/app")
        assert flagopt.tune(folder, **QUICK).front


def test_a_build_cannot_reach_a_device():
    ours, theirs = os.openpty()
    port = os.ttyname(theirs)
    folder = project(build=f'command = "make && echo flash >{port}"\nartifact = "app"')
    with pytest.raises(flagopt.InputError, match=f"kept it from the device {port}"):
        flagopt.tune(folder, **QUICK)
    os.close(ours), os.close(theirs)


@pytest.mark.parametrize("way", ["link", "absolute path"])
@pytest.mark.slow
def test_outputs_that_the_user_has_built_stay_as_they_are(cli, way):
    folder = project({"Makefile": INTO_OUT}, folder="app")
    (folder / "flagopt.toml").unlink()
    real = Path("fast-disk").absolute() if way == "link" else folder / "out"
    real.mkdir()
    if way == "link":
        (folder / "out").symlink_to(real)
    (folder / "config.mk").write_text(f"OUT = {'out' if way == 'link' else real}\n")
    output_of("make", cwd=folder)
    before = contents(real)
    cli("init", folder)
    result = flagopt.tune(folder, **QUICK)
    assert result.verify().startswith("Verified")
    Path("again.sh").write_text(flagopt.script(result.front[0].uid))
    output_of("sh", "again.sh")
    assert Path("program").read_bytes() != (real / "app").read_bytes()
    assert contents(real) == before


@pytest.mark.slow
def test_a_build_that_needs_another_folder_is_told_the_key():
    cache = Path("cache").absolute()
    cache.mkdir()
    folder = project(build=f'command = "touch {cache}/lock && make"\nartifact = "app"')
    with pytest.raises(flagopt.InputError, match="kept it from writing to") as refused:
        flagopt.tune(folder, **QUICK)
    key, manifest = str(refused.value).split("manifest: ")[1].split("]")[0] + "]", folder / "flagopt.toml"
    assert not any(cache.iterdir())
    manifest.write_text(f"{key}\n{manifest.read_text()}")
    assert flagopt.tune(folder, **QUICK).baselines[0].ok
    assert (cache / "lock").exists()


@pytest.mark.parametrize("way", ["link", "file"])
@pytest.mark.slow
def test_without_landlock_only_a_copy_that_leads_back_is_refused(monkeypatch, way):
    monkeypatch.setattr(confinement, "is_available", lambda: False)
    folder = project(folder="above/app")
    assert flagopt.measure_flags(folder, "-O2", "size", target="none").front[0].ok
    if way == "link":
        (folder / "back").symlink_to(folder.parent)
    else:
        (folder / "back").with_suffix(".json").write_text(f'{{"out": "{folder}/out"}}')
    with pytest.raises(flagopt.InputError, match=r"back(\.json)? leads back into"):
        flagopt.tune(folder, **QUICK)


@pytest.mark.parametrize(("target", "cache"), [("qemu-arm", None), ("local", None), ("local", "../cache")])
@pytest.mark.slow
def test_a_program_keeps_no_state_between_runs(arm, workload, target, cache):
    folder = workload("cached_table.c", f'args = ["{cache or Path("cache").absolute()}"]')
    result = flagopt.measure_flags(folder, "-O2 -DMISCOMPILED", "size", target=target)
    assert result.front[0].status == "wrong-output"
    assert not Path("cache").exists()


@pytest.mark.parametrize("target", ["qemu-arm", "local"])
@pytest.mark.slow
def test_a_program_that_needs_another_folder_is_told_the_key(arm, workload, target):
    run = f'args = ["{Path("cache").absolute()}", "or fail"]'
    with pytest.raises(flagopt.InputError, match=r"writable = \["):
        flagopt.measure_flags(workload("cached_table.c", run), "-O2", "size", target=target)
    allowed = workload("cached_table.c", run, top='writable = [".."]')
    assert flagopt.measure_flags(allowed, "-O2", "size", target=target).front[0].ok


def test_ccache_works_and_its_cache_is_left_alone(workload, monkeypatch):
    Path("bin").mkdir()
    Path("bin/gcc").symlink_to(need("ccache"))
    monkeypatch.setenv("CCACHE_DIR", str(Path("ccache").absolute()))
    assert flagopt.measure_flags(workload(), "-O2", "size", target="none", cc="bin/gcc").front[0].ok
    assert not Path("ccache").exists()


@pytest.mark.slow
def test_init_runs_no_tests_that_depend_on_a_goal_which_deploys(cli, may_write_here):
    rules = f"check: all\n\t./app\nall: app\n\ttouch {Path.cwd()}/deployed\n.DEFAULT_GOAL = all\n"
    folder = project({"Makefile": rules + MAKEFILE}, folder="app")
    cli("init", folder, "--force")
    assert 'command = "make libwork.a app"' in (folder / "flagopt.toml").read_text()
    assert not Path("deployed").exists()


@pytest.mark.parametrize("by_init", [True, False])
@pytest.mark.slow
def test_a_default_goal_that_flashes_is_never_run(cli, monkeypatch, may_write_here, by_init):
    """The log is writable, as a board behind a network would be reachable."""
    need("arm-none-eabi-gcc")
    folder = Path(shutil.copytree(PROGRAMS / "default-flashes", "fw"))
    monkeypatch.setenv("FLASH_LOG", str(Path("log").absolute()))
    if by_init:
        cli("init", folder)
        assert 'command = "make fw.elf"' in (folder / "flagopt.toml").read_text()
    else:
        (folder / "flagopt.toml").write_text('[build]\ncommand = "make"\nartifact = "fw.elf"\n')
    assert flagopt.tune(folder, **QUICK).verify().startswith("Verified")
    assert not Path("log").exists()
