"""What a project's makefiles suggest about an export. These are guesses, which a build then tests."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, pairwise
from pathlib import Path

_USUAL_NAMES = ("GNUmakefile", "makefile", "Makefile")
_MAKEFILE = re.compile(r"(?i)(gnu)?makefile(?!\.(in|am)$).*|.*\.(mk|mak|make|inc)")
_FLAG_VARIABLE = re.compile(r"\$[({](\w*(?:FLAGS|OPT|OPTS|OPTIONS)|OPT\w*)[)}]")
_RUNS_A_COMPILER = re.compile(r"\$[({](?!AM_V_)(\w*(?:CC|CXX|LD|LINK))[)}]|gcc|g\+\+|clang")
_OF_OTHER_TOOLS = re.compile(r"HOST|BUILD_|MAKEFLAGS|ASFLAGS|LIBTOOL")


def rules_of(tree: Path) -> str:
    paths = (path for path in sorted(tree.rglob("*")) if _MAKEFILE.fullmatch(path.name) and path.is_file())
    texts = (path.read_text(errors="replace") for path in paths)
    return "\n".join(text for text in texts if not text.startswith("# flagopt study")).replace("\\\n", " ")


def last_variables(rules: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The variables of flags that come last in the recipes that compile, and in those that link.

    In a recipe that has none, the compiler's variable can carry flags.
    """
    compiling, linking = set[str](), set[str]()
    for recipe in re.findall(r"(?m)^\t.*", rules):
        if (compiler := _RUNS_A_COMPILER.search(recipe)) and not _OF_OTHER_TOOLS.search(compiler[0]):
            names = [n for n in (compiler[1], *_FLAG_VARIABLE.findall(recipe)) if n and not _OF_OTHER_TOOLS.search(n)]
            if not {"-E", "-S", "-M", "-MM"} & (words := set(recipe.split())):
                (compiling if "-c" in words else linking).update(names[-1:])
    return tuple(sorted(compiling)), tuple(sorted(linking))


def sets_flags_for_targets(rules: str) -> bool:
    return bool(re.search(r"(?m)^[^\t#=\n][^#=\n]*:[ \t]*(\w+[ \t]+)*(C|CXX|LD)FLAGS\s*[+:?]*=", rules))


def target_of(path: Path, cwd: Path) -> str:
    """The target that makes `path`. Libtool's are notes that stand for what it hides in .libs."""
    folder = path.parent.parent if path.parent.name == ".libs" else path.parent
    if path.suffix == ".o" and (folder / f"{path.stem}.lo").exists():
        path = folder / f"{path.stem}.lo"
    elif folder != path.parent:
        notes = (note for note in sorted(folder.glob("*.la")) if path.name in note.read_text(errors="replace"))
        path = next(notes, folder / path.name) if path.suffix else folder / path.name
    return os.path.relpath(path, cwd)


def started_by(command: str, cwd: Path, compiled_in: Sequence[Path]) -> list[Path]:
    """The makefiles that `command` gives to make. For a script, those that lie nearest to where it compiled."""
    named = []
    for part in re.split(r"&&|[;\n]", command):
        with suppress(ValueError):
            words = shlex.split(part.strip("() "))
            if words[:1] == ["cd"] and words[1:]:
                cwd = cwd / words[1]
            elif any(Path(word).name in ("make", "gmake") for word in words):
                folder = cwd.joinpath(*_values(words, "-C", "--directory"))
                named += [folder / name for name in _values(words, "-f", "--file")[-1:]] or _makefile_in(folder)
    nearest = ([path for top in (each, *each.parents) for path in _makefile_in(top)][:1] for each in compiled_in)
    return [Path(os.path.normpath(path)) for path in named or chain(*nearest)]


def lasting(name: str, folder: Path) -> str:
    """Configure would undo an edit to the Makefile that it writes, so a GNUmakefile includes both."""
    path = folder / name
    is_generated = not path.is_file() or any(Path(f"{path}{suffix}").exists() for suffix in (".in", ".am"))
    return str(Path(name).with_name("GNUmakefile")) if is_generated and path.name == "Makefile" else name


def _makefile_in(folder: Path) -> list[Path]:
    return [folder / name for name in _USUAL_NAMES if (folder / name).is_file()][:1]


def _values(words: list[str], short: str, long: str) -> list[str]:
    apart = (value for option, value in pairwise(words) if option in (short, long))
    joined = (found[2] for word in words if (found := re.fullmatch(f"({short}|{long}=)(.+)", word)))
    return [*apart, *joined]
