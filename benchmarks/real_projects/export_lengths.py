"""The lines of a verified export of nine flags, header and launcher included, for real projects and firmwares."""

import json
import shutil
from contextlib import chdir
from functools import partial
from pathlib import Path

import flagopt
from benchmarks.boot import firmwares
from benchmarks.common import main, report
from benchmarks.real_projects.__main__ import MANIFEST, fill_in, released_sources, run_flagopt
from benchmarks.real_projects.projects import PROJECTS, Project
from flagopt.api.result import to_export
from flagopt.formats.exports.registry import export_format

FLAGS = (
    "-Os {} -fno-ivopts -fno-thread-jumps -fno-tree-pre -fno-caller-saves --param=max-inline-insns-size=4 "
    "-ffunction-sections -fdata-sections -Wl,--gc-sections"
)
KEEPING_SYMBOLS = FLAGS.replace("-Os {}", "-fno-tree-sink -fno-gcse")
"""For a C++ library that would lose an exported inline function at another level, which a guard refuses."""
MOST_LINES = {"make": 20, "cmake": 30, "meson": 30}


def count_lines(name: str, objectives: str, target: str, ninth_flag: str) -> None:
    flags = KEEPING_SYMBOLS if name == "tinyxml2" else FLAGS.format(ninth_flag)
    result = flagopt.measure_flags(".", flags, objectives, target=target, jobs=1)
    assert result.front[0].ok, result.front[0].diagnostic
    said = result.verify("patch")
    form = result.report.study.context.export_form
    files = export_format(form.system).files(to_export(result, form.system), "flags")
    lines, most = sum(text.count(b"\n") for text in files.values()), MOST_LINES[form.system]
    print(said, files["flags"].decode(), sep="\n")
    report(f"{name} ({form.system}, {form.method})", f"{lines} lines", f"at most {most}", lines <= most)


def of_a_project(project: Project) -> None:
    with chdir(released_sources(project.package)):
        run_flagopt("init", *(["--build-system", project.build_system] if project.asks_for_it else []))
        fill_in(project)
        count_lines(project.package, "time,size", "qemu-arm", "-flto")


def of_a_firmware(firmware: firmwares.Project) -> None:
    """Without LTO, which these need repairs for."""
    firmware.tree()
    root = Path(shutil.copytree(firmwares.FOLDER / firmware.package, "tree", symlinks=True)).absolute()
    keys = {"command": firmware.command, "artifact": firmware.artifact, "cc": firmwares.GCC, "root": str(root)}
    with chdir(root / firmware.folder):
        MANIFEST.write_text("[build]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
        count_lines(firmware.name, "size", "none", "-fno-tree-sink")


if __name__ == "__main__":
    parts = {project.package: partial(of_a_project, project) for project in PROJECTS}
    main(parts | {name: partial(of_a_firmware, each) for name, each in firmwares.PROJECTS.items()})
