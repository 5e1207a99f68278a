"""A project's own check of its firmware's size, which fails the build once the image has been linked."""

import re
from pathlib import Path

from flagopt.compiler.steps import StepFailed
from flagopt.firmware.linking import note_refusal, restore_images
from flagopt.model.trial import Status

_TOO_BIG = re.compile(
    r"(?i)too (big|large|much)|exceed|overflow|(not|n.t) fit|(larger|bigger|greater|more) than|no (room|space)"
    r"|not enough|\bover(size\w*)?\b|\blimit\b|budget|\bmax(imum)?\b|\d ?> ?\d|size check"
    r"|\d ?(bytes|ki?b)\b|\bsize\b.*\d"
)
_COMPARES = re.compile(r"(?i) -[lg][et] |(check|verify|assert)[\w-]*size|size[\w-]*(check|limit)")
_FAILED_RECIPE = re.compile(r"\*\*\* \[(.+?):(\d+): ")
_FAILED_COMMAND = re.compile(r"(?m)^FAILED: .*\n(.*)")
_FROM_A_BUILD_TOOL = re.compile(r"g?make\b|ninja:|INFO:|\[ *\d+(/\d+|%)\]|.* -o |\s*$")
_FROM_A_COMPILER = re.compile(r"(?m):\d+: (fatal )?error: |ld returned \d|linker command failed|: not found$")
_LAST_LINES = 4


class TooBig(StepFailed):
    """The image is there all the same."""


def as_too_big(stop: StepFailed, place: Path, cwd: Path) -> TooBig | None:
    """If that is why a build in the private copy at `place` failed. Its links' reports then say so too."""
    if not (stop.finished and stop.failure.status is Status.COMPILE_ERROR):
        return None
    if (refusal := _refusal(stop.finished.output, stop.finished.error_text, cwd)) and restore_images(place):
        note_refusal(place, refusal)
        return TooBig(stop.failure)
    return None


def _refusal(output: str, errors: str, cwd: Path) -> str | None:
    if _FROM_A_COMPILER.search(f"{output}\n{errors}"):
        return None
    for text in (errors, output):
        lines = [line for line in _FAILED_COMMAND.sub("", text).splitlines() if not _FROM_A_BUILD_TOOL.match(line)]
        if told := [line for line in lines[-_LAST_LINES:] if _TOO_BIG.search(line) and not _COMPARES.search(line)]:
            return " ".join(told[-1].split())[:200]
    folders = [cwd, *cwd.glob("*/"), *map(Path, re.findall(r"Entering directory '(.+)'", output))]
    recipes = (_recipe(each / name, int(line)) for name, line in _FAILED_RECIPE.findall(errors)[:1] for each in folders)
    is_check = any(map(_COMPARES.search, (*_FAILED_COMMAND.findall(output), *recipes)))
    return "the build's own check of its size fails" if is_check else None


def _recipe(makefile: Path, line: int) -> str:
    lines = makefile.read_text(errors="replace").splitlines()[line - 1 :] if makefile.is_file() else []
    return "\n".join(lines).replace("\\\n", " ").partition("\n")[0]
