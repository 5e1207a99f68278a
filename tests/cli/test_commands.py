import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.tools import FLAGOPT, ROOT, need, output_of


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("tune susn", "Did you mean 'susan'?"),
        ("tune susan --objective tiem", "Did you mean 'time'?"),
        ("tune susan --target qemu-amr", "Did you mean 'qemu-arm'?"),
        ("tune susan --target pi@board", "Did you mean 'ssh://pi@board'?"),
        ("tune susan --strategy nsga", "Did you mean 'nsga2'?"),
        ("tune susan --run corner", "Did you mean 'corners'?"),
        ("tune susan --space gcc49", "Did you mean 'gcc-4.9'?"),
        ("tune susan --allow fastmath --target simulated", "Did you mean 'fast-math'?"),
        ("tune susan --allow abi --target simulated", "never searched"),
        ("tune susan --cpu cortex-a35x --target qemu-arm", "Did you mean 'cortex-a35'?"),
        ("tune susan --trails 3", "--trials"),
        ("tune susan --trials -1", "--trials is -1"),
        ("tune susan --jobs 0", "--jobs is 0"),
        ("tune susan --time-budget soon", "as a duration"),
        ("tune susan --constraint size=3", "size<=32KiB"),
        ("tune susan --cc no-such-gcc", "cannot find the compiler 'no-such-gcc'"),
        ("tune susan --cc true", "is not GCC"),
        ("tune susan --objective memory --target qemu-arm", "on a board"),
        ("tune susan --baseline=-fno-such-thing --target simulated", "does not build"),
        ("tune .", "has no flagopt.toml"),
        ("show", "there is no study"),
        ("resume susan", "there is no study"),
        ("export --db .", "is a folder"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(cli, arm, words, message):
    ended = cli(*words.split(), code=2)
    assert message in ended.err
    assert ended.err.lower().count("error: ") == 1 or "does not build" in message
    assert (ended.out, list(Path().iterdir())) == ("", [])


def test_list_show_export_and_delete(cli, workload):
    for name in ("[red]one", "two"):
        cli("tune", workload(), "--objective", "size", "--trials", 2, "--target", "simulated", "--study", name)
    assert "[red]one" in cli("list").out
    assert cli("show", "--json").json["study"] == "two"
    assert "Did you mean 'two'?" in cli("show", "tow", code=2).err
    Path("kept.csv").write_text("precious")
    assert "no fastest point" in cli("export", "--pick", "fastest", "-o", "kept.csv", "--force", code=2).err
    assert Path("kept.csv").read_text() == "precious"
    cli("export", "--all", "-o", "kept.csv", "--force")
    assert Path("kept.csv").read_text().count(",search,") == 2
    assert not [line for line in cli("show").out.splitlines() if line != line.rstrip()]
    assert "--yes" in cli("delete", "two", code=2).err
    cli("delete", "two", "--yes")
    assert "two" not in cli("list").out


def test_doctor_names_what_is_missing_and_how_to_get_it(cli, monkeypatch):
    monkeypatch.setenv("PATH", str(Path.cwd()))
    monkeypatch.delenv("FLAGOPT_QEMU", raising=False)
    said = cli("doctor", code=1).out
    assert "apt-get install gcc-arm-linux-gnueabihf" in said and "apt-get install qemu-user" in said
    assert "apt-get install gcc" in cli("tune", "susan", code=2).err


def test_help_imports_none_of_the_heavy_libraries():
    said = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "flagopt", "--help"], capture_output=True, text=True
    )
    assert "tune" in said.stdout
    assert not [name for name in ("numpy", "sqlalchemy", "pydantic", "optuna") if name in said.stderr]


@pytest.mark.slow
def test_bash_completes_commands_and_workloads(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    script = """eval "$(flagopt completion bash)"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _flagopt_completion flagopt; echo $COMPREPLY"""
    assert output_of(need("bash"), "-c", script, "bash", "flagopt", "tu") == "tune\n"
    assert output_of("bash", "-c", script, "bash", "flagopt", "tune", "sus") == "susan\n"


@pytest.mark.slow
def test_a_terminal_gets_a_live_line(workload):
    ours, theirs = pty.openpty()
    words = "tune", workload(), "--target", "simulated", "--trials", "30"
    child = subprocess.Popen(
        [*FLAGOPT, *words], stderr=theirs, stdout=subprocess.PIPE, env={**os.environ, "TERM": "xterm"}
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while data := os.read(ours, 4096):
            shown += data
    assert b"Pareto front" in child.communicate()[0]
    assert b"\x1b[2K" in shown and b"/30, " in shown and b"failed; best" in shown


@pytest.mark.slow
def test_the_wheel_tunes_susan_from_any_folder(arm, monkeypatch):
    output_of(sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target", "site", ROOT)
    assert not list(Path("site").rglob("*.db*"))
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()), prepend=os.pathsep)
    script = """import flagopt
flagopt.tune("susan", "time", target="qemu-arm", trials=0, skip_baselines=True)
print(flagopt.__file__, len(flagopt.tune("susan", target="simulated", study="search", trials=2).candidates()))"""
    said = output_of(sys.executable, "-c", script)
    assert said == f"{Path.cwd()}/site/flagopt/__init__.py 2\n"
