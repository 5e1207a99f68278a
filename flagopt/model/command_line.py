"""Reading a command line of GCC or Clang. Every option stays with its value, and no word is lost."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from flagopt.model.flags import Role

Words = tuple[str, ...]

CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".CPP")
SOURCE_SUFFIXES = (".c", ".i", ".s", ".S", *CXX_SUFFIXES)

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".H", ".h++")

_VALUE_ATTACHED = "-o -x -I -D -U -L -l -T -B -MF -MT -MQ -MJ -isystem -iquote -idirafter -isysroot".split()
_VALUE_AFTER_EQUALS = "--param --sysroot --specs --target --config -Ttext -Ttext-segment -Tdata -Tbss".split()
_OTHER_NAMES = {"-specs": "--specs", "-target": "--target", "--output": "-o", "--include": "-include"}
TAKE_A_VALUE = frozenset(
    (
        *_VALUE_ATTACHED,
        *_VALUE_AFTER_EQUALS,
        *_OTHER_NAMES,
        *"-u -z -e -A -G -include -imacros -include-pch -iprefix -iwithprefix -iwithprefixbefore -imultilib".split(),
        *"-Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm -dumpbase -dumpbase-ext -dumpdir".split(),
        *"-isystem-after -cxx-isystem -ivfsoverlay -resource-dir -gcc-toolchain".split(),
        *"-serialize-diagnostics -rpath -aux-info -wrapper".split(),
    )
)
"""The options whose value may be the next word."""
_ATTACHED = re.compile(
    rf"(?s)({'|'.join((*_VALUE_AFTER_EQUALS, *_OTHER_NAMES))})=(.*)|({'|'.join(_VALUE_ATTACHED)})(.+)"
)

_OUTPUTS = {"-o", "-c", "-MF", "-MT", "-MQ", "-MJ", "-MD", "-MMD", "-MP", "-save-temps", "-fstack-usage"}
_EARLY_STOPS = {"-c", "-S", "-E", "-M", "-MM"}


class Tool(NamedTuple):
    """A program that the compiler passes options on to."""

    as_list: str
    one_by_one: str
    take_a_value: Collection[str]
    """Of its options, those that flagopt reads or drops, by their names without dashes."""
    outputs: Collection[str]


_LINKER_OUTPUTS = ("Map", "dependency-file", "out-implib")
LINKER = Tool("-Wl,", "-Xlinker", (*_LINKER_OUTPUTS, *"T script L z u e wrap rpath".split()), _LINKER_OUTPUTS)
PREPROCESSOR = Tool("-Wp,", "-Xpreprocessor", ("MD", "MMD", "MF", "MT", "MQ"), ("MD", "MMD", "MF", "MT", "MQ", "MP"))
STRIPPING = ("s", "strip-all")
"""The linker's options that leave out the symbols."""


@dataclass(frozen=True)
class Argument:
    """An option with its value, or an input file."""

    words: Words
    """As they were given."""
    name: str
    """Empty for an input. For an option outside `TAKE_A_VALUE`, the whole word."""
    value: str = ""

    @property
    def text(self) -> str:
        """As one word, in one spelling: `--param=k=v`, `-Ifolder`, or with a space, as in `-mllvm -x=1`."""
        if not (self.name and self.value):
            return " ".join(self.words)
        between = "" if self.name in _VALUE_ATTACHED else "=" if self.name in _VALUE_AFTER_EQUALS else " "
        return f"{self.name}{between}{self.value}"

    @property
    def is_source(self) -> bool:
        return not self.name and self.value.endswith(SOURCE_SUFFIXES)


class PassedOption(NamedTuple):
    """An option for a `Tool`. It and its value may be spread over several arguments."""

    name: str
    """Without dashes. Empty for an input."""
    value: str
    places: tuple[tuple[int, int], ...]
    """For each of its words, the index of the argument and the index within that."""


