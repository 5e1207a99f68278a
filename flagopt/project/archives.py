"""Reading a static library."""

import os
from collections.abc import Iterator
from pathlib import Path


def members(archive: Path) -> Iterator[tuple[str, bytes]]:
    """Of an `ar` archive, ordinary or thin. `ar x` would lose members that share a name."""
    data, at, long_names = archive.read_bytes(), 8, b""
    thin = data.startswith(b"!<thin>")
    while at + 60 <= len(data):
        name, size = data[at : at + 16].strip(), int(data[at + 48 : at + 58])
        is_index = name in (b"/", b"//", b"/SYM64/")
        contents = data[at + 60 : at + 60 + size] if is_index or not thin else b""
        at += 60 + len(contents) + len(contents) % 2
        if name == b"//":
            long_names = contents
        elif not is_index:
            name = long_names[int(name[1:].split()[0].rstrip(b"/")) :].partition(b"\n")[0] if name[:1] == b"/" else name
            member = os.fsdecode(name.removesuffix(b"/"))
            yield member, (archive.parent / member).read_bytes() if thin else contents
