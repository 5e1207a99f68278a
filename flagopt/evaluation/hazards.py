"""Finding which of a candidate's flags break a guard, and whether more flags would undo that."""

from flagopt.analysis.reduction import reduce
from flagopt.guards.rejected import breaches_in, image_of
from flagopt.harness.building import CandidateBuilder
from flagopt.model.candidate import BuildSetting, Candidate, Flag, Flags
from flagopt.model.flags import LEVEL, stem
from flagopt.model.guards import Breach
from flagopt.model.trial import Hazard

_MOST_BUILDS = 12
_USUAL_CAUSES = (LEVEL, "-flto", "-fdata-sections", "-ffunction-sections", "-Wl,--gc-sections", "-fwhole-program")
_LIKELY, _UNLIKELY = 0.5, 0.02


class Hazards:
    def __init__(self, builder: CandidateBuilder) -> None:
        self._builder = builder
        self._known: dict[frozenset[BuildSetting], tuple[Breach, ...] | None] = {frozenset(): ()}

    def behind(self, candidate: Candidate, breaches: tuple[Breach, ...]) -> Hazard:
        given = candidate.build_settings
        self._known[frozenset(given)] = breaches
        cures = {cure for breach in breaches for cure in breach.cures}

        def prior(setting: BuildSetting) -> float:
            # A cure that was not enough stays, or the cause that it cures would be found again.
            if setting.text in cures:
                return 1
            return _LIKELY if stem(setting.text) in (*_USUAL_CAUSES, *map(stem, cures)) else _UNLIKELY

        cause = reduce(given, lambda settings: bool(self._breaches(settings)), prior, _MOST_BUILDS)
        return Hazard(tuple(str(each) for each in cause if each.text not in cures), self._cures(cause))

    def _cures(self, cause: list[BuildSetting]) -> Flags:
        """One for each kind of breach in turn, or none if some kind has none."""
        cures: list[Flag] = []
        while breaches := self._breaches([*cause, *cures]):
            given, offered = {stem(each.text) for each in (*cause, *cures)}, breaches[0].cures
            for cure in (Flag((flag,)) for flag in offered if stem(flag) not in given):
                left = self._breaches([*cause, *cures, cure])
                if left is not None and all(each.cures != offered for each in left):
                    cures.append(cure)
                    break
            else:
                return ()
        return tuple(each.text for each in cures)

    def _breaches(self, settings: list[BuildSetting]) -> tuple[Breach, ...] | None:
        """`None` if it does not build, for some other reason."""
        if (key := frozenset(settings)) not in self._known:
            built = self._builder.build(self._builder.completed(Candidate(tuple(settings))))
            self._known[key] = breaches_in(built) or (() if image_of(built) else None)
        return self._known[key]
