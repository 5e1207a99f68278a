"""One point as a file for GNU Make to include."""

import re
import shlex
from itertools import chain, product
from pathlib import Path

from flagopt.formats.exports.base import Format
from flagopt.formats.for_builds.forms import form_for
from flagopt.formats.for_builds.header import header, remarks
from flagopt.formats.for_builds.launcher import compiler_names, launcher, launcher_file
from flagopt.formats.for_builds.point import Point
from flagopt.model.candidate import Flags
from flagopt.model.command_line import CommandLine
from flagopt.model.export_form import ExportForm, Method
from flagopt.model.report import Report

_RULES = Path(__file__).with_name("rules.mk")
_THIS_FILE = "$(lastword $(MAKEFILE_LIST))"
_UNLISTED = f"MAKEFILE_LIST := $(filter-out {_THIS_FILE},$(MAKEFILE_LIST))# A Makefile may look for itself here."
_FOR_SUB_MAKES = (
    "$(if $(word 2,$(CURDIR)),$(error flagopt: sub-makes cannot read the flags from a path with a space))",
    f"export MAKEFILES := $(sort $(MAKEFILES) $(abspath {_THIS_FILE}))",
)


def render(report: Report) -> str:
    point = Point.of(report)
    form = form_for(point, "make")
    body = _with_launcher(point) if form.method is Method.LAUNCHER else _plain(point, form)
    return header(point, form, _usage(form)) + body


def render_apart(report: Report) -> tuple[str, dict[str, str]]:
    point = Point.of(report)
    form = form_for(point, "make")
    if form.method is not Method.LAUNCHER:
        return render(report), {}
    name, text = launcher_file(point, ".mk", _with_launcher(point))
    return f"{header(point, form, _usage(form))}include $(dir {_THIS_FILE}){name}\n{_UNLISTED}\n", {name: text}


def _usage(form: ExportForm) -> str:
    if not form.build_files:
        return "Use: include this file in the Makefile, or: make -f Makefile -f THIS_FILE. FLAGOPT_OFF=1 turns it off."
    places = " and ".join(form.build_files)
    after = ", after its 'include Makefile'" if places.endswith("GNUmakefile") else ""
    return f"Use: include this file at the end of {places}{after}. FLAGOPT_OFF=1 turns it off."


def _plain(point: Point, form: ExportForm) -> str:
    """A variable that is set for a target follows the Makefile's own value, wherever this file is included."""
    use = form.make
    targets = " ".join(form.targets) or "%"
    compiled, linked = targets, targets
    lines = [
        "ifeq ($(FLAGOPT_OFF),)",
        f"FLAGOPT_CFLAGS = {_words(_for_a_compile(point.compile_flags))}",
        f"FLAGOPT_LDFLAGS = {_words(_for_a_link(point))}",
    ]
    if form.method is Method.FILES:
        lines.append(f"FLAGOPT_OBJECTS = {' '.join(dict.fromkeys(chain(*form.objects.values())))}")
        compiled, linked = " ".join(["$(FLAGOPT_OBJECTS)", *form.targets]), " ".join(form.targets)
    # Without `private`, a target's prerequisites inherit the flags.
    is_private, override = form.method is Method.FILES or not form.targets, "override " * use.override
    for name in use.compile_variables:
        lines.append(f"{compiled}: {'private ' * is_private}{override}{name} += $(FLAGOPT_CFLAGS)")
    for name, (names, value) in product(use.link_variables, _links(linked.split())):
        private = "private " * (is_private or name != "LDFLAGS")
        lines.append(f"{names}: {private}{override}{name} += {value}")
    for flags, objects in point.file_groups(form).items():
        added = point.after_the_usual(flags)
        change = f"+= {_words(added)}" if added else f"= {_words(_for_a_compile(flags))}"
        lines.append(f"{' '.join(objects)}: FLAGOPT_CFLAGS {change}")
    lines += [*(_FOR_SUB_MAKES if use.recursive else ()), "endif"]
    lines += [_UNLISTED] if use.recursive or use.reads_makefile_list else []
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _links(targets: list[str]) -> list[tuple[str, str]]:
    """Libtool drops the flags that it does not know from a library's link, unless each is marked."""
    kinds = {"$(FLAGOPT_LDFLAGS)": False, "$(addprefix -XCClinker ,$(FLAGOPT_LDFLAGS))": True}
    found = ((" ".join(t for t in targets if t.endswith(".la") == libtool), flags) for flags, libtool in kinds.items())
    return [each for each in found if each[0]]


def _with_launcher(point: Point) -> str:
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


FORMAT = Format(render, ".mk", one_point=True, remarks=remarks, render_apart=render_apart)
