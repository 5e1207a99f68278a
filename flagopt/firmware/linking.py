"""Linking past an overflow, and keeping what the linker said about memory."""

import os
import re
import shlex
import shutil
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from elftools.common.exceptions import ELFError

from flagopt.firmware.image import Image
from flagopt.host import elf

_SCRIPT = Path(__file__).with_name("linker.sh")
# The first four are ld's own words. The rest are what linker scripts say in an ASSERT on size.
_OVERFLOW = (
    "overflowed|will not fit|overlaps section|location counter backwards"
    "|(flash|ram|rom|stack|heap|memory|region) overflow"
    "|too (big|large)|exceed|not fit|doesn.t fit|not enough|insufficient|no (room|space)|out of (flash|ram|rom)"
)
_FOR_BARE_METAL = re.compile(r"(avr|.*-(elf|eabi))-ld")
_REFUSAL = "link-reports/refusal/said"
_FATAL = "undefined reference|multiple definition"
_FROM_THE_LINKER = re.compile(
    r"(?m)^(?:\S*\bld(?:\.bfd)?:(?: |(?=\S+:\d+ cannot move))|\S+:\([^)\n]*\): |\([^)\n]*\): )(.*[^:\n])$"
)


class LinkReport(NamedTuple):
    """What GNU ld wrote besides the image."""

    usage: str = ""
    """The table of --print-memory-usage."""
    said: str = ""
    map: str = ""
    image: bytes = b""
    """With its symbols, even if the build strips them."""
    command: tuple[str, ...] = ()
    """If the project's own build ran the linker: the folder that it ran in, and then its command line."""
    refusal: str = ""
    """What the project's own check of the image's size said, if that failed."""

    @property
    def size(self) -> int:
        return len(self.image) + len(self.map)


def errors_in(said: str) -> list[str]:
    """The linker's messages, other than warnings and notes."""
    messages = [*_FROM_THE_LINKER.findall(said), *re.findall(rf"(?m)^.*(?:{_FATAL}).*", said)]
    return [message for message in dict.fromkeys(messages) if not re.search(r"(?i)\b(warning|note):", message)]


def overflow_in(said: str) -> list[str]:
    """The linker's messages that an image is too big, unless something worse is wrong with it too."""
    if re.search(_FATAL, said):
        return []
    return [message for message in errors_in(said) if re.search(_OVERFLOW, message, re.IGNORECASE)]


def watch_links(place: Path, linker: str | None, env: Mapping[str, str], others: Iterable[str] = ()) -> dict[str, str]:
    """What to add to a build's `env`, so that its links get past an overflow and leave reports below `place`.

    GCC runs a `real-ld` that it finds through COMPILER_PATH, however the build calls GCC. So no command changes.
    `others` are further linkers that the build may find on PATH and run itself.
    """
    folder, reports = place / "linker", place / "link-reports"
    folder.mkdir()
    reports.mkdir()
    linker = linker or "ld"
    settings = {
        "PATH": os.environ.get("PATH", os.defpath),
        "reports": str(reports),
        "overflow": _OVERFLOW,
        "fatal": _FATAL,
    }
    by_name = Path(linker).name if Path(linker).name != "ld" else "flagopt-ld"
    for name, real in {**{each: each for each in others}, "real-ld": linker, by_name: linker}.items():
        lines = [f"{key}={shlex.quote(value)}\n" for key, value in {**settings, "linker": real}.items()]
        (folder / name).write_text(f"#!/bin/sh\n{''.join(lines)}{_SCRIPT.read_text()}", errors="surrogateescape")
        (folder / name).chmod(0o755)
    inherited = {**os.environ, **env}
    paths = {name: filter(None, (str(folder), inherited.get(name))) for name in ("COMPILER_PATH", "PATH")}
    return {"LD": str(folder / by_name), **{name: os.pathsep.join(each) for name, each in paths.items()}}


def watch_any_link(place: Path, env: Mapping[str, str]) -> dict[str, str]:
    """The same, for a build whose compiler is not known yet."""
    linkers = {path.name for each in os.get_exec_path() for path in Path(each).glob("*-ld")}
    paths = watch_links(place, None, env, filter(_FOR_BARE_METAL.fullmatch, linkers))
    return {name: paths[name] for name in ("COMPILER_PATH", "PATH")}


def watched_link(place: Path, image: bytes) -> LinkReport:
    """The report of the latest link below `place` that made `image`, which may since have been given a checksum."""
    wanted, refusal = _extents(image), noted_refusal(place)
    linked = sorted(place.glob("link-reports/*/image"), key=lambda path: -path.stat().st_mtime_ns)
    for path in linked:
        with suppress(ELFError):
            if _extents(data := path.read_bytes()) == wanted:
                files = (path.with_name(name) for name in ("usage", "said", "map"))
                usage, said, text = (each.read_text(errors="replace") if each.exists() else "" for each in files)
                command = os.fsdecode(path.with_name("command").read_bytes()).split("\0")[:-1]
                return LinkReport(usage, said, text, data if elf.is_stripped(image) else image, tuple(command), refusal)
    return LinkReport(image=image, refusal=refusal)


def restore_images(place: Path, suffixes: Container[str] | None = None) -> bool:
    """Whether any was linked. Make deletes one that only leads to a .hex file, or whose rule goes on to fail."""
    linked = sorted(place.glob("link-reports/*/linked"), key=lambda path: -path.stat().st_mtime_ns)
    for kept in linked:
        image = Path(os.fsdecode(kept.with_name("path").read_bytes()).rstrip("\0"))
        if not image.exists() and image.parent.is_dir() and (suffixes is None or image.suffix in suffixes):
            shutil.copy2(kept, image)
    return bool(linked)


def note_refusal(place: Path, said: str) -> None:
    (place / _REFUSAL).parent.mkdir()
    (place / _REFUSAL).write_text(said)


def noted_refusal(place: Path) -> str:
    return (place / _REFUSAL).read_text() if (place / _REFUSAL).exists() else ""


def _extents(image: bytes) -> set[tuple[int, int]]:
    return {(section.address, section.size) for section in Image(image).sections.values()}


def forget_links(place: Path) -> None:
    for report in place.glob("link-reports/*"):
        shutil.rmtree(report)
