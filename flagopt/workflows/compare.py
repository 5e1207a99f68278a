"""`flagopt compare`: two results side by side, with the flags credited only for what they did."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from flagopt.evaluation.confirmation import remeasured
from flagopt.formats.setup import portable_facts
from flagopt.model.errors import FlagoptError
from flagopt.model.events import Notify
from flagopt.model.fingerprint import differences, kind_of
from flagopt.model.study import Study
from flagopt.model.trial import Trial
from flagopt.space.imported_flags import require_harmless
from flagopt.store.store import Store
from flagopt.workflows.reopening import reopened

_OF_THE_RUN = ("dataset", "run_settings")


@dataclass(frozen=True)
class Side:
    """One side of a comparison."""

    name: str
    study: Study
    best: dict[str, Trial]
    """By objective: a study's best point, or each time the point that was named."""
    reference: str | None = None
    """The hash of the study's reference build."""
    changes: list[str] = field(default_factory=list)
    """If the two studies' reference builds or inputs differ: what does, from the first to the second."""
    same_program: bool = True
    """Whether nothing differs, or only the compiler."""
    on_one_source: dict[str, Trial] = field(default_factory=dict)
    """In that case `best` again, as built and measured today for the second side's workload, if that could be done."""
    not_rebuilt: str = ""
    """Why it could not."""


def compare_sides(store: Store, first: Side, second: Side, notify: Notify) -> tuple[Side, Side]:
    studies = first.study, second.study
    if not (first.reference and second.reference and all(study.fingerprint for study in studies)):
        return first, second
    facts = [portable_facts(study.fingerprint, study.settings.workload) for study in studies]

    def differing(counts: Callable[[str], bool]) -> list[str]:
        return differences(*({key: text for key, text in each.items() if counts(kind_of(key))} for each in facts))

    if first.reference == second.reference and not differing(_OF_THE_RUN.__contains__):
        return first, second
    changes = differences(*facts) or ["the reference build gives another binary"]
    same_program = changes == differing(lambda kind: kind.startswith("compiler"))
    sides = [replace(side, changes=changes, same_program=same_program) for side in (first, second)]
    try:
        rebuilt = _on_one_source(store, first, second, notify)
    except FlagoptError as error:
        return replace(sides[0], not_rebuilt=error.problem), replace(sides[1], not_rebuilt=error.problem)
    return replace(sides[0], on_one_source=rebuilt[0]), replace(sides[1], on_one_source=rebuilt[1])


def _on_one_source(store: Store, first: Side, second: Side, notify: Notify) -> list[dict[str, Trial]]:
    if first.study.context.compiler != second.study.context.compiler:
        raise FlagoptError("GCC and Clang do not take each other's flags", "")
    with reopened(store, second.study, None, notify, strict=False) as opened:
        builder = opened.harness.builder
        if first.study.context.imported:
            for point in first.best.values():
                require_harmless(point.candidate, builder.variables)
        # A profile belongs to the source that it was made from, so it is made again.
        wanted = [(side, name, point) for side in (first, second) for name, point in side.best.items()]
        trials = [replace(point, number=index, profile={}) for index, (_, _, point) in enumerate(wanted)]
        measured = list(zip(wanted, remeasured(opened.evaluator(), trials), strict=True))
    return [{name: now for (owner, name, _), now in measured if owner is side} for side in (first, second)]
