"""Telling the user what broke, how it was repaired, and what a change to the source was measured to save."""

from collections.abc import Iterator, Sequence

from flagopt.evaluation.evaluator import Evaluator
from flagopt.model.candidate import Candidate
from flagopt.model.flags import DEBUG_LEVELS, KEEP_SYMBOL, LTO, stem
from flagopt.model.remedy import SourceRemedy
from flagopt.model.trial import Breakage, Origin, Status, Trial
from flagopt.repair.attributes import Attributes
from flagopt.repair.diagnosis import known_breakages, passes, with_repairs, without_repairs

_MOST_TRIED_IN_THE_SOURCE = 3
_MOST_NAMED = 4
_SAVING = "\nThis change to the source saves {}. A copy with it passed the guards. {}:\n{}"


def advice(evaluator: Evaluator, best: Trial, revealing: Sequence[Trial]) -> Iterator[tuple[str, SourceRemedy | None]]:
    """`revealing` are the trials with breakages. Of those that the search met, only what matters to `best` is told."""
    known = known_breakages(revealing)
    of_baselines = known_breakages(trial for trial in revealing if trial.origin is Origin.BASELINE)
    attributes, told = Attributes(evaluator), set[str]()
    for index, breakage in enumerate(
        sorted(known, key=lambda each: (LTO not in each.flags, not each.applies_to(best.candidate)))
    ):
        if breakage.reason in told or (not breakage.repair and set(breakage.flags) <= set(DEBUG_LEVELS)):
            continue
        saving, remedy = "", None
        # The linker's way to keep a symbol gives the same image as the attribute.
        only_keeps_symbols = breakage.repair and all(each.text.startswith(KEEP_SYMBOL) for each in breakage.repair)
        if index < _MOST_TRIED_IN_THE_SOURCE and not only_keeps_symbols:
            others = [each for each in known if each != breakage]
            unrepaired = with_repairs(evaluator.builder.completed(_unrepaired(best.candidate, breakage)), others)
            patched, outcome = attributes.tried_on(unrepaired)
            if patched.patches and passes(outcome) and (saved := best.values["size"] - outcome.values["size"]) > 0:
                step = "Make it, and tune again"
                if evaluator.builder.first.own_rules and outcome.status is Status.OK:
                    point = Trial.of(-1 - index, Origin.REPAIRED, patched, outcome)
                    remedy = SourceRemedy(point, attributes.edits(patched.patches))
                    step = f"To take it with its flags, export --pick {point.uid[:8]} as a patch"
                amount = f"{saved:,.0f} more byte{'s' * (saved != 1)}"
                saving = _SAVING.format(amount, step, attributes.diff(patched.patches))
        matters = breakage in of_baselines or LTO in breakage.flags or breakage.applies_to(best.candidate)
        if saving or matters or not breakage.repair:
            told.add(breakage.reason)
            fix = saving or (breakage.remedy and f" To fix it in the project: {breakage.remedy}")
            yield _in_words(breakage) + fix, remedy


def _unrepaired(point: Candidate, breakage: Breakage) -> Candidate:
    """The point with the flags that cause the breakage, and without their repair."""
    cause = Candidate.of(breakage.flags).build_settings
    replaced = {stem(each.text) for each in cause}
    rest = [each for each in without_repairs(point, [breakage]).build_settings if stem(str(each)) not in replaced]
    return point.with_build_settings((*cause, *rest)).untrained()


def _in_words(breakage: Breakage) -> str:
    cause = " and ".join("LTO" if flag == LTO else flag for flag in breakage.flags)
    steps = [f"adding {_some(breakage.cures)}"] if breakage.cures else []
    for flags in dict.fromkeys(breakage.files.values()):
        steps.append(
            f"giving {' '.join(flags)} to {_some([name for name, own in breakage.files.items() if own == flags])}"
        )
    done = f"flagopt repairs that by {' and '.join(steps)}." if steps else "No repair was found, so that was avoided."
    return f"With {cause}, {breakage.reason.rstrip('.')}. {done}"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
