"""Fitting a model of GCC to one real compiler and one CPU."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import zip_longest
from typing import Protocol

from flagopt.model.candidate import Flags
from flagopt.model.flags import PARAM, Safety, stem
from flagopt.model.platform import Platform
from flagopt.space.definition import Rule, classify
from flagopt.space.listing import Listing
from flagopt.space.option import Option
from flagopt.space.space import Space


class Compiler(Protocol):
    """As much of a compiler as a space needs to know."""

    @property
    def identity(self) -> object:
        """Equal for two compilers only if they give equal answers."""

    @property
    def at_once(self) -> int:
        """How many questions it can be asked at the same time."""

    def building_for(self, platform: Platform) -> Platform:
        """With whatever keeps this compiler within the CPU's features."""

    def listing(self) -> Listing | None:
        """Only GCC lists its options."""

    def objection(self, flags: Flags, link: bool) -> str | None:
        """What the compiler says against building a small program with `flags`, warnings included."""


def discover(space: Space, listing: Listing, rules: tuple[Rule, ...]) -> Space:
    """Add what the compiler lists. Its own values and defaults replace those of the model."""
    options = {option.name: option for option in space.options}
    for listed in listing.options():
        known = options.get(listed.name)
        if known is None:
            options[listed.name] = classify(listed, rules)
        elif not listed.is_switch and not _same_default(known, listed):
            options[listed.name] = replace(known, flags=listed.flags, range=listed.range)
    return replace(space, options=tuple(options.values()))


def _same_default(known: Option, listed: Option) -> bool:
    return bool(known.range and listed.range and known.range.default == listed.range.default)


def keep_listed(space: Space, listing: Listing) -> Space:
    """Drop what the compiler does not list, and bring ranges within its bounds."""
    honoured, bounds, enabled_at = listing.honoured(), listing.param_bounds(), listing.enabled_at()
    options = []
    reasons = {}
    for option in space.options:
        if option.range and (param := bounds.get(option.name)):
            narrowed = Option.ranged(option.name, option.range.within(param.least, param.most))
            if narrowed.flags:
                option = replace(option, flags=narrowed.flags, range=narrowed.range)
        options.append(replace(option, on_at=enabled_at.get(option.name) if option.is_switch else None))
        for flag in option.flags:
            if flag.startswith(("-f", "-m", PARAM)) and stem(flag) not in honoured:
                reasons[flag] = "removed or ignored in this compiler"
    return replace(space, options=tuple(options)).without(reasons)


def keep_runnable(space: Space, platform: Platform) -> Space:
    """Drop what the CPU could not run, and offer the flag that names it."""
    reasons: dict[str, str | None] = {}
    for option in space.options:
        for flag in option.flags:
            if option.arch and platform.arch not in option.arch:
                reasons[flag] = f"only for {' and '.join(option.arch)}"
            elif lacking := set(space.features.get(flag, ())) - platform.features:
                reasons[flag] = f"this CPU lacks {' and '.join(sorted(lacking))}"
            elif option.name == "-mcpu":
                reasons[flag] = None
    space = space.without(reasons)
    if own := platform.cpu_flag:
        rivals = [(rival, own) for option in space.options if option.name == "-march" for rival in option.flags]
        space = space.with_option(Option(stem(own), (own,), group="target"))
        dropped = {name: why for name, why in space.dropped.items() if name != stem(own)}
        space = replace(space, conflicts=(*space.conflicts, *rivals), dropped=dropped)
    return space


def keep_accepted(space: Space, compiler: Compiler, options: Sequence[Option], cpu_flag: str | None) -> Space:
    """Try the flags of `options` on the compiler, many to one compile, and drop those that it objects to."""
    reasons: dict[str, str] = {}
    needs = dict(space.needs)

    def try_flags(flags: list[str], link: bool) -> None:
        context = [needed for flag in flags for needed in space.needs.get(flag, ())]
        objection = compiler.objection(("-O2", *flags, *context), link) if flags else None
        if objection is None:
            return
        if len(flags) > 1:
            # The message usually names the culprit, which saves a bisection.
            named = [flag for flag in flags if flag.removeprefix(PARAM).lstrip("-") in objection]
            first = named if 0 < len(named) < len(flags) else flags[: len(flags) // 2]
            try_flags(first, link)
            try_flags([flag for flag in flags if flag not in first], link)
        elif (
            flags[0].startswith("-m")
            and stem(flags[0]) != "-march"
            and cpu_flag
            and not compiler.objection((cpu_flag, *flags), link)
        ):
            needs[flags[0]] = (cpu_flag,)  # Raspbian's compiler takes -mthumb only for a newer CPU than its default.
        else:
            reasons[flags[0]] = f"the compiler says: {objection.splitlines()[0]}"

    searched = [option for option in options if option.safety not in (Safety.ABI, Safety.EXCLUDED)]
    # -march is tried alone: beside -mfpu or -marm, it would pass where by itself it fails.
    alone = [option for option in searched if option.name == "-march"]
    rounds = [([flag], False) for option in alone for flag in option.flags]
    for link in (False, True):
        # A later flag hides an earlier one of its option, so each round takes one flag from each.
        columns = [_worth_trying(each) for each in searched if (each.group == "link") == link and each not in alone]
        rounds[:0] = [(list(filter(None, turn)), link) for turn in zip_longest(*columns)]
    with ThreadPoolExecutor(compiler.at_once) as pool:
        list(pool.map(lambda each: try_flags(*each), rounds))
    for option in searched:
        if option.range and (why := next((reasons[f] for f in option.flags if f in reasons), None)):
            reasons |= dict.fromkeys(option.flags, why)
    return replace(space, needs=dict(sorted(needs.items()))).without(reasons)


def _worth_trying(option: Option) -> Flags:
    return (option.flags[0], option.flags[-1]) if option.range else option.flags
