"""Exports that put one point's flags into a build. Each appends, so that the project's own settings stay."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from flagopt.model.errors import InputError
from flagopt.model.plan import unpack_counts
from flagopt.model.report import Report
from flagopt.model.trial import Flags, Trial
from flagopt.model.units import format_quantity

_PER_FILE_CMAKE = Path(__file__).with_name("per_file.cmake")


def profile_folder(trial: Trial) -> str:
    return f"flagopt-profile-{trial.uid[:8]}"


def profile_files(trial: Trial) -> dict[str, bytes]:
    """What must lie beside the export of a point that uses a profile."""
    folder = profile_folder(trial)
    return {f"{folder}/{n}.gcda": unpack_counts(counts) for n, counts in enumerate(trial.profile.values())}


def _compile_flags(flags: Flags) -> Flags:
    return tuple(flag for flag in flags if not flag.startswith("-Wl,") and flag not in ("-no-pie", "-s", "-static"))


def _link_flags(flags: Flags) -> Flags:
    return tuple(flag for before, flag in pairwise(("", *flags)) if "-mllvm" not in (before, flag))


def _file_rules(trial: Trial) -> Iterator[tuple[str, Flags, str | None]]:
    """The end of a source's path, its own flags, and its profile's name. Longer paths come last, and so win."""
    numbers = {source: number for number, source in enumerate(trial.profile)}
    for source in sorted({*trial.files, *numbers}, key=lambda each: (each.count("/"), each)):
        ending = "/" + re.sub(r"^(\.{0,2}/)+", "", source)
        yield (
            ending,
            trial.files.get(source, ()),
            f"{profile_folder(trial)}/{numbers[source]}" if source in numbers else None,
        )


def _header(report: Report, trial: Trial, usage: str) -> str:
    study, context = report.study, report.study.context
    figures = (
        f"{m.label} {format_quantity(trial.values[m.name], m.unit)}"
        for m in study.goal.objectives
        if m.name in trial.values
    )
    lines = [
        f"flagopt study {study.name}, point {trial.uid}",
        f"{context.compiler} {context.compiler_version} on {context.target}",
        "; ".join(figures),
        *(f"Relies on --allow {caveat}." for caveat in report.caveats(trial)),
        *(f"Run the program with {name}={value}" for name, value in trial.variables.items()),
        *(
            [f"Needs GCC 11 or later, and the folder {profile_folder(trial)} beside this file."]
            if trial.profile
            else []
        ),
        *([] if study.goal.checks else ["This build was not run."]),
        usage,
    ]
    return comment(lines)


def comment(lines: list[str]) -> str:
    # A line break would end the comment, and a backslash at its end would swallow the next line.
    return "".join(f"# {re.sub(r'[^ -~]', '?', line).rstrip(chr(92))}\n" for line in lines)


def flags(report: Report) -> str:
    if any(trial.files or trial.profile for trial in report.points):
        raise _beyond("flags")
    return "".join(f"{shlex.join(trial.flags)}\n" for trial in report.points)


def make(report: Report, trial: Trial) -> str:
    def escaped(text: str) -> str:
        return text.replace("$", "$$").replace("#", r"\#")

    for_clang = report.study.context.compiler == "clang"
    lines = [
        "ifndef FLAGOPT_EXPORT",
        "FLAGOPT_EXPORT := $(abspath $(lastword $(MAKEFILE_LIST)))",
        "export FLAGOPT_EXPORT",
        "endif",
        "# So that a make which this one starts reads this file too.",
        "export MAKEFILES := $(if $(word 2,$(FLAGOPT_EXPORT)),$(MAKEFILES),$(sort $(MAKEFILES) $(FLAGOPT_EXPORT)))",
        f"FLAGOPT_CFLAGS = {escaped(shlex.join(_compile_flags(trial.flags) if for_clang else trial.flags))}",
        f"FLAGOPT_LDFLAGS = {escaped(shlex.join(_link_flags(trial.flags)))}",
    ]
    for number, (ending, own, profile) in enumerate(_file_rules(trial)):
        counts = f' -dumpbase "$$(dirname "$$FLAGOPT_EXPORT")/{profile}"' if profile else ""
        lines += [
            f"FLAGOPT_SOURCE_{number} = {escaped(ending)}|",
            f"FLAGOPT_FLAGS_{number} = {escaped(shlex.join(own))}{counts}",
            f"FLAGOPT_CFLAGS += $(if $(findstring $(FLAGOPT_SOURCE_{number}),$(abspath $<)|),"
            f"$(FLAGOPT_FLAGS_{number}))",
        ]
    lines += [
        "# As rules of a pattern, these follow the project's own settings wherever this file is read.",
        "%: private override CFLAGS += $(FLAGOPT_CFLAGS)",
        "%: private override CXXFLAGS += $(FLAGOPT_CFLAGS)",
        "%: private override LDFLAGS += $(FLAGOPT_LDFLAGS)",
    ]
    return (
        _header(report, trial, "Include this in the Makefile, or: make -f Makefile -f THIS_FILE")
        + "\n".join(lines)
        + "\n"
    )


def cmake(report: Report, trial: Trial) -> str:
    def quoted(text: str) -> str:
        return '"' + re.sub(r'([\\"$;])', r"\\\1", text) + '"'

    def call(command: str, argv: Flags) -> str:
        # One SHELL: group, because CMake would drop a word that it has seen before.
        return f"{command}({quoted(f'SHELL:{shlex.join(argv)}')})\n" if argv else ""

    rules = [
        " ".join(
            [quoted(ending), *map(quoted, own), *([f'-dumpbase "${{FLAGOPT_FOLDER}}/{profile}"'] if profile else [])]
        )
        for ending, own, profile in _file_rules(trial)
    ]
    calls = "".join(f'  flagopt_file("${{CMAKE_SOURCE_DIR}}" {rule})\n' for rule in rules)
    return (
        _header(report, trial, "Use: cmake -DCMAKE_PROJECT_INCLUDE=/path/to/THIS_FILE")
        + "include_guard(GLOBAL)\n"
        + call("add_compile_options", _compile_flags(trial.flags))
        + call("add_link_options", _link_flags(trial.flags))
        + (_PER_FILE_CMAKE.read_text().replace("  # RULES\n", calls) if rules else "")
    )


def _beyond(format: str) -> InputError:
    return InputError(
        f"the {format} format cannot hold flags for single files, or a profile",
        "Use --format make, cmake or json, or --pick a point that has neither.",
    )


def meson(report: Report, trial: Trial) -> str:
    def array(argv: Flags) -> str:
        return "[" + ", ".join("'" + re.sub(r"(['\\])", r"\\\1", flag) + "'" for flag in argv) + "]"

    if trial.files or trial.profile:
        raise _beyond("meson")
    arguments = {"args": array(_compile_flags(trial.flags)), "link_args": array(_link_flags(trial.flags))}
    lines = [f"{language}_{kind} = {value}\n" for language in ("c", "cpp") for kind, value in arguments.items()]
    usage = "Use: meson setup --native-file THIS_FILE (when cross-compiling, as a further --cross-file)"
    return _header(report, trial, usage) + "[built-in options]\n" + "".join(lines)
