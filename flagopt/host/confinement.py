"""Limiting where a child may write, with Linux's Landlock.

Landlock binds the thread that asks for it, and every process which that thread then starts. So a child is started
from a thread of its own, and needs no helper program.
"""

import ctypes
import os
import re
import stat
import struct
from collections.abc import Iterable
from enum import IntFlag
from functools import cache
from pathlib import Path

from flagopt.host.files import with_tilde
from flagopt.model.errors import FlagoptError

VARIABLE = "FLAGOPT_WRITABLE"
_HARMLESS_DEVICES = tuple(Path("/dev", name) for name in ("null", "zero", "full", "random", "urandom"))
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # The same on every architecture.
_ASK_VERSION = _PATH_BENEATH = 1
_SET_NO_NEW_PRIVS = 38
_libc = ctypes.CDLL(None, use_errno=True)

_DENIAL = re.compile(r"(?i)permission denied|\bEACCES\b")
_QUOTED_OR_BARE = re.compile(r"""['"`]([^'"`]+)['"`]|([^\s'"`:,()]+)""")
_ADVICE = "flagopt kept it from "


class _Access(IntFlag):
    WRITE_FILE = 1 << 1
    MAKE_OR_REMOVE = 0x1FF << 4
    MOVE = 1 << 13
    TRUNCATE = 1 << 14
    DEVICE_IOCTL = 1 << 15


@cache
def _restrictable() -> _Access:
    """Nothing before Linux 5.19, whose Landlock forbids moving a file even between two folders that it allows."""
    version = _libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), _ASK_VERSION)
    since = {
        _Access.WRITE_FILE | _Access.MAKE_OR_REMOVE | _Access.MOVE: 2,
        _Access.TRUNCATE: 3,
        _Access.DEVICE_IOCTL: 5,
    }
    return _Access(sum(access for access, first in since.items() if version >= first))


def is_available() -> bool:
    return bool(_restrictable())


def writable_on_this_machine() -> list[Path]:
    """What the user's compiler or emulator needs, whatever the project."""
    return [Path(each).expanduser().absolute() for each in os.environ.get(VARIABLE, "").split(":") if each]


def confine_thread(writable: Iterable[Path]) -> None:
    """From now on, this thread and its children can write only to these files, and below these folders."""
    if not is_available():
        return
    ruleset = _checked(_libc.syscall(_CREATE_RULESET, struct.pack("Q", _restrictable()), ctypes.c_size_t(8), 0))
    try:
        for path in (*_HARMLESS_DEVICES, *writable, *writable_on_this_machine()):
            _allow(ruleset, path)
        _checked(_libc.prctl(_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
        _checked(_libc.syscall(_RESTRICT_SELF, ruleset, 0))
    finally:
        os.close(ruleset)


def _allow(ruleset: int, path: Path) -> None:
    try:
        opened = os.open(path, os.O_PATH)
    except OSError:
        return  # A manifest is shared between machines, and this one may lack the folder.
    try:
        access = _restrictable()
        if not stat.S_ISDIR(os.fstat(opened).st_mode):
            access &= ~(_Access.MAKE_OR_REMOVE | _Access.MOVE)
        _checked(_libc.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", access, opened), 0))
    finally:
        os.close(opened)


def _checked(result: int) -> int:
    if result < 0:
        raise FlagoptError(
            f"cannot confine a command with Landlock: {os.strerror(ctypes.get_errno())}",
            "If flagopt runs in a sandbox or container, let it make Landlock's three system calls.",
        )
    return result


def advice(said: str, cwd: Path | None = None, writable: Iterable[Path] = ()) -> str:
    """What to tell the user if `said`, the output of a command that failed, shows that confinement stopped it."""
    allowed = [path.resolve() for path in (*writable, *writable_on_this_machine())]
    lines = said.splitlines() if is_available() else []
    for index in reversed([index for index, line in enumerate(lines) if _DENIAL.search(line)]):
        # A line begins with the tool's own name. CMake gives the path below its message.
        named = _paths_in(lines[index].split(": ", lines[index].count(": ") > 1)[-1], cwd)
        named = named or _paths_in(" ".join(lines[index + 1 : index + 3]), None)[:1]
        if outside := [path for path in named if not any(map(path.is_relative_to, allowed))]:
            return _advice_on(outside[-1])
        if not named:
            return (
                f"{_ADVICE}writing outside its own folders. If it needs another, such as /tmp or /dev/shm, "
                'add that at the top of the manifest: writable = ["/tmp"]'
            )
    return ""


def has_advice(text: str) -> bool:
    return _ADVICE in text


def _paths_in(text: str, cwd: Path | None) -> list[Path]:
    words = (quoted or bare for quoted, bare in _QUOTED_OR_BARE.findall(text))
    paths = (word for word in words if word.startswith("/") or (cwd and ("/" in word or os.path.lexists(cwd / word))))
    return [Path(os.path.realpath((cwd or Path()) / each)) for each in paths]


def _advice_on(path: Path) -> str:
    if path.is_char_device() or path.is_block_device():
        return f"{_ADVICE}the device {path}. Give a command that only builds, and does not flash or upload."
    folder = next(each for each in (path, *path.parents) if each.is_dir())
    return (
        f"{_ADVICE}writing to {path}, outside its private folders. If that is an output, give it a relative path. "
        "If it may be overwritten, as a cache may, add at the top of the manifest: "
        f'writable = ["{with_tilde(folder)}"]. '
        f"For flagopt init, set {VARIABLE} to that folder."
    )
