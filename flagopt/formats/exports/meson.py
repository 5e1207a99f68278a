"""One point as a machine file for Meson.

A later machine file replaces an earlier one's `c_args`, and a target's own arguments follow them anyway. So this
sets no option, and names the compiler behind a launcher instead.
"""

import re
from pathlib import Path

from flagopt.formats.exports.base import Format
from flagopt.formats.for_builds.header import header, left_to_the_user
from flagopt.formats.for_builds.launcher import check_functions, flag_functions
from flagopt.formats.for_builds.point import Point, require_one_line
from flagopt.host.packages import host_architecture
from flagopt.model.candidate import Flags
from flagopt.model.platform import architecture
from flagopt.model.report import Report

_HERE = Path(__file__).parent
_USAGE = (
    "Use: meson setup --native-file THIS_FILE, or when cross-compiling, as the last --cross-file.",
    "It names the compiler, in place of CC and of other machine files. Their options, such as c_args, stay.",
)


def render(report: Report) -> str:
    point = Point.of(report)
    drivers = _drivers(point)
    checks = check_functions(point) + "\n" + (_HERE / "meson_check.sh").read_text()
    lines = [
        "[constants]",
        *(f"flagopt_{language} = [{', '.join(map(_string, words))}]" for language, words in drivers.items()),
        "flagopt_launcher = ['sh', '-c', " + _string(_one_line(_script(point))) + ", 'flagopt']",
        "",
        "[binaries]",
        *(f"{language} = flagopt_launcher + flagopt_{language}" for language in drivers),
        "",
        "# Meson asks CMake for some dependencies, and CMake would not understand the launcher.",
        "[cmake]",
        "CMAKE_C_COMPILER = flagopt_c",
        "CMAKE_CXX_COMPILER = flagopt_cpp",
        "",
        "# The launcher runs the following once, to check the build's compiler and CPU.",
        *(f"#flagopt: {line}" for line in checks.splitlines() if line),
    ]
    return "\n".join([header(point, *_USAGE), *lines, ""])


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


FORMAT = Format(render, ".ini", one_point=True, remarks=left_to_the_user)
