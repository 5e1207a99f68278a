"""The lines of a verified export of nine flags, header and launcher included, for real projects."""

from contextlib import chdir
from functools import partial

import flagopt
from benchmarks.common import main, report
from benchmarks.real_projects.__main__ import fill_in, released_sources, run_flagopt
from benchmarks.real_projects.projects import PROJECTS, Project
from flagopt.api.result import to_export
from flagopt.formats.exports.registry import export_format

FLAGS = (
    "-Os -flto -fno-ivopts -fno-thread-jumps -fno-tree-pre -fno-caller-saves --param=max-inline-insns-size=4 "
    "-ffunction-sections -fdata-sections -Wl,--gc-sections"
)
KEEPING_SYMBOLS = FLAGS.replace("-Os -flto", "-fno-tree-sink -fno-gcse")
"""For a C++ library that would lose an exported inline function at another level, which a guard refuses."""
MOST_LINES = {"make": 20, "cmake": 30, "meson": 30}


def count_lines(name: str, result: flagopt.Result) -> None:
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
        flags = KEEPING_SYMBOLS if project.package == "tinyxml2" else FLAGS
        result = flagopt.measure_flags(".", flags, "time,size", target="qemu-arm", jobs=1)
        assert result.front[0].ok, result.front[0].diagnostic
        count_lines(project.package, result)


if __name__ == "__main__":
    main({project.package: partial(of_a_project, project) for project in PROJECTS})
