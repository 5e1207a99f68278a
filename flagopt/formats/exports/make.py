"""One point as a file for GNU Make to include."""

import re
import shlex
from pathlib import Path

from flagopt.formats.exports.base import Format
from flagopt.formats.for_builds.header import header, left_to_the_user
from flagopt.formats.for_builds.launcher import compiler_names, launcher
from flagopt.formats.for_builds.point import Point
from flagopt.model.candidate import Flags
from flagopt.model.command_line import CommandLine
from flagopt.model.report import Report

_RULES = Path(__file__).with_name("rules.mk")


def render(report: Report) -> str:
    point = Point.of(report)
    lines = [
        f"FLAGOPT_LDFLAGS = {_words(_for_a_link(point))}",
        f"FLAGOPT_USUAL = {_words(_for_a_compile(point.compile_flags))}",
    ]
    choices = []
    for number, rule in enumerate(point.rules):
        counts = f' -dumpbase "$${{FLAGOPT_EXPORT%/*}}/{rule.profile}"' if rule.profile else ""
        lines.append(f"FLAGOPT_SOURCE_{number} = {_escaped(rule.ending)}|")
        lines.append(f"FLAGOPT_FLAGS_{number} = {_words(_for_a_compile(rule.flags))}{counts}")
        choices.append(f"$(if $(findstring $(FLAGOPT_SOURCE_{number}),$(abspath $<)|),FLAGS_{number}),")
    lines.append(f"FLAGOPT_CFLAGS = $(FLAGOPT_{f'$(or {str().join(choices)}USUAL)' if choices else 'USUAL'})")
    lines.append(f"FLAGOPT_NAMES := {' '.join(compiler_names(point))}")
    return "\n".join(
        [
            header(point, "Include this in the Makefile, or: make -f Makefile -f THIS_FILE"),
            *lines,
            "",
            _RULES.read_text(),
            f"define FLAGOPT_SCRIPT\n#!/bin/sh\n{launcher(point)}endef\n",
        ]
    )


def _for_a_compile(flags: Flags) -> Flags:
    """A rule may give both CFLAGS and LDFLAGS to one command, and GCC refuses to read a specs file twice."""
    return CommandLine.parse(flags).without(("--specs",)).words


def _for_a_link(point: Point) -> Flags:
    """Clang refuses an option of LLVM's that it gets twice, and a link has no use for one."""
    return CommandLine.parse(point.link_flags).without(("-mllvm",)).words


def _words(flags: Flags) -> str:
    return _escaped(shlex.join(flags))


def _escaped(text: str) -> str:
    """Make reads a backslash as an escape only where a run of them stands before a #."""
    return re.sub(r"(\\*)#", r"\1\1\\#", text.replace("$", "$$"))


FORMAT = Format(render, ".mk", one_point=True, remarks=left_to_the_user)
