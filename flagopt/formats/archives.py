"""Reading some files out of a folder or an archive that may be damaged or hostile. Nothing is unpacked to disk."""

import gzip
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Self

from flagopt.model.errors import InputError

MAX_BYTES = 2**28
MAX_FILE_BYTES = 2**24
MAX_MEMBERS = 50_000
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError, OSError)

_Member = tuple[str, int, bool, Callable[[], bytes]]
"""Its name, its size, whether it is a link, and how to read it."""


def read_files(path: Path, wanted: Callable[[PurePosixPath], bool]) -> dict[PurePosixPath, bytes]:
    files, total = {}, 0
    members = _in_folder if path.is_dir() else _in_zip if zipfile.is_zipfile(path) else _in_tar
    try:
        for count, (text, size, is_link, read) in enumerate(members(path), 1):
            name = PurePosixPath(text.replace("\\", "/"))
            if name.is_absolute() or ".." in name.parts or is_link:
                raise InputError(
                    f"{path} has a link or a path that leaves its folder: {text[:80]!r}", "Nothing was imported."
                )
            total += size
            if total > MAX_BYTES or count > MAX_MEMBERS or (size > MAX_FILE_BYTES and wanted(name)):
                raise InputError(
                    f"{path} is too large to import",
                    f"The limits are {MAX_BYTES >> 20} MiB unpacked, {MAX_FILE_BYTES >> 20} MiB for a point, and "
                    f"{MAX_MEMBERS:,} files. Import one experiment at a time.",
                )
            if wanted(name):
                files[name] = read()
    except (*_DAMAGE, RuntimeError, ValueError) as error:
        cause = str(error).splitlines()[0].rstrip(":")
        fix = "Give a whole copy of a Collective Knowledge experiment, or of flagopt's JSON export."
        raise InputError(f"{path} is damaged, or not a tar or zip archive: {cause}", fix) from None
    return files


def _in_folder(folder: Path) -> Iterator[_Member]:
    for top, _, names in os.walk(folder):
        for path in (Path(top, name) for name in sorted(names)):
            outside = not path.resolve().is_relative_to(folder.resolve())
            if outside or path.is_file():
                yield (
                    str(folder.resolve().name / path.relative_to(folder)),
                    path.lstat().st_size,
                    outside,
                    path.read_bytes,
                )


def _in_zip(path: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            is_link = stat.S_ISLNK(info.external_attr >> 16)
            yield info.filename, info.file_size, is_link, partial(archive.read, info)


def _in_tar(path: Path) -> Iterator[_Member]:
    with tarfile.open(path, tarinfo=_Bounded) as archive:
        for info in archive:
            file = archive.extractfile(info) if info.isfile() else None
            yield info.name, info.size, not (info.isfile() or info.isdir()), file.read if file else bytes
        # tarfile takes a cut or a bad header for the end. Only zeros may follow, and reading them checks the CRC.
        assert archive.fileobj
        archive.fileobj.seek(archive.offset)
        rest = archive.fileobj.read(MAX_FILE_BYTES)
        if not rest or rest.strip(b"\0") or archive.fileobj.read(1):
            raise tarfile.ReadError("it does not end as an archive should")


class _Bounded(tarfile.TarInfo):
    """tarfile reads a header's extension whole, however large it claims to be."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        info = super().frombuf(buf, encoding, errors)
        if info.size > 2**16 and not (info.isfile() or info.isdir()):
            raise tarfile.ReadError("a header is too large")
        return info
