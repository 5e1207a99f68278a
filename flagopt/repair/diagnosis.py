"""Finding the fewest flags that break a build, and the least that must be added for it to pass with them."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath

from flagopt.analysis.front import Front
from flagopt.analysis.reduction import reduce
from flagopt.compiler.commands import Unit
from flagopt.evaluation.evaluator import Evaluator
from flagopt.guards.base import Occasion
from flagopt.guards.rejected import Rejected
from flagopt.model.candidate import BuildSetting, Candidate, Flag, Flags
from flagopt.model.events import Notice, Stage
from flagopt.model.flags import (
    DEBUG_LEVELS,
    GC_SECTIONS,
    KEEP_SYMBOL,
    LEVEL,
    LTO,
    NO_LTO,
    OWN_SECTIONS,
    last_of,
    negation,
    stem,
    uses_lto,
)
from flagopt.model.guards import Breach
from flagopt.model.trial import Breakage, Outcome, Status, Trial

Settings = list[BuildSetting]
_BUILDS_FOR_THE_CAUSE, _BUILDS_FOR_CURES, _BUILDS_FOR_FILES = 12, 6, 24
_PRIORS = {LTO: 0.9} | dict.fromkeys((LEVEL, *OWN_SECTIONS, GC_SECTIONS, "-fwhole-program"), 0.3)
"""By stem, the probability that a flag is part of a cause."""
_UNLIKELY = 0.02
_FROM_THE_LINK = re.compile(r"collect2|lto-wrapper|linker command failed")
_SYMBOL = re.compile(r"[A-Za-z_][\w.$]*", re.ASCII)


def passes(outcome: Outcome) -> bool:
    """Firmware that only overflows is sound, and other flags may make it fit."""
    return outcome.status in (Status.OK, Status.OVERFLOW)


def is_broken(outcome: Outcome) -> bool:
    """Whether a guard refused it, or it compiled and did not link."""
    failed_to_build = outcome.status in (Status.COMPILE_ERROR, Status.COMPILER_CRASH)
    return bool(outcome.breaches or (failed_to_build and _FROM_THE_LINK.search(outcome.diagnostic)))


def known_breakages(trials: Iterable[Trial]) -> list[Breakage]:
    found = [breakage for trial in trials for breakage in trial.breakages]
    return [each for index, each in enumerate(found) if each not in found[:index]]


def with_repairs(candidate: Candidate, known: Sequence[Breakage]) -> Candidate:
    """A repair replaces any setting of the same option."""
    needed = dict.fromkeys(setting for each in known if each.applies_to(candidate) for setting in each.repair)
    if not needed:
        return candidate
    replaced = set(map(_option, needed))
    kept = (each for each in candidate.build_settings if _option(each) not in replaced)
    repaired = candidate.with_build_settings((*kept, *needed))
    return candidate if set(repaired.build_settings) == set(candidate.build_settings) else repaired.untrained()


def without_repairs(candidate: Candidate, known: Sequence[Breakage]) -> Candidate:
    added = {setting for each in known if each.applies_to(candidate) for setting in each.repair}
    return candidate.with_build_settings(each for each in candidate.build_settings if each not in added)


class _OutOfTime(Exception):
    pass


class Diagnoser:
    """For one thread at a time. Every build that it makes has the repairs that are `known` by then."""

    def __init__(
        self, evaluator: Evaluator, known: Sequence[Breakage], front: Front, has_time: Callable[[], bool]
    ) -> None:
        self._evaluator, self._builder, self._known, self._has_time = evaluator, evaluator.builder, known, has_time
        self._front, self.builds = front, 0
        self.sound: set[BuildSetting] = set()
        """The settings of builds that have passed. The others are suspected first."""
        self._outcomes = {frozenset(self._builder.candidate(()).build_settings): Outcome(Status.OK)}

    def diagnose(self, candidate: Candidate, outcome: Outcome, could_win: bool) -> Breakage | None:
        """Single files are tried only for LTO, or for a candidate that `could_win`, since that takes most builds."""
        try:
            return self._diagnose(candidate, outcome, could_win)
        except _OutOfTime:  # Half a diagnosis would be stored as "no repair", and never be finished.
            return None

    def _diagnose(self, candidate: Candidate, outcome: Outcome, could_win: bool) -> Breakage | None:
        given = candidate.build_settings
        self._outcomes[frozenset(self._completed(given).build_settings)] = outcome
        if not outcome.breaches:
            # Many odd flags make a link fail, and few of them pay. So such a failure is pursued only for plain LTO.
            given = [each for each in given if stem(each.text) in (LEVEL, LTO)]
            if not (uses_lto(candidate.flags) and is_broken(self._outcome(given))):
                return None
        self._evaluator.notify(Notice(f"Looking for a repair, as a build {_first_breach(outcome).harm}."))
        untested = [each for each in given if each not in self.sound]

        def prior(setting: BuildSetting) -> float:
            is_suspect = setting in untested and len(untested) < len(given)
            return _PRIORS.get(stem(setting.text), max(_UNLIKELY, is_suspect / (1 + len(untested))))

        cause = reduce(given, lambda kept: is_broken(self._outcome(kept)), prior, _BUILDS_FOR_THE_CAUSE)
        if not cause:
            return None
        flags, breach = tuple(map(str, cause)), _first_breach(self._outcome(cause))
        never_wins = any(level in flags for level in DEBUG_LEVELS)
        repairs = [] if never_wins else list(self._repairs(cause, could_win or uses_lto(flags)))
        repairs = repairs or list(self._as_on_the_front(cause))
        if repairs[1:]:
            repairs.sort(key=lambda repair: self._rank([*candidate.build_settings, *repair]))
        best = Candidate(tuple(repairs[0] if repairs else ()))
        return Breakage(flags, best.flags, best.files, f"the build {breach.harm}", breach.remedy.partition("\n")[0])

    def _repairs(self, cause: Settings, by_file: bool) -> Iterator[Settings]:
        """Keeping symbols changes least, so it goes first. Whatever is still wrong then is another breakage."""
        if symbols := self._cures(cause, _keeping_symbols):
            yield symbols
            return
        for earlier in [each.repair for each in self._known if each.repair][-1:]:
            if passes(self._outcome([*cause, *earlier])):
                yield earlier
                return
        if passes(self._outcome([*cause, *(cures := self._cures(cause, _curing_flags))])):
            yield cures
        if by_file and (files := self._exempt_files(cause)):
            yield files

    def _as_on_the_front(self, cause: Settings) -> Iterator[Settings]:
        """A point that passes with the cause has a repair among its flags. To avoid the cause would lose that point."""
        points = (each.candidate.build_settings for each in self._front.trials)
        if not (point := min((each for each in points if set(cause) <= set(each)), key=len, default=None)):
            return

        def pass_with(added: Sequence[BuildSetting]) -> bool:
            return passes(self._outcome([*cause, *added]))

        if pass_with(others := [each for each in point if isinstance(each, Flag) and each not in cause]):
            yield reduce(others, pass_with, lambda _: 1 / (1 + len(others)), _BUILDS_FOR_THE_CAUSE)

    def _cures(self, cause: Settings, offers: Callable[[Sequence[Breach]], list[Flags]]) -> Settings:
        """Those of the `offers` that each removed a breach. Together they may not be enough."""
        added: Settings = []
        tried: set[Flags] = set()
        while len(tried) < _BUILDS_FOR_CURES:
            before = self._outcome([*cause, *added]).breaches
            if not (offer := next((each for each in offers(before) if each and each not in tried), None)):
                break
            tried.add(offer)
            more = [each for each in Candidate.of(offer).build_settings if each not in added]
            after = self._outcome([*cause, *added, *more])
            removed = {each.harm for each in before} - {each.harm for each in after.breaches}
            added += more if removed and (passes(after) or is_broken(after)) else []
        return added

    def _exempt_files(self, cause: Settings) -> Settings:
        """Flags that undo the cause for the fewest files. None if all files need that, or it does not help."""
        if any(build.builder.commands.refusals.get("--per-file") for build in self._builder.builds.values()):
            return []
        units = [each for each in self._builder.units if each.tuned and not (each.is_assembler or each.keeps_level)]
        undoing = {Flag((flag,), unit.name): unit for unit in units if (flag := _undoing(cause, unit))}

        def pass_with(exempt: Sequence[BuildSetting]) -> bool:
            return passes(self._outcome([*cause, *exempt]))

        named = [flag for flag, unit in undoing.items() if _is_named_by(self._outcome(cause), unit)]
        start = next((each for each in (named, list(undoing)) if each and pass_with(each)), [])
        fewest = reduce(
            start, pass_with, lambda flag: min(0.5, 1 / len(named if flag in named else start)), _BUILDS_FOR_FILES
        )
        return list(fewest) if len(fewest) < len(undoing) else []

    def _rank(self, settings: Settings) -> tuple[float, ...]:
        outcome, goal = self._outcome(settings), self._evaluator.goal
        losses = goal.losses(outcome.values) if goal.covers(outcome.values) else [math.inf] * len(goal.objectives)
        return (not passes(outcome), *losses, outcome.values.get("size", math.inf))

    def _outcome(self, settings: Settings) -> Outcome:
        candidate = self._completed(settings)
        if (key := frozenset(candidate.build_settings)) not in self._outcomes:
            if not self._has_time():
                raise _OutOfTime
            self.builds += 1
            self._evaluator.notify(Stage(f"looking for a repair: build {self.builds}", reached=self.builds))
            self._outcomes[key] = self._evaluated(candidate)
        return self._outcomes[key]

    def _evaluated(self, candidate: Candidate) -> Outcome:
        built = self._evaluator.build(candidate)
        # An image that overflows is not booted, and would pass for a repair of what only a boot shows.
        if isinstance(built, Rejected) and not built.breaches:
            built = self._builder.judged(built.built, Occasion.CONTENDER) or built
        return self._evaluator.run(built, insist=True, up_to=Occasion.RESULT)

    def _completed(self, settings: Settings) -> Candidate:
        return with_repairs(self._builder.completed(Candidate(tuple(settings))), self._known)


def _keeping_symbols(breaches: Sequence[Breach]) -> list[Flags]:
    lost = (name for each in breaches if each.attribute == "used" for name in each.symbols)
    return [tuple(KEEP_SYMBOL + name for name in dict.fromkeys(lost) if _SYMBOL.fullmatch(name))]


def _curing_flags(breaches: Sequence[Breach]) -> list[Flags]:
    return [(flag,) for each in breaches for flag in each.cures]


def _option(setting: BuildSetting) -> tuple[str, str | None]:
    return stem(setting.text), setting.source if isinstance(setting, Flag) else None


def _undoing(cause: Settings, unit: Unit) -> str | None:
    """The flag that takes one of the cause's flags back, for one file."""
    flags = [each.text for each in cause if isinstance(each, Flag) and not each.source]
    if uses_lto(flags):
        return NO_LTO
    if switch := next((flag for flag in reversed(flags) if re.fullmatch(r"-f[\w-]+", flag)), None):
        return stem(switch) if switch != stem(switch) else negation(switch)
    return (last_of(LEVEL, unit.flags) or "-O0") if last_of(LEVEL, flags) else None


def _is_named_by(outcome: Outcome, unit: Unit) -> bool:
    """Whether the diagnostic has the file's name, or the file has the name of a symbol that a breach mentions."""
    mentioned = (each.symbols or re.findall(r"(\w+)\(\)", each.harm) for each in outcome.breaches)
    names = [re.escape(name) for symbols in mentioned for name in symbols]
    with suppress(OSError):
        if names and re.search(rf"\b({'|'.join(names)})\b".encode(), (unit.cwd / unit.source).read_bytes()):
            return True
    return bool(re.search(rf"(?<![\w-]){re.escape(PurePath(unit.name).name)}\b", outcome.diagnostic))


def _first_breach(outcome: Outcome) -> Breach:
    if outcome.breaches:
        return outcome.breaches[0]
    lines = outcome.diagnostic.splitlines() or [""]
    said = next((line for line in lines if re.search("[Ee]rror|undefined|multiple definition", line)), lines[0])
    return Breach(f"does not link: {said.strip()[:200]}", "")
