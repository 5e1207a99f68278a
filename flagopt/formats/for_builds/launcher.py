"""A point as a shell script that stands in front of the compiler.

No variable of Make, CMake or Meson comes last on every command, and none can leave a file out. A launcher does both,
as the trials did.
"""

import re
import shlex
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

from flagopt.formats.exports.base import comment
from flagopt.formats.for_builds.header import title
from flagopt.formats.for_builds.point import FileRule, Point
from flagopt.host.files import digest
from flagopt.model.candidate import Flags
from flagopt.model.command_line import SOURCE_SUFFIXES, TAKE_A_VALUE
from flagopt.model.platform import architecture

# The launcher drops what stands between these. Together they leave the preprocessor as it was.
BEGIN, END = "-DFLAGOPT", "-UFLAGOPT"
_USUAL_NAMES = ("cc", "c++", "gcc", "g++", "clang", "clang++")
_PATTERNS = {"arm": "arm[!6]*|thumb*", "aarch64": "aarch64*|arm64*"}


def launcher(point: Point) -> str:
    """Without a first line."""
    data = flag_functions(point) + _rule_test(point) + f"compiler_names='{' '.join(compiler_names(point))}'\n"
    rest = f"{check_functions(point)}\n{_word_tests()}\n{shipped('launcher.sh')}"
    return f"{data}edition={digest((data + rest).encode(errors='surrogateescape'))[:16]}\n{rest}"


def flag_functions(point: Point, quote: Callable[[str], str] = shlex.quote) -> str:
    """Each runs its arguments with the flags after them. A compile's depend on `$source` and `$folder`.

    `is_left_alone` says whether `$output` belongs to another image.
    """

    def run(flags: Flags, profile: str | None = None) -> str:
        return " ".join(['"$@"', *map(quote, flags), *([f'-dumpbase "$folder/{profile}"'] if profile else [])])

    alike = groupby(point.rules, key=lambda rule: run(rule.flags, rule.profile))
    cases = "".join(f"    {_pattern(list(rules), quote)}) {command} ;;\n" for command, rules in alike)
    compiling = f" {run(point.compile_flags)}; "
    if cases:
        compiling = f"\n    case $source in\n{cases}    *) {run(point.compile_flags)} ;;\n    esac\n"
    others = " | ".join(f"*{quote(ending)}" for ending in point.form.left_alone) if point.form else ""
    return (
        f"with_compile_flags() {{{compiling}}}\nwith_link_flags() {{ {run(point.link_flags)}; }}\n"
        f"is_left_alone() {{ {f'case $PWD/$output in {others}) ;; *) false ;; esac' if others else 'false'}; }}\n"
    )


def check_functions(point: Point) -> str:
    """`identify` and `check`, which compare a build's compiler and CPU with the study's."""
    facts = {
        "tuned_compiler": re.sub(r"[^ -~]", "?", point.compiler),
        "tuned_family": re.sub(r"\W", "", point.context.compiler),
        "tuned_version": re.sub(r"[^\d.]", "", point.context.compiler_version),
        "tuned_cpus": " ".join(point.cpus),
        "sets_cpu": "yes" if any(flag.startswith("-mcpu=") for flag in point.link_flags) else "",
    }
    arch = architecture(point.triple)
    is_linux = '[ "${1#*linux}" != "$1" ]' if "linux" in point.triple else '[ "${1#*linux}" = "$1" ]'
    same = f"case $1 in {_PATTERNS.get(arch, f'{arch}-*')}) {is_linux} ;; *) false ;; esac" if point.triple else "true"
    lines = (f"{name}={shlex.quote(value)}\n" for name, value in facts.items())
    return f"{''.join(lines)}is_tuned_machine() {{ {same}; }}\n\n{shipped('check.sh')}"


def compiler_names(point: Point) -> list[str]:
    """Those by which a build may call the study's compiler."""
    prefix = point.triple.replace("-unknown", "")
    words = (word for driver in point.context.built_with.drivers.values() for word in driver)
    own = [Path(word).name for word in (*words, point.context.compiler_command)]
    names = (*_USUAL_NAMES, *(f"{prefix}-{name}" for name in _USUAL_NAMES[:4] if prefix), *own)
    return [
        name
        for name in dict.fromkeys(names)
        if re.fullmatch(r"([\w.+-]+-)?(g?cc|[gc]\+\+|clang(\+\+)?)(-[\d.]+)?", name)
    ]


def launcher_file(point: Point, suffix: str, body: str) -> tuple[str, str]:
    """The name and the text of the file that an export includes, to keep its own few lines readable."""
    return f"flagopt-launcher-{point.trial.uid[:8]}{suffix}", comment([title(point), "Generated. Do not edit."]) + body


def shipped(name: str) -> str:
    return Path(__file__).with_name(name).read_text()


def _word_tests() -> str:
    """The script tells options from inputs as `CommandLine` does."""
    sources = "|".join(f"*{suffix}" for suffix in (*SOURCE_SUFFIXES, ".ii", ".sx", ".asm"))
    return (
        f"is_source() {{ case $1 in -*) false ;; {sources}) ;; *) false ;; esac; }}\n"
        f"takes_a_word() {{ case $1 in {'|'.join(sorted(TAKE_A_VALUE))}) ;; *) false ;; esac; }}\n"
    )


def _rule_test(point: Point) -> str:
    if not point.rules:
        return "has_rules=''\n"
    return (
        f"has_rules=yes\nhas_rule() {{ case $source in {_pattern(point.rules, shlex.quote)}) ;; *) false ;; esac; }}\n"
    )


def _pattern(rules: list[FileRule], quote: Callable[[str], str]) -> str:
    return " | ".join(f"*{quote(rule.ending)}" for rule in rules)
