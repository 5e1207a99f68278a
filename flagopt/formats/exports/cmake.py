"""One point as a file for CMAKE_PROJECT_INCLUDE."""

import re
from pathlib import Path

from flagopt.formats.exports.base import Format
from flagopt.formats.for_builds.forms import form_for
from flagopt.formats.for_builds.header import header, remarks
from flagopt.formats.for_builds.launcher import BEGIN, END, launcher, launcher_file
from flagopt.formats.for_builds.point import Point
from flagopt.host.files import digest
from flagopt.model.export_form import ExportForm, Method
from flagopt.model.report import Report

_RULES = Path(__file__).with_name("rules.cmake")
_USAGE = "Use: cmake -DCMAKE_PROJECT_INCLUDE=/path/to/THIS_FILE, or include() it. FLAGOPT_OFF=1 turns it off."
_PLAIN = re.compile(r"(-[OfD]|-m(?!llvm)|--param=)[\w+=./:-]+", re.ASCII)


def render(report: Report) -> str:
    point = Point.of(report)
    form = form_for(point, "cmake")
    body = _with_launcher(point) if form.method is Method.LAUNCHER else _plain(point, form)
    return header(point, form, _USAGE) + body


def render_apart(report: Report) -> tuple[str, dict[str, str]]:
    point = Point.of(report)
    form = form_for(point, "cmake")
    if form.method is not Method.LAUNCHER:
        return render(report), {}
    name, text = launcher_file(point, ".cmake", _with_launcher(point))
    return f'{header(point, form, _USAGE)}include("${{CMAKE_CURRENT_LIST_DIR}}/{name}")\n', {name: text}


def _plain(point: Point, form: ExportForm) -> str:
    """SHELL: keeps flags together, where CMake would drop one that the project has too."""
    compiling, linking = (f'"SHELL:{" ".join(flags)}"' for flags in (point.compile_flags, point.link_flags))
    lines = ["include_guard(GLOBAL)", 'if(FLAGOPT_OFF OR NOT "$ENV{FLAGOPT_OFF}" STREQUAL "")', "  return()", "endif()"]
    if not form.targets:
        return "\n".join([*lines, f"add_compile_options({compiling})", f"add_link_options({linking})", ""])
    on_target = [f"target_link_options(${{target}} PRIVATE {linking})"]
    groups = point.file_groups(form)
    if form.method is Method.TARGETS:
        on_target.insert(0, f"target_compile_options(${{target}} PRIVATE {compiling})")
        groups = {point.after_the_usual(flags) or flags: sources for flags, sources in groups.items()}
    else:
        usual = [name for source, names in form.objects.items() if source not in point.file_flags for name in names]
        groups = {point.compile_flags: usual} | groups
    for flags, sources in groups.items():
        only_here = f"$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,${{target}}>:{'$<SEMICOLON>'.join(flags)}>"
        on_target.append(f"set_property(SOURCE {' '.join(sources)} TARGET_DIRECTORY ${{target}}")
        on_target.append(f'  APPEND PROPERTY COMPILE_OPTIONS "{only_here}")')
    lines += [
        "function(flagopt_apply)",
        f"  foreach(target {' '.join(form.targets)})",
        "    if(TARGET ${target})",
        *(f"      {line}" for line in on_target),
        "    endif()",
        "  endforeach()",
        "endfunction()",
        'cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL flagopt_apply) # Once the targets exist.',
    ]
    return "".join(f"{line}\n" for line in lines)


def _with_launcher(point: Point) -> str:
    script = launcher(point)
    # CMake would change the others on their way. The launcher has them all.
    plain = [flag for flag in point.compile_flags if _PLAIN.fullmatch(flag)]
    # With this on every command, a build that is already there follows a new export.
    edition = f"-DFLAGOPT_{digest(script.encode(errors='surrogateescape'))[:8]}"
    return (
        "include_guard(GLOBAL)\n"
        + f'set(FLAGOPT_SHOWN "{" ".join([BEGIN, *plain, edition, END])}")\n'
        + f"set(FLAGOPT_SCRIPT {_bracketed(script)})\n\n"
        + _RULES.read_text()
    )


def _bracketed(text: str) -> str:
    """CMake reads nothing into a bracket argument."""
    marks = "=" * (1 + max(map(len, re.findall("=+", text)), default=0))
    return f"[{marks}[\n{text}]{marks}]"


FORMAT = Format(render, ".cmake", one_point=True, remarks=remarks, render_apart=render_apart)