@dataclass(frozen=True)
class CommandLine:
    """What follows the compiler's name."""

    arguments: tuple[Argument, ...]

    @classmethod
    def parse(cls, argv: Iterable[str]) -> "CommandLine":
        words = iter(argv)
        return cls(tuple(_argument(word, words) for word in words))

    @property
    def words(self) -> Words:
        return tuple(word for each in self.arguments for word in each.words)

    @cached_property
    def texts(self) -> Words:
        return tuple(each.text for each in self.arguments)

    def has(self, *names: str) -> bool:
        return any(each.name in names for each in self.arguments)

    def values(self, *names: str) -> list[str]:
        return [each.value for each in self.arguments if each.name in names]

    def last(self, name: str) -> str | None:
        return next(reversed(self.values(name)), None)

    @property
    def links(self) -> bool:
        return not (self.has(*_EARLY_STOPS) or self.precompiles)

    @cached_property
    def precompiles(self) -> bool:
        """Whether it makes a precompiled header, which needs no `-c`."""
        inputs = self.values("")
        is_header = any(each.endswith("-header") for each in self.values("-x")) or "-emit-pch" in self.values("-Xclang")
        is_header = is_header or all(name.endswith(HEADER_SUFFIXES) for name in inputs)
        return bool(inputs) and is_header and not self.has(*_EARLY_STOPS - {"-c"}, "-fsyntax-only")

    @property
    def sources(self) -> list[str]:
        any_suffix = (self.has("-c") and self.has("-x")) or self.precompiles
        return [each.value for each in self.arguments if each.is_source or (any_suffix and not each.name)]

    @property
    def options(self) -> Words:
        """Without inputs and libraries."""
        return tuple(word for each in self.arguments if each.name not in ("", "-l") for word in each.words)

    @property
    def machine_flags(self) -> Words:
        return Role.MACHINE.among(self.texts)

    @property
    def sysroot(self) -> Path | None:
        return Path(named) if (named := self.last("--sysroot")) else None

    def linker_values(self, *names: str) -> list[str]:
        """Of the linker's options of these names. The compiler passes on `-T`, `-L`, `-u`, `-z` and `-e` by itself."""
        passed = (each.value for each in self.passed_to(LINKER) if each.name in names)
        return [*self.values(*(f"-{name}" for name in names if len(name) == 1)), *passed]

    @property
    def linker_scripts(self) -> list[str]:
        return self.linker_values("T", "script")

    def passed_to(self, tool: Tool) -> Iterator[PassedOption]:
        words = (
            ((index, place), word)
            for index, argument in enumerate(self.arguments)
            for place, word in enumerate(_passed_words(argument, tool))
        )
        for place, word in words:
            name, equals, value = word.lstrip("-").partition("=")
            if not word.startswith("-"):
                yield PassedOption("", word, (place,))
            elif name in tool.take_a_value and not equals:
                second, value = next(words, (place, ""))
                yield PassedOption(name, value, (place, second))
            elif word[1:2] in ("T", "L", "z") and not re.fullmatch(r"T(text|\w*data|bss)(-segment)?", name):
                yield PassedOption(word[1], word[2:].removeprefix("="), (place,))
            else:
                yield PassedOption(name, value, (place,))

    def without(self, names: Collection[str], tool: Tool | None = None) -> "CommandLine":
        """Without the compiler's options of these names, or a tool's. The others in the same `-Wl,` list stay."""
        if tool is None:
            return CommandLine(tuple(each for each in self.arguments if each.name not in names))
        dropped = {place for each in self.passed_to(tool) if each.name in names for place in each.places}
        words: list[str] = []
        for index, argument in enumerate(self.arguments):
            passed = _passed_words(argument, tool)
            left = [word for place, word in enumerate(passed) if (index, place) not in dropped]
            if left == passed:
                words += argument.words
            elif left:
                words.append(tool.as_list + ",".join(left))
        return CommandLine.parse(words)

    def without_outputs(self) -> "CommandLine":
        """Without what says where the result and its by-products go, which is for whoever runs the command again."""
        return self.without(_OUTPUTS).without(LINKER.outputs, LINKER).without(PREPROCESSOR.outputs, PREPROCESSOR)

    def keeping_symbols(self) -> "CommandLine":
        return self.without(("-s",)).without(STRIPPING, LINKER)


def _argument(word: str, following: Iterator[str]) -> Argument:
    if word in TAKE_A_VALUE:
        value = next(following, None)
        return Argument((word,) if value is None else (word, value), _OTHER_NAMES.get(word, word), value or "")
    if attached := _ATTACHED.fullmatch(word):
        name, value = attached.group(1, 2) if attached[1] else attached.group(3, 4)
        return Argument((word,), _OTHER_NAMES.get(name, name), value)
    return Argument((word,), word) if word.startswith("-") else Argument((word,), "", word)


def _passed_words(argument: Argument, tool: Tool) -> list[str]:
    if argument.name.startswith(tool.as_list):
        return argument.name.split(",")[1:]
    return [argument.value] if argument.name == tool.one_by_one else []


def split_params(flags: Iterable[str]) -> Iterator[str]:
    """The words of argv for flags that a space, or `Argument.text`, spells with a space."""
    for flag in flags:
        name, space, value = flag.partition(" ")
        yield from (name, value) if space and name in TAKE_A_VALUE else (flag,)


def join_params(argv: Iterable[str]) -> Words:
    """Each option with its value as one word, which is how a space and the table of flags spell it."""
    return CommandLine.parse(split_params(argv)).texts
