"""A change to the source that does better than a repair with flags, and the point that was measured with it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from flagopt.model.errors import InputError
from flagopt.model.trial import Trial


@dataclass(frozen=True)
class LineEdit:
    source: str
    """Relative to the manifest."""
    index: int
    before: str
    after: str
    """Both are read as Latin-1, which keeps any bytes."""


@dataclass(frozen=True)
class SourceRemedy:
    point: Trial
    """It is no trial of the study, whose sources lack the change."""
    edits: tuple[LineEdit, ...]

    def sources(self, folder: Path) -> dict[str, bytes]:
        """The files of the manifest's `folder` that it changes, with the change."""
        texts: dict[str, list[str]] = {}
        for edit in self.edits:
            path = folder / edit.source
            lines = texts.setdefault(edit.source, _lines(path.read_bytes()) if path.is_file() else [])
            if lines[edit.index : edit.index + 1] not in ([edit.before], [edit.after]):
                raise InputError(f"{edit.source} has changed since its remedy was measured", "Tune again.")
            lines[edit.index] = edit.after
        return {source: "\n".join(lines).encode("latin-1") for source, lines in texts.items()}


def line_edits(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> Iterator[LineEdit]:
    """Between texts that have as many lines."""
    for source, text in sorted(after.items()):
        pairs = enumerate(zip(_lines(before[source]), _lines(text), strict=True))
        yield from (LineEdit(source, index, old, new) for index, (old, new) in pairs if old != new)


def _lines(text: bytes) -> list[str]:
    return text.decode("latin-1").split("\n")
