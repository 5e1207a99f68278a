"""A search space, and the ways between flags, candidates and genomes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from pydantic import TypeAdapter

from flagopt.model.candidate import Candidate, Flag, Flags, Setting, suits_one_file
from flagopt.model.command_line import join_params
from flagopt.model.flags import LEVEL, NO_FUSING, Safety, stem
from flagopt.space.option import Option, number_in

Genome = bytes
"""A candidate as strategies see it: for each option in order, an index into its `settings`."""
HOT_FILES = "hot files"
"""The option that gives the other flags to the hot files alone, and makes the rest of the program small."""


@dataclass(frozen=True)
class ParsedFlags:
    """A command line, sorted into what the space knows and what it does not."""

    flags: Flags
    settings: Mapping[str, str]
    """The flag that each option is set to. An option that is absent is left to the level."""
    extra: Flags


@dataclass(frozen=True)
class Scouted:
    """What trying changes on a part of the project has taught."""

    small: bool
    """Whether that was at the levels for size."""
    effects: Mapping[str, tuple[float, float]]
    """By change, the mean and the spread of what it is expected to do to the whole."""
    doubt: float = 1.0
    """From 0 to 1: how far those changes still count as untried."""


@dataclass(frozen=True)
class Space:
    name: str
    options: tuple[Option, ...]
    conflicts: tuple[Flags, ...] = ()
    """Flags that must not all be given together."""
    needs: Mapping[str, Flags] = field(default_factory=dict)
    """For a flag, the others without which it must not be given."""
    features: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a flag, what the CPU must have."""
    caveats: Mapping[str, Safety] = field(default_factory=dict)
    """The class of each flag that is not safe."""
    dropped: Mapping[str, str] = field(default_factory=dict)
    """Options and flags of the model that this compiler or CPU cannot use, each with the reason."""

    bugs: Mapping[str, tuple[Flags, ...]] = field(default_factory=dict)
    """By architecture, flags that are valid together but often break the compiler."""
    starts: tuple[Flags, ...] = ()
    """Candidates to try first, from an earlier study."""
    effects: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By metric and change: what it did in an earlier study."""
    meanings: Mapping[str, Setting] = field(default_factory=dict)
    """What an option's value stands for, if it is not simply a flag for all files."""
    hot_files: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    """The names of the study's objectives, and then of its limited metrics."""
    noise: Mapping[str, float] = field(default_factory=dict)
    """For each of `metrics` that is noisy, the standard deviation of one sample as a fraction."""
    scouted: Mapping[str, Scouted] = field(default_factory=dict)
    """By metric."""
    unfused: frozenset[str] = frozenset()
    """The flags that would let the compiler fuse multiplies and adds, and are given with one that forbids it."""

    @cached_property
    def _position(self) -> dict[str, int]:
        stems = {stem(flag): index for index, option in enumerate(self.options) for flag in option.flags}
        return stems | {option.name: index for index, option in enumerate(self.options)}

    @cached_property
    def _genes(self) -> dict[str, tuple[int, int]]:
        return {
            flag: (index, gene)
            for index, option in enumerate(self.options)
            for gene, flag in enumerate(option.settings)
            if flag
        }

    @cached_property
    def _settings(self) -> list[tuple[str | None, ...]]:
        return [option.settings for option in self.options]

    def option_of(self, flag: str) -> Option | None:
        """The option that `flag` sets or overrides, whether or not the space has that value."""
        index = self._position.get(stem(flag))
        return None if index is None else self.options[index]

    def gene_of(self, flag: str) -> tuple[int, int] | None:
        """The index of its option, and the gene that stands for it."""
        return self._genes.get(flag)

    def parse(self, argv: Iterable[str]) -> ParsedFlags:
        """Order is kept, since it matters to GCC. Of two settings of one option, the last wins."""
        flags = join_params(tuple(argv))
        settings: dict[str, str] = {}
        extra = []
        for flag in flags:
            option = self.option_of(flag)
            if option and option.admits(flag):
                settings[option.name] = flag
                continue
            extra.append(flag)
            if option:
                settings.pop(option.name, None)
        return ParsedFlags(flags, settings, tuple(extra))

    def flags(self, genome: Genome) -> Flags:
        return tuple(filter(None, (each[gene] for each, gene in zip(self._settings, genome, strict=True))))

    def candidate(self, genome: Genome) -> Candidate:
        settings: list[Setting] = []
        for_hot_files = False
        for option, gene in zip(self.options, genome, strict=True):
            if (value := option.settings[gene]) is None:
                continue
            if option.name == HOT_FILES:
                for_hot_files = True
            else:
                settings += [self.meanings[value]] if value in self.meanings else Candidate.of([value]).settings
        if self.unfused and self._would_fuse(self.flags(genome)):
            settings.append(Flag((NO_FUSING,)))
        return Candidate(tuple(_confined(settings, self.hot_files) if for_hot_files else settings))

    def _would_fuse(self, flags: Flags) -> bool:
        """Unless the candidate gives up exact results anyway."""
        return not self.unfused.isdisjoint(flags) and Safety.FAST_MATH not in map(self.caveats.get, flags)

    def genome(self, argv: Iterable[str]) -> Genome:
        """The nearest point of the space: numbers go to the nearest step, and unknown flags are left out."""
        genes = bytearray(len(self.options))
        for name, flag in self.parse(argv).settings.items():
            index = self._position[name]
            if flag not in self._genes:
                wanted = number_in(flag) or 0
                flag = min(self.options[index].flags, key=lambda step: abs((number_in(step) or 0) - wanted))
            genes[index] = self._genes[flag][1]
        return bytes(genes)

    def repair(self, genome: Genome) -> Genome:
        """Leave options to the level until no constraint is broken."""
        genes = bytearray(genome)
        given = set(self.flags(genome))
        while True:
            broken = [flags for flags in self.conflicts if given.issuperset(flags)]
            broken += [(flag,) for flag, needed in self.needs.items() if flag in given and not given.issuperset(needed)]
            optional = (f for flags in broken for f in flags if not self.options[self._genes[f][0]].required)
            if (flag := next(optional, None)) is None:
                return bytes(genes)
            given.remove(flag)
            genes[self._genes[flag][0]] = 0

    def without(self, reasons: Mapping[str, str | None]) -> "Space":
        """Remove flags. Those with a reason are remembered in `dropped`, by option if none of it is left."""
        options = []
        dropped = dict(self.dropped)
        for option in self.options:
            kept = tuple(flag for flag in option.flags if flag not in reasons)
            lost = {flag: why for flag in option.flags if (why := reasons.get(flag))}
            if kept:
                options.append(replace(option, flags=kept))
                dropped |= lost
            elif lost:
                dropped[option.name] = next(iter(lost.values()))
        return replace(self, options=tuple(options), dropped=dropped)

    def avoiding(self, flag_sets: Iterable[Flags]) -> "Space":
        return replace(self, conflicts=(*self.conflicts, *map(join_params, flag_sets)))

    def with_option(self, option: Option) -> "Space":
        """Add an option, or put it in the place of the one with its name. The level stays first."""
        options = {each.name: each for each in self.options} | {option.name: option}
        return replace(self, options=tuple(sorted(options.values(), key=lambda each: each.name != LEVEL)))

    def safety_of(self, option: Option, flag: str) -> Safety:
        return self.caveats.get(flag, option.safety)


def _confined(settings: list[Setting], sources: tuple[str, ...]) -> list[Setting]:
    """Flags that one file can have alone go to `sources`, and every other file is built for size."""
    movable = [each for each in settings if isinstance(each, Flag) and not each.source and suits_one_file(each)]
    moved = [replace(flag, source=source) for source in sources for flag in movable]
    return [Flag(("-Os",)), *moved, *(each for each in settings if each not in movable)]


def dump_space(space: Space) -> str:
    """As JSON, for the cache and for the copy that a study keeps."""
    return _adapter().dump_json(space).decode()


def load_space(text: str | bytes) -> Space:
    return _adapter().validate_json(text)


@cache
def _adapter() -> TypeAdapter[Space]:
    return TypeAdapter(Space)
