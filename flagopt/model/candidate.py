"""A candidate: everything that the search decides about one build and its runs."""

import base64
import shlex
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from flagopt.model.command_line import Argument, CommandLine, split_params
from flagopt.model.flags import PROFILE_USE, Role

Flags = tuple[str, ...]

_MAX_COUNTS_BYTES = 2**26


@dataclass(frozen=True)
class Flag:
    """A compiler flag. One for all files reaches the link too, which compiles again under LTO."""

    words: Flags
    source: str | None = None
    """The one file that it is for, if it is not for all."""

    @property
    def text(self) -> str:
        """As a space spells it: `--param k=v` is `--param=k=v`."""
        return _as_one_word(self.words)

    def __str__(self) -> str:
        return f"{self.text} (for {self.source})" if self.source else self.text


@dataclass(frozen=True)
class LinkFlag:
    text: str
    """With its value after a space, if that is a word of its own."""

    @property
    def words(self) -> Flags:
        return tuple(split_params([self.text]))

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Define:
    macro: str
    value: str | None = None

    @property
    def words(self) -> Flags:
        return (self.text,)

    @property
    def text(self) -> str:
        return f"-D{self.macro}" if self.value is None else f"-D{self.macro}={self.value}"

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Variable:
    """For the environment of the program's runs."""

    name: str
    value: str

    def __str__(self) -> str:
        return f"{self.name}={self.value}"


BuildSetting = Flag | LinkFlag | Define
Setting = BuildSetting | Variable


@dataclass(frozen=True)
class Candidate:
    settings: tuple[Setting, ...] = ()
    """In order, since the last of two flags wins."""
    profile: Mapping[str, str] = field(default_factory=dict)
    """For a source file, what a training run counted: a .gcda file, deflated, in base64."""
    patches: Mapping[str, bytes] = field(default_factory=dict)
    """For a source file, a text to compile in its place. No trial has any: they only measure advice."""

    @classmethod
    def of(
        cls,
        flags: Iterable[str],
        files: Mapping[str, Flags] | None = None,
        variables: Mapping[str, str] | None = None,
        profile: Mapping[str, str] | None = None,
    ) -> "Candidate":
        """From a command line, as users give one and as a trial records one."""
        settings: list[Setting] = list(map(_setting, _arguments(flags)))
        settings += [Flag(each.words, source) for source, own in (files or {}).items() for each in _arguments(own)]
        settings += [Variable(name, value) for name, value in (variables or {}).items()]
        return cls(tuple(settings), profile or {})

    @cached_property
    def build_settings(self) -> list[BuildSetting]:
        """A repeated flag counts once, at its last place, unless each time adds something, as `-include` does."""
        given = [each for each in self.settings if not isinstance(each, Variable)]
        last = {each: index for index, each in enumerate(given)}
        return [
            each for index, each in enumerate(given) if last[each] == index or not Role.OVERRIDING.matches(each.text)
        ]

    @cached_property
    def flags(self) -> Flags:
        """The command line for the whole program, which is also what the link gets."""
        return tuple(word for each in self._for_all_files for word in each.words)

    @cached_property
    def compile_flags(self) -> Flags:
        return tuple(word for each in self._for_all_files if not isinstance(each, LinkFlag) for word in each.words)

    @cached_property
    def files(self) -> Mapping[str, Flags]:
        """For a source file, the flags that follow those for all files."""
        files: dict[str, Flags] = {}
        for each in self.settings:
            if isinstance(each, Flag) and each.source:
                files[each.source] = (*files.get(each.source, ()), *each.words)
        return files

    @property
    def defines(self) -> Mapping[str, str | None]:
        return {each.macro: each.value for each in self.settings if isinstance(each, Define)}

    @property
    def variables(self) -> Mapping[str, str]:
        return {each.name: each.value for each in self.settings if isinstance(each, Variable)}

    @property
    def options(self) -> Flags:
        """The flags for the whole program, without its defines."""
        return tuple(word for each in self._for_all_files if not isinstance(each, Define) for word in each.words)

    @property
    def trains(self) -> bool:
        return PROFILE_USE in self.flags

    @property
    def extras(self) -> list[str]:
        """In words, the variables and single files' flags, which a command line for the whole program leaves out."""
        variables = [str(each) for each in self.settings if isinstance(each, Variable)]
        return [*variables, *(f"{source}: {shlex.join(own)}" for source, own in self.files.items())]

    @property
    def description(self) -> str:
        return "; ".join([shlex.join(self.flags), *self.extras, *(["with a profile"] if self.profile else [])])

    def flags_of(self, source: str) -> Flags:
        return (*self.compile_flags, *self.files.get(source, ()))

    def plus(self, *settings: Setting) -> "Candidate":
        return replace(self, settings=(*self.settings, *settings))

    def with_build_settings(self, settings: Iterable[BuildSetting]) -> "Candidate":
        return replace(self, settings=(*settings, *(each for each in self.settings if isinstance(each, Variable))))

    def untrained(self) -> "Candidate":
        """A profile fits only the flags that it was made with."""
        return replace(self, profile={})

    @property
    def _for_all_files(self) -> list[BuildSetting]:
        given = (each for each in self.settings if not isinstance(each, Variable))
        return [each for each in given if not (isinstance(each, Flag) and each.source)]


def _arguments(flags: Iterable[str]) -> tuple[Argument, ...]:
    return CommandLine.parse(split_params(flags)).arguments


@lru_cache(maxsize=8192)
def _as_one_word(words: Flags) -> str:
    return " ".join(CommandLine.parse(words).texts)


def _setting(argument: Argument) -> BuildSetting:
    if Role.LINK_ONLY.matches(argument.text):
        return LinkFlag(" ".join(argument.words))
    if argument.name == "-D" and argument.value:
        macro, equals, value = argument.value.partition("=")
        return Define(macro, value if equals else None)
    return Flag(argument.words)


def suits_one_file(setting: Setting) -> bool:
    return isinstance(setting, Flag) and not Role.WHOLE_PROGRAM.matches(setting.text)


def pack_counts(gcda: bytes) -> str:
    return base64.b64encode(zlib.compress(gcda)).decode()


def unpack_counts(text: str) -> bytes:
    return zlib.decompressobj().decompress(base64.b64decode(text), _MAX_COUNTS_BYTES)
