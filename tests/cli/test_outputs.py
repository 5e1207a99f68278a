"""What -o and the Python API may replace."""

import stat
from pathlib import Path

import pytest

import flagopt

FILES = ["a.mk", "a.cmake", "a.ini", "a.sh", "a.json", "a.csv", "a.flags"]
COMMANDS = [("export", "-o", name) for name in FILES]
COMMANDS += [("export", "--format", "optuna", "-o", "a.db"), ("report", "-o", "a.html")]
COMMANDS += [("report", "-o", name) for name in ("a.svg", "a.pdf", "a.png")]
COMMANDS += [("replay", "UID", "--script", "-o", "again.sh")]


@pytest.fixture
def study(workload):
    return flagopt.tune(workload(), "size", target="simulated", trials=0, skip_baselines=True, jobs=1)


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[-1])
def test_only_flagopts_own_file_is_replaced_and_it_keeps_its_mode(cli, study, words):
    if words[-1].endswith(("svg", "pdf", "png")):
        pytest.importorskip("matplotlib")
    words, path = [study.front[0].uid if word == "UID" else word for word in words], Path(words[-1])
    path.write_text("-O2 -Wall\n")
    path.chmod(0o640)
    assert "--force" in cli(*words, code=2).err
    assert path.read_text() == "-O2 -Wall\n"
    cli(*words, "--force")
    first = path.stat()
    cli(*words)
    assert path.stat().st_ino != first.st_ino
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_the_database_is_never_replaced(cli, study):
    Path("hard").hardlink_to(study.db)
    Path("soft").symlink_to(study.db)
    for name in (study.db, f"{study.db}-wal", "hard", "soft"):
        assert "database itself" in cli("export", "--format", "json", "--force", "-o", name, code=2).err
        with pytest.raises(flagopt.InputError, match="database itself"):
            study.export_optuna(name, force=True)
    assert flagopt.load().front == study.front


def test_an_optuna_storage_that_has_the_users_own_study_too_is_kept(study):
    import optuna

    study.export_optuna("shared.db")
    optuna.create_study(storage="sqlite:///shared.db", study_name="mine").optimize(lambda trial: 1, n_trials=1)
    with pytest.raises(flagopt.InputError, match="force=True"):
        study.export_optuna("shared.db")


def test_an_export_that_fails_to_verify_is_not_written(cli, workload):
    folder = workload()
    flagopt.tune(folder, "size", target="none", trials=0, skip_baselines=True)
    cli("export", "-o", "flags.mk", "--verify")
    Path("flags.mk").write_text(kept := Path("flags.mk").read_text() + "# Shipped.\n")
    with (folder / "sums.c").open("a") as source:
        source.write("int more[9] = {1};\n")
    for name in ("flags.mk", "new.mk", "-"):
        assert not cli("export", "--format", "make", "-o", name, "--verify", code=1).out
    assert Path("flags.mk").read_text() == kept
    assert not Path("new.mk").exists()


@pytest.mark.parametrize(("command", "name"), [("export", "front.svg"), ("export", "x.bbappend"), ("report", "x.jpg")])
def test_a_name_that_promises_another_format_is_refused(cli, study, command, name):
    assert name.partition(".")[2] in cli(command, "-o", name, code=2).err
    assert not Path(name).exists()


def test_an_empty_space_file_is_refused(cli, workload):
    Path("space.toml").write_text("\ufeff# To do.\r\n")
    assert "is empty" in cli("tune", workload(), "--target", "simulated", "--space", "space.toml", code=2).err


@pytest.mark.parametrize(
    "start",
    [
        "# flagopt study w, point 0123456789abcdef\r\n",
        '\ufeff{\n  "format": 1,\n  "study": "w",\n',
        "uid,number,origin,status,size,time-unit,caveats,flags\n",
        "#!/bin/sh\n# Point 0123456789abcdef of the flagopt study w. Usage: sh THIS_FILE [FOLDER]\n",
    ],
)
def test_an_export_of_an_earlier_release_is_replaced(cli, study, start):
    Path("old.json").write_text(start, newline="")
    cli("export", "-o", "old.json")
    assert Path("old.json").read_text() == study.export()
