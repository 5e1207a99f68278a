"""How to win back the bytes that the guards cost."""

import math
from collections.abc import Iterator, Sequence

from flagopt.guards.rejected import breaches_in, image_of
from flagopt.guards.undefined import undefined_in
from flagopt.harness.building import CandidateBuilder
from flagopt.model.candidate import Candidate, LinkFlag
from flagopt.model.flags import LTO, stem
from flagopt.model.guards import Breach
from flagopt.model.trial import Failure, Hazard, Origin, Trial

_MOST_HAZARDS, _MOST_BREACHES, _MOST_LINKS = 4, 6, 4

_Priced = tuple[float, tuple[Breach, ...]]
"""A build's size, and what is wrong with it."""


def advice(builder: CandidateBuilder, best: Trial, broken: Sequence[Trial]) -> Iterator[str]:
    """Each hazard is priced by a build: `best` with its flags, or the broken trial itself if that is smaller."""
    smallest: dict[Hazard, Trial] = {}
    for trial in sorted(broken, key=lambda each: each.values.get("size", math.inf)):
        if trial.hazard and trial.hazard.flags:
            smallest.setdefault(trial.hazard, trial)
    priced = [
        (max(0, best.values["size"] - found[0]), hazard, found[1])
        for hazard, trial in list(smallest.items())[:_MOST_HAZARDS]
        if (found := _smallest_with(builder, hazard, best, trial))
    ]
    # That a baseline breaks the firmware is worth knowing even if it would save nothing.
    of_baselines = {trial.hazard for trial in broken if trial.origin is Origin.BASELINE}
    told: set[str] = set()
    for saving, hazard, breaches in sorted(priced, key=lambda each: (-each[0], len(each[1].flags))):
        new = [breach for breach in breaches if breach.harm not in told]
        if new and (saving > 0 or hazard in of_baselines):
            told |= {breach.harm for breach in breaches}
            yield _worded(hazard, int(saving), new)


def _smallest_with(builder: CandidateBuilder, hazard: Hazard, best: Trial, broken: Trial) -> _Priced | None:
    causes = [each for each in broken.candidate.build_settings if str(each) in hazard.flags]
    replaced = {stem(flag) for flag in (*hazard.flags, *hazard.cures)}
    rest = [each for each in best.candidate.build_settings if stem(each.text) not in replaced]
    tries = builder.completed(Candidate((*causes, *rest))), broken.candidate
    return min(filter(None, (_priced(builder, each) for each in tries)), key=lambda each: each[0], default=None)


def _priced(builder: CandidateBuilder, candidate: Candidate) -> _Priced | None:
    """One that does not link is sized with its lost symbols asked for, which does what marking them used would."""
    breaches: tuple[Breach, ...] = ()
    for _ in range(_MOST_LINKS):
        result = builder.build(candidate)
        breaches = tuple(dict.fromkeys((*breaches, *breaches_in(result))))
        if built := image_of(result):
            return (built.values["size"], breaches) if breaches else None
        lost = undefined_in(result.diagnostic) if isinstance(result, Failure) else []
        wanted = [LinkFlag(f"-Wl,-u,{name}") for name in lost if name.isidentifier()]
        if builder.imported or set(wanted) <= set(candidate.settings):
            break
        candidate = candidate.plus(*wanted)
    return (math.inf, breaches) if breaches else None


def _worded(hazard: Hazard, saving: int, breaches: Sequence[Breach]) -> str:
    cause = " with ".join("LTO" if flag == LTO else flag for flag in hazard.flags)
    cause += f" without {' '.join(hazard.cures)}" if hazard.cures and saving <= 0 else ""
    amount = f"{'up to ' * any(each.loses_code for each in breaches)}{saving:,} byte{'s' * (saving != 1)}"
    harms: dict[str, list[str]] = {}
    for breach in breaches[:_MOST_BREACHES]:
        harms.setdefault(breach.remedy, []).append(breach.harm)
    sentences = [f"{', and '.join(each)}. {remedy}" for remedy, each in harms.items()]
    opening = f"{cause} would save {amount}, but" if saving > 0 else f"{cause} was avoided, because it"
    more = len(breaches) - _MOST_BREACHES
    return f"{opening} {' It also '.join(sentences)}" + (f" The guards found {more} more." if more > 0 else "")
