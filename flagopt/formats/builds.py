"""Exports that put one point's flags into a build. Each appends, so that the project's own settings stay."""

import re
import shlex

from flagopt.model.report import Report
from flagopt.model.trial import Flags, Trial
from flagopt.model.units import format_quantity


def _compile_flags(trial: Trial) -> Flags:
    return tuple(
        flag for flag in trial.flags if not flag.startswith("-Wl,") and flag not in ("-no-pie", "-s", "-static")
    )


def _header(report: Report, trial: Trial, usage: str) -> str:
    study, context = report.study, report.study.context
    figures = (f"{m.label} {format_quantity(trial.values[m.name], m.unit)}" for m in study.goal.objectives)
    lines = [
        f"flagopt study {study.name}, point {trial.uid}",
        f"{context.compiler} {context.compiler_version} on {context.target}",
        "; ".join(figures),
        *(f"Relies on --allow {caveat}." for caveat in report.caveats(trial)),
        usage,
    ]
    # A line break would end the comment, and a backslash at its end would swallow the next line.
    return "".join(f"# {re.sub(r'[^ -~]', '?', line).rstrip(chr(92))}\n" for line in lines)


def flags(report: Report) -> str:
    return "".join(f"{shlex.join(trial.flags)}\n" for trial in report.points)


def make(report: Report, trial: Trial) -> str:
    def words(argv: Flags) -> str:
        return shlex.join(argv).replace("$", "$$").replace("#", r"\#")

    return _header(report, trial, "Include this at the end of the Makefile, or: make -f Makefile -f THIS_FILE") + (
        f"FLAGOPT_CFLAGS = {words(_compile_flags(trial))}\n"
        f"FLAGOPT_LDFLAGS = {words(trial.flags)}\n"
        "override CFLAGS += $(FLAGOPT_CFLAGS)\n"
        "override CXXFLAGS += $(FLAGOPT_CFLAGS)\n"
        "override LDFLAGS += $(FLAGOPT_LDFLAGS)\n"
    )


def cmake(report: Report, trial: Trial) -> str:
    def call(command: str, argv: Flags) -> str:
        # One SHELL: group, because CMake would drop a word that it has seen before.
        text = re.sub(r'([\\"$;])', r"\\\1", shlex.join(argv))
        return f'{command}("SHELL:{text}")\n' if argv else ""

    return (
        _header(report, trial, "Use: cmake -DCMAKE_PROJECT_INCLUDE=/path/to/THIS_FILE")
        + "include_guard(GLOBAL)\n"
        + call("add_compile_options", _compile_flags(trial))
        + call("add_link_options", trial.flags)
    )


def meson(report: Report, trial: Trial) -> str:
    def array(argv: Flags) -> str:
        return "[" + ", ".join("'" + re.sub(r"(['\\])", r"\\\1", flag) + "'" for flag in argv) + "]"

    arguments = {"args": array(_compile_flags(trial)), "link_args": array(trial.flags)}
    lines = [f"{language}_{kind} = {value}\n" for language in ("c", "cpp") for kind, value in arguments.items()]
    usage = "Use: meson setup --native-file THIS_FILE (when cross-compiling, as a further --cross-file)"
    return _header(report, trial, usage) + "[built-in options]\n" + "".join(lines)
