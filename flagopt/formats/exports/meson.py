"""One point as a machine file for Meson.

A later machine file replaces an earlier one's `c_args`, and a target's own arguments follow them anyway. Nor can
an option be for one target, or be turned off. So this sets none, and has the shell append the flags instead.
"""

import re
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

from flagopt.formats.exports.base import Format
from flagopt.formats.for_builds.forms import form_for
from flagopt.formats.for_builds.header import header, remarks
from flagopt.formats.for_builds.launcher import check_functions, flag_functions
from flagopt.formats.for_builds.point import Point, require_one_line
from flagopt.host.packages import host_architecture
from flagopt.model.candidate import Flags
from flagopt.model.export_form import ExportForm, Method
from flagopt.model.platform import architecture
from flagopt.model.report import Report

_HERE = Path(__file__).parent
_USAGE = (
    "Use: meson setup --native-file THIS_FILE, or when cross-compiling, as the last --cross-file.",
    "It names the compiler, in place of CC and of other machine files. Their options, such as c_args, stay.",
)


def render(report: Report) -> str:
    point = Point.of(report)
    form, drivers = form_for(point, "meson"), _drivers(point)
    is_plain = form.method is not Method.LAUNCHER
    lines = [
        "[constants]",
        *(f"flagopt_{language} = [{', '.join(map(_string, words))}]" for language, words in drivers.items()),
        *(_plain(point, form) if is_plain else [_launcher(_string(_one_line(_script(point))))]),
        "[binaries]",
        *(f"{language} = flagopt_launcher + flagopt_{language}" for language in drivers),
        "# Meson asks CMake for some dependencies, and CMake must get the compiler itself.",
        "[cmake]",
        "CMAKE_C_COMPILER = flagopt_c",
        "CMAKE_CXX_COMPILER = flagopt_cpp",
        *([] if is_plain else _checks(point)),
    ]
    return header(point, form, *_USAGE) + "".join(f"{line}\n" for line in lines)


def _plain(point: Point, form: ExportForm) -> list[str]:
    """A command is known by its output. Meson keeps a target's objects in the folder TARGET.p."""
    compiled = sorted({name.partition(".p/")[0] for name in chain(*form.objects.values())})
    cases = {f"file_{n}": (names, flags) for n, (flags, names) in enumerate(point.file_groups(form).items(), 1)}
    linked = [name.replace("%", "*") for name in form.targets]
    folders = (next((each for each in linked if fnmatchcase(name, each)), name) for name in compiled)
    cases["compile"] = [f"{name}.p/*" for name in folders] or ["*.p/*"], point.compile_flags
    cases["link"] = linked if form.objects else ["*"], point.link_flags
    cases = {name: case for name, case in cases.items() if case[0]}
    lines = [
        f"""flagopt_{name} = '{"|".join(outputs)}) set -- "$@" {" ".join(flags)};; '"""
        for name, (outputs, flags) in cases.items()
    ]
    # The checks of `meson setup` come before build.ninja, and get no flags.
    start = 'for w; do [ "$p" = -o ] && o=$w; p=$w; done; [ "$FLAGOPT_OFF" ] || [ ! -f build.ninja ] || case $o in '
    joined = " + ".join(f"flagopt_{name}" for name in cases)
    return [*lines, _launcher(f"""'p= o=; {start}' + {joined} + 'esac; exec "$@"'""")]


def _launcher(script: str) -> str:
    return f"flagopt_launcher = ['sh', '-c', {script}, 'flagopt']"


def _checks(point: Point) -> list[str]:
    script = check_functions(point) + "\n" + (_HERE / "meson_check.sh").read_text()
    return [
        "# The launcher runs the following once, to check the build's compiler and CPU.",
        *(f"#flagopt: {line}" for line in script.splitlines() if line),
    ]


def _script(point: Point) -> str:
    is_cross = point.triple and ("linux" not in point.triple or architecture(point.triple) != host_architecture())
    needless = [*([] if is_cross else ["sanity"]), *([] if point.trial.profile else ["folder="])]
    lines = (_HERE / "meson_launcher.sh").read_text().splitlines(keepends=True)
    rest = (line for line in lines if not any(word in line for word in needless))
    return flag_functions(point, _double_quoted) + "".join(rest)


def _drivers(point: Point) -> dict[str, Flags]:
    context = point.context
    if context.imported or not context.compiler_command:  # Then its words are not to be run.
        if context.compiler == "clang":
            target = (f"--target={point.triple}",) if point.triple else ()
            return {"c": ("clang", *target), "cpp": ("clang++", *target)}
        prefix = f"{point.triple}-" if point.triple else ""
        return {"c": (f"{prefix}gcc",), "cpp": (f"{prefix}g++",)}
    drivers = dict(context.built_with.drivers)
    require_one_line((*drivers["c"], *drivers["cpp"]))
    return drivers


def _one_line(script: str) -> str:
    """Ninja has no line break in a command."""
    lines = (line.strip(" ") for line in script.split("\n") if line and not line.lstrip().startswith("#"))
    return " ".join(line if re.search(r"(^| )(do|then|else|in|\{|;;)$", line) else f"{line};" for line in lines)


def _double_quoted(word: str) -> str:
    """For the shell, with nothing that a machine file would end its string at, or replace."""
    if re.fullmatch(r"[\w+=:,./-]+", word, re.ASCII):
        return word
    escaped = re.sub(r'([\\"$`])', r"\\\1", word).replace("'", r"$(printf \\47)")
    return '"' + re.sub(r"@(?=[A-Z])", '@""', escaped) + '"'


def _string(text: str) -> str:
    return f"'''{text}'''" if "'" in text else f"'{text}'"


FORMAT = Format(render, ".ini", one_point=True, remarks=remarks)
