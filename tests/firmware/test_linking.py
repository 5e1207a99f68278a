import os
import shutil
import subprocess
from pathlib import Path

from flagopt.firmware.linking import overflow_in, watch_links, watched_link
from tests.support.firmware import edit, make_firmware


def make(project, *arguments):
    env = {**os.environ, **watch_links(Path.cwd(), shutil.which("arm-none-eabi-ld"), {})}
    return subprocess.run(["make", *arguments], cwd=project, env=env, capture_output=True, text=True, check=False)


def too_big():
    project = make_firmware()
    edit(project / "link.ld", "0x08000000, LENGTH = 16K", "0x08000000, LENGTH = 600")
    return project


def test_a_build_that_calls_gcc_by_its_path_gets_past_an_overflow_and_keeps_its_own_map():
    project = too_big()
    edit(project / "Makefile", "-Wl,--gc-sections", "-Wl,--gc-sections,-Map=own.map")
    assert make(project, f"CC={shutil.which('arm-none-eabi-gcc')}").returncode == 0
    report = watched_link(Path.cwd(), (project / "fw.elf").read_bytes())
    assert "region `FLASH' overflowed by" in overflow_in(report.said)[-1]
    assert "600 B" in report.usage
    assert report.map == (project / "own.map").read_text()


def test_a_build_that_calls_the_linker_itself_gets_past_an_overflow():
    project = too_big()
    edit(project / "Makefile", "$(CC) $(LDFLAGS)", "arm-none-eabi-ld -Tlink.ld")
    assert make(project).returncode == 0
    assert overflow_in(watched_link(Path.cwd(), (project / "fw.elf").read_bytes()).said)


def test_an_undefined_reference_still_stops_a_link_that_overflows():
    project = too_big()
    edit(project / "Makefile", " delay.o\n", "\n")
    finished = make(project)
    assert finished.returncode and "undefined reference to `settle'" in finished.stderr
    assert not (project / "fw.elf").exists()
