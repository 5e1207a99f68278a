"""Where flagopt keeps things, and writing files so that none is ever half there."""

import errno
import fcntl
import hashlib
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from flagopt.host.needed_files import NEEDED_FILES
from flagopt.model.errors import FlagoptError, InputError

_SCRATCH_PREFIX = "flagopt-scratch-"
_SHORTEST_PLACE = "/tmp"
KEPT_SCRATCH = ".kept"
"""The suffix of a scratch folder that is kept for the next command to use."""
_KEPT_SECONDS = 3600


def data_folder(name: str) -> Path:
    """`search_spaces` or `studies`: inside the installed package, or beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / "data" / name if (package / "data").is_dir() else package.parent / name


def cache_folder() -> Path:
    folder = Path(os.environ.get("FLAGOPT_CACHE") or platformdirs.user_cache_dir("flagopt"))
    folder = folder.expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot use {folder} as the cache: {error.strerror}",
            "Set FLAGOPT_CACHE to a folder that you can write to.",
        ) from None
    return folder


def with_tilde(path: Path) -> str:
    """For a file that is shared, in which a path must hold for other users."""
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)


def cached(kind: str, key: object, make: Callable[[], bytes]) -> Path:
    """A file in the cache that holds what `make` returns. It is made once for each `key`."""
    path = cache_folder() / kind / digest(ascii(key).encode())
    if not path.exists():
        data = make()
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, data)
    return path


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def file_identity(path: str | Path) -> tuple[str, int, int]:
    """Changes whenever the file does, at the price of one `stat`."""
    status = Path(path).stat()
    return str(Path(path).resolve()), status.st_size, status.st_mtime_ns


def write_whole(path: Path, data: bytes | Iterable[bytes], mode: int | None = None) -> None:
    """Write beside `path` and rename, so that a failure leaves the old file as it was. `mode` is for a new one."""
    pieces = [data] if isinstance(data, bytes) else data
    if path.exists() and not path.is_file():
        with path.open("wb") as device:  # A pipe or a device is written to, never replaced.
            device.writelines(pieces)
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("wb") as file:
            if path.exists():
                with suppress(PermissionError):
                    os.fchown(file.fileno(), path.stat().st_uid, path.stat().st_gid)
                shutil.copymode(path, draft)
            elif mode:
                draft.chmod(mode)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def scratch_place() -> str:
    return os.path.realpath(tempfile.gettempdir())


@contextmanager
def scratch_folder(as_if_in: str = "") -> Iterator[Path]:
    """`as_if_in` is another machine's `scratch_place`. The folder's path is then as long as it would be there."""
    place, length = scratch_place(), len(os.fsencode(as_if_in))
    place = _SHORTEST_PLACE if 0 < length < len(os.fsencode(place)) else place
    prefix = _SCRATCH_PREFIX + "_" * (length - len(os.fsencode(place)))
    with tempfile.TemporaryDirectory(None, prefix, place, ignore_cleanup_errors=True) as name, held_scratch(Path(name)):
        yield Path(name)


def enclosing_scratch(*paths: str | Path | None) -> list[Path]:
    """The scratch folder that each of `paths` lies in, for those that lie in one."""
    folders = (folder for path in filter(None, paths) for folder in (Path(path), *Path(path).parents))
    return [folder for folder in folders if folder.name.startswith(_SCRATCH_PREFIX)]


@contextmanager
def held_scratch(folder: Path) -> Iterator[None]:
    """A scratch folder is locked while in use, so that `remove_stale_scratch` leaves it alone."""
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT) and str(error.filename or folder).startswith(str(folder)):
            raise disk_full(folder.parent) from None
        raise
    finally:
        os.close(lock)
        if not folder.exists():
            NEEDED_FILES.note_deletion(folder)


def remove_stale_scratch() -> None:
    """Remove the scratch folders that a killed flagopt left behind."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_SCRATCH_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime < (_KEPT_SECONDS if folder.suffix == KEPT_SCRATCH else 5):
                continue  # Its owner may be about to lock it.
            lock = os.open(folder, os.O_RDONLY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
            finally:
                os.close(lock)


def disk_full(folder: Path) -> FlagoptError:
    return FlagoptError(
        f"there is no room to write in {folder}",
        "Free some space or set TMPDIR to another disk, then run the command again. No finished trial is lost.",
    )


def require_room(folder: Path) -> None:
    """Call this before recording a failure, so that a full disk is not taken for a fault of the candidate."""
    if shutil.disk_usage(folder).free < 2**20:
        raise disk_full(folder.parent)
