"""The commands of the tutorial and of every guide work as they are printed."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import flagopt
from flagopt.store.store import open_store
from tests.docs.manual import DOCS, Reader
from tests.support.boards import PI_3, free_port
from tests.support.firmware import edit, make_firmware, set_flash
from tests.support.repositories import commit
from tests.support.tools import ARM_GCC, FEW_FLAGS, PROGRAMS, ROOT, need, output_of, recorded, unavailable

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("arm")]
RUN = '[run.default]\nargs = ["3"]\n'
CMAKE = "cmake_minimum_required(VERSION 3.16)\nproject(life C)\nadd_executable(life main.c world.c)\n"
MESON = "project('life', 'c')\nexecutable('life', 'main.c', 'world.c')\n"
MACHINE = "system = 'linux'\ncpu_family = 'arm'\ncpu = 'arm'\nendian = 'little'\n"
BOARD = f"[binaries]\nc = '{ARM_GCC}'\n[host_machine]\n{MACHINE}"
CONFLICTING = """extends = "none"
levels = ["-Os"]
[options]
"-fsection-anchors" = { flags = ["-fsection-anchors"] }
"-ftoplevel-reorder" = { flags = ["-fno-toplevel-reorder"] }
"""


def guide(name):
    return (DOCS / "guides" / f"{name}.md").read_text()


@pytest.fixture
def reader():
    return Reader(".")


@pytest.fixture
def life():
    folder = Path(shutil.copytree(ROOT / "examples" / "life", "life")).absolute()
    (folder / "flagopt.toml").write_text(f'[build]\ncommand = "make"\nartifact = "life"\n{RUN}')
    return folder


def tuned(life, space=FEW_FLAGS, trials=0):
    flagopt.tune(life, target="qemu-arm", space=space, trials=trials, db=life / "studies" / "flagopt.db")
    return life


@pytest.mark.quick
def test_every_guide_is_followed_here():
    assert {each.stem for each in (DOCS / "guides").iterdir()} == set(
        re.findall(r'guide\("([\w.-]+)"\)', Path(__file__).read_text())
    )


def test_the_tutorial():
    reader = Reader(".", space=None)
    reader.follow((DOCS / "tutorial.md").read_text(), ROOT, shorter=('["60"]', '["3"]'))
    assert "PASSED" in reader.said["flagopt check flags.json"]
    assert "flags.mk" in output_of("git", "ls-files", cwd="life")


def test_a_raspberry_pi(life, lab, brief_timing):
    board = lab.board(PI_3)
    Reader(".").follow(guide("raspberry-pi"), life, board=("ssh://pi@raspberrypi.local", board.url))
    fastest = flagopt.load(db=life / "studies" / "flagopt.db").pick("fastest")
    low, high = fastest.intervals["time"]
    assert low < fastest.values["time"] < high
    with open_store(life / "studies" / "flagopt.db") as store:
        timings = [each for each in store.get(None).each_sample() if each.metric == "time"]
    assert {each.machine for each in timings if each.phase == "confirm"} == {board.url}
    assert fastest.uid[:8] in (life / "flags.mk").read_text()


def test_no_board(reader, life):
    need("aarch64-linux-gnu-gcc")
    reader.follow(guide("no-board"), life)
    assert "cortex-a72" in (life / "flags.json").read_text()


@pytest.mark.parametrize(
    ("system", "files", "program"),
    [
        ("Make", {}, "life"),
        ("CMake", {"CMakeLists.txt": CMAKE}, "out/life"),
        ("Meson", {"meson.build": MESON, "board.ini": BOARD}, "out/life"),
    ],
)
def test_your_own_build(life, system, files, program):
    (life / "flagopt.toml").unlink()
    for name, text in files.items():
        (life / name).write_text(text)
    reader = Reader(".")
    writing, _, rest = guide("your-build").partition("Now read")
    reader.follow(writing, life)
    manifest = (life / "flagopt.toml").read_text()
    (life / "flagopt.toml").write_text(manifest.partition("[run.")[0] + RUN)
    reader.follow(re.sub(rf"(?s)### (?!{system}\n).*?(?=##)", "", rest), life)
    assert output_of("qemu-arm", "-L", "/usr/arm-linux-gnueabihf", life / program, "1").strip().isdigit()


def test_firmware_that_does_not_fit():
    reader = Reader(".", trials=15, space=None)
    set_flash(firmware := make_firmware(), 600)
    reader.follow(guide("firmware-that-does-not-fit"), firmware)
    assert "Fits: FLASH" in reader.said["flagopt tune . --objective size --trials 30"]
    assert (firmware / "fw.elf").exists()


def test_a_flash_budget(reader):
    reader.follow(guide("flash-budget"), firmware := make_firmware())
    assert "modelled cycles" in (firmware / "flags.mk").read_text()


def test_ci(reader, life):
    edit(life / "flagopt.toml", "[build]", 'target = "qemu-arm"\n[build]')
    bases = {"github": ("$GITHUB_BASE_REF", "main"), "gitlab": ("$CI_MERGE_REQUEST_DIFF_BASE_SHA", "main")}
    reader.follow(guide("ci"), tuned(commit(life)), **bases)
    assert "what you ship" in reader.said["flagopt tune . --target qemu-arm --warm-start flags.json --study again"]
    for report in (reader.home / "summary.md", life / "flags.md"):
        assert report.read_text().startswith("### flagopt check passed")


def test_packaging(reader, life):
    need("dpkg-buildpackage")
    reader.follow(guide("packaging"), tuned(life))
    guard = re.search(r"(?s)```make\n(.*?)```", guide("packaging"))[1]
    shutil.copytree(PROGRAMS / "debian", life / "debian")
    (life / "flags.patch").rename(life / "debian/patches/flags.patch")
    edit(life / "debian/rules", "make -f\n", f"make -f\n{guard}")
    flags = " ".join(flagopt.load(db=life / "studies/flagopt.db").pick("fastest").candidate.compile_flags)
    for options, architecture, is_tuned in (("", "-aarmhf", True), ("noopt", "-aarmhf", False), ("", "", False)):
        said = reader.run(f"DEB_BUILD_OPTIONS={options} dpkg-buildpackage -B -d --no-sign {architecture}")
        (compiled,) = re.findall(r".* -c -o world.o.*", said)
        assert "-fstack-protector-strong" in compiled and ("-O0" in compiled) == bool(options)
        assert (f"format-security {flags} " in compiled) == is_tuned
    assert len(list(life.parent.glob("life_1-1_*.deb"))) == 2


def test_a_team(reader, life, postgres):
    need("curl")
    reader.follow(
        guide("team"),
        life,
        host=("SCHEDULER", "127.0.0.1"),
        dashboard=("--no-dashboard", "--no-dashboard --dashboard-address 127.0.0.1:0"),
        worker=("--nthreads 8", "--nthreads 2 --host 127.0.0.1"),
        scheduler=("8786", free_port()),
        server=("8000", free_port()),
        database=("postgresql://flagopt@dbhost/flagopt", postgres),
        budget=('"trials": 200', '"trials": 0'),
    )
    assert (life / "flags.mk").read_text().startswith("# flagopt")
    assert re.search(r"nightly +finished", reader.said["flagopt list"])


def test_gcc_4_9(reader, life):
    reader.follow(guide("gcc-4.9"), life, compiler=("/opt/sdk/bin/arm-linux-gnueabihf-gcc", need(ARM_GCC)))
    assert flagopt.load("life", db=life / "studies" / "flagopt.db").report.study.context.space == "gcc-4.9"


def test_a_compiler_bug(life):
    if not output_of(ARM_GCC, "-dumpfullversion").startswith("12.2"):
        unavailable("the bug is known in GCC 12.2")
    shutil.copy(recorded("failures/duplicate-label.c"), life / "parser.c")
    Path("space.toml").write_text(CONFLICTING)
    reader = Reader(".", trials=25)
    reader.follow(guide("compiler-bug"), tuned(life, "space.toml", trials=4))
    of_the_study, unaided = reader.said.values()
    assert re.search(r"option-conflict .*\n  flags: -Os -fsection-anchors -fno-toplevel-reorder\n", of_the_study)
    flags, report = re.search(r"bad-assembly .*\n  flags: (.*)\n.*already defined\n  report: (.*)", unaided).groups()
    assert len(flags.split()) <= 3
    again = subprocess.run(["sh", "command.sh"], cwd=life / report, capture_output=True, text=True)
    assert "already defined" in again.stderr
    files = sorted(path.name for path in (life / report).iterdir())
    assert files == ["README.txt", "command.sh", "compiler-version.txt", "parser.i"]
