"""Which source file each instruction came from, by the image's line table. Inlined code stays its own file's."""

import io
import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise, takewhile

from elftools.elf.elffile import ELFFile


class SourceLines:
    def __init__(self, image: bytes, sources: Sequence[str]) -> None:
        """`sources` are the names to go by. Code from a header counts for the source whose code it follows."""
        self._image, self._sources = image, sources

    def shares(self, address: int, size: int) -> Counter[str]:
        """The bytes of a function, by file. It is empty if the table does not know the function."""
        starts, files = self._rows
        first, last = bisect_right(starts, address), bisect_right(starts, address + size - 1)
        shares = Counter[str]()
        if first and starts[first - 1] == address:
            edges = pairwise([address, *starts[first:last], address + size])
            for (start, end), file in zip(edges, files[first - 1 : last], strict=True):
                shares[file] += end - start
        return shares

    @cached_property
    def _rows(self) -> tuple[list[int], list[str]]:
        rows = sorted(dict(self._decoded()).items())
        return [address for address, _ in rows], [file for _, file in rows]

    def _decoded(self) -> Iterator[tuple[int, str]]:
        elf = ELFFile(io.BytesIO(self._image))
        if not elf.has_section(".debug_line"):
            return
        dwarf = elf.get_dwarf_info()
        for program in filter(None, map(dwarf.line_program_for_CU, dwarf.iter_CUs())):
            shift = 0 if program["version"] >= 5 else 1
            folders = [b""] * shift + list(program["include_directory"])
            paths = (os.fsdecode(folders[each.dir_index] + b"/" + each.name) for each in program["file_entry"])
            names = dict(enumerate((most_alike(path, self._sources) for path in paths), shift))
            sequence: list[tuple[int, str]] = []
            for state in (entry.state for entry in program.get_entries() if entry.state):
                if state.end_sequence:
                    # The linker moves the lines of code that it has discarded to address 0.
                    yield from sequence if sequence and sequence[0][0] else ()
                    sequence = []
                elif file := names.get(state.file) or (sequence and sequence[-1][1]):
                    sequence.append((state.address, file))


def most_alike(path: str, among: Iterable[str]) -> str | None:
    """The one that has the most of its path in common with `path`, from the end."""

    def common(other: str) -> int:
        pairs = zip(reversed(other.split("/")), reversed(path.split("/")), strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

    name = "/" + path.rpartition("/")[2]
    return max(
        (each for each in among if f"/{each}".endswith(name)), key=lambda each: (common(each), -len(each)), default=None
    )
