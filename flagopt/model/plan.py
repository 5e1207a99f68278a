"""Everything that a candidate decides: flags, and what cannot be said in flags."""

import base64
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

Flags = tuple[str, ...]
PROFILE_USE = "-fprofile-use"
OWN_BUILD = "your build as it stands"

_MAX_COUNTS_BYTES = 2**26
_SEPARATOR = "\n"
_VARIABLE, _FILE, _HOT = "+variable", "+file", "+hot"
_SEVERAL_WORDS = ("-mllvm ", f"{PROFILE_USE} ")
_WHOLE_PROGRAM: Flags = ("-Wl,", "-flto", "--param=lto-", "-mcpu", "-march", "-mfpu", "-D", "-no-pie", "-fno-pie")
_WHOLE_PROGRAM += ("-ffunction-sections", "-fdata-sections", "-fwhole-program", "-ftree-parallelize-loops", PROFILE_USE)


@dataclass(frozen=True)
class Plan:
    flags: Flags = ()
    files: Mapping[str, Flags] = field(default_factory=dict)
    """For a source file, flags that follow `flags`."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """For the program's environment."""
    profile: Mapping[str, str] = field(default_factory=dict)
    """For a source file, what a training run counted: a .gcda file, deflated, in base64."""

    @classmethod
    def of(cls, settings: Iterable[str]) -> "Plan":
        """From the settings of a space's options: flags, and the words that the functions below make."""
        parsed = [setting.split(_SEPARATOR) for setting in settings]
        flags = [_SEPARATOR.join(parts) for parts in parsed if parts[0] not in (_VARIABLE, _FILE, _HOT)]
        files: dict[str, list[str]] = {}
        if hot := next((parts[1:] for parts in parsed if parts[0] == _HOT), None):
            files = {name: [flag for flag in flags if not flag.startswith(_WHOLE_PROGRAM)] for name in hot}
            flags = ["-Os", *(flag for flag in flags if flag.startswith(_WHOLE_PROGRAM))]
        for _, name, flag in (parts for parts in parsed if parts[0] == _FILE):
            files.setdefault(name, []).append(flag)
        variables = {parts[1]: _SEPARATOR.join(parts[2:]) for parts in parsed if parts[0] == _VARIABLE}
        return cls(as_argv(flags), {name: as_argv(own) for name, own in files.items()}, variables)

    @property
    def trains(self) -> bool:
        return PROFILE_USE in self.flags

    def flags_of(self, source: str) -> Flags:
        return (*self.flags, *self.files.get(source, ()))


def as_argv(flags: Iterable[str]) -> Flags:
    return tuple(word for flag in flags for word in (flag.split() if flag.startswith(_SEVERAL_WORDS) else [flag]))


def variable_setting(name: str, value: str) -> str:
    return _SEPARATOR.join((_VARIABLE, name, value))


def file_setting(source: str, flag: str) -> str:
    return _SEPARATOR.join((_FILE, source, flag))


def hot_files_setting(sources: Iterable[str]) -> str:
    """The other settings then go to these files alone, and the rest of the program is made small."""
    return _SEPARATOR.join((_HOT, *sources))


def pack_counts(gcda: bytes) -> str:
    return base64.b64encode(zlib.compress(gcda)).decode()


def unpack_counts(text: str) -> bytes:
    return zlib.decompressobj().decompress(base64.b64decode(text), _MAX_COUNTS_BYTES)
