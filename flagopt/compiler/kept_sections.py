"""Asking the linker which input sections its script keeps, whether or not anything refers to them.

It is given empty stand-ins for the objects, with the same paths and section names, and told to collect garbage.
Nothing refers to any of their sections, so those that it does not remove are the kept ones.
"""

import os
import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from flagopt.compiler.toolchain import Toolchain, compiler_environment
from flagopt.firmware.image import Image
from flagopt.firmware.layout import Input
from flagopt.host.files import scratch_folder
from flagopt.host.site import HOST

_MEMBER = re.compile(r"(.+)\((.+)\)$")
_REMOVED = re.compile(
    r"removing unused section (?:(?:from )?'(.+)' in file '(.+)'|(.+):\((.+)\))$", re.MULTILINE | re.IGNORECASE
)
_IS_AN_INPUT = re.compile(r"-l|-flto|-plugin-opt|@|[^-].*\.(o|obj|a|so[\d.]*|[csS]|cc|cpp)$")
_NAMES_A_FILE = re.compile(r"(-[TLB]|--script=|--?specs=|--just-symbols=|--version-script=|)([^-].*)")
_PROGRAM_DATA, _STRINGS, _ALLOCATED = 1, 3, 2


class LinkCommand(NamedTuple):
    cwd: Path
    words: Sequence[str]
    """Its inputs may be among them."""
    linker: str | None = None
    """If it is run directly, and not through the compiler."""


def kept_sections(toolchain: Toolchain, link: LinkCommand, image: Image, inputs: Iterable[Input]) -> frozenset[Input]:
    """Those of `inputs` that the `link` which made `image` keeps. If the linker does not say, that is all of them."""
    by_file = defaultdict(set)
    for file, section in inputs:
        by_file[file].add(section)
    with scratch_folder() as folder:
        # A script may name a file by its path from where the link runs, which may lead upwards.
        cwd = folder.joinpath(*"_" * (1 + max(file.count("..") for file in by_file)))
        cwd.mkdir(parents=True)
        paths = {file: f"{folder}{file}" if file.startswith("/") else file for file in by_file}
        files = _stand_ins(toolchain, {paths[file]: sorted(names) for file, names in by_file.items()}, image, cwd)
        words = [_anchored(word, link.cwd) for word in _options(link.words)]
        asking = ["--whole-archive", *files, "--no-whole-archive", "--gc-sections", "--print-gc-sections"]
        asking += ["--noinhibit-exec", f"-Map={folder / 'map'}"]
        passed = asking if link.linker else [word for each in asking for word in ("-Xlinker", each)]
        program = [link.linker] if link.linker else [*toolchain.driver(), "-nostdlib"]
        argv = [*program, f"-L{link.cwd}", *words, *passed, "-o", str(folder / "out")]
        finished = HOST.run(argv, cwd=cwd, env=compiler_environment(folder))
    said = _REMOVED.findall(f"{finished.output}\n{finished.error_text}")
    removed = {(gnu_file or file, gnu_section or section) for gnu_section, gnu_file, file, section in said}
    every = (Input(file, name) for file, names in by_file.items() for name in names)
    return frozenset(each for each in every if (paths[each.file], each.section) not in removed)


def _options(words: Sequence[str]) -> Iterator[str]:
    """Without the link's inputs and output."""
    for previous, word, following in zip(("", *words), words, (*words[1:], ""), strict=False):
        is_input = _IS_AN_INPUT.match(following if word == "-Xlinker" else word)
        if not (is_input or word in ("-o", "-plugin") or previous in ("-o", "-plugin", "-l")):
            yield word


def _anchored(word: str, cwd: Path) -> str:
    """With the files that it names made absolute."""
    if word.startswith("-Wl,"):
        return ",".join(["-Wl", *(_anchored(part, cwd) for part in word.split(",")[1:])])
    match = _NAMES_A_FILE.fullmatch(word)
    return f"{match[1]}{cwd / match[2]}" if match and len(word) < 256 and (cwd / match[2]).exists() else word


def _stand_ins(toolchain: Toolchain, sections: dict[str, list[str]], like: Image, cwd: Path) -> list[str]:
    """The objects and archives to link, as the real link named them."""
    objects, archives = [], defaultdict(list)
    for file, names in sections.items():
        if member := _MEMBER.match(file):
            path = cwd / f"{member[1]}.members" / PurePath(member[2]).name
            archives[member[1]].append(path)
        else:
            path = cwd / file
            objects.append(file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(_object_with(names, like)))
    for archive, members in archives.items():
        HOST.run([toolchain.tool("ar") or "ar", "rcs", archive, *members], cwd=cwd, env={})
    return [*objects, *archives]


def _object_with(sections: Sequence[str], like: Image) -> Iterator[bytes]:
    """An object file for the same machine, with a byte in each section. An assembler would cost a process for each."""
    order, word = ">" if like.is_big_endian else "<", "Q" if like.word_size == 8 else "I"
    header, entry = struct.Struct(f"{order}16sHHI3{word}I6H"), struct.Struct(f"{order}II4{word}II2{word}")
    names = [b"", *(os.fsencode(name) for name in (*sections, ".shstrtab"))]
    text = header.size + len(names) * entry.size
    sizes = header.size, 0, 0, entry.size, len(names), len(names) - 1
    yield header.pack(like.data[:7], 1, like.machine, 1, 0, 0, header.size, like.flags, *sizes)
    yield bytes(entry.size)
    table, offset = b"\0".join(names) + b"\0", 1
    for name in names[1:-1]:
        yield entry.pack(offset, _PROGRAM_DATA, _ALLOCATED, 0, text, 1, 0, 0, 1, 0)
        offset += len(name) + 1
    yield entry.pack(offset, _STRINGS, 0, 0, text, len(table), 0, 0, 1, 0)
    yield table
