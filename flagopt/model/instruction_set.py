"""What a study recorded about the CPU that its points may be built for."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from flagopt.model.flags import Role
from flagopt.model.guards import INSTRUCTION_SET, GuardRecord
from flagopt.model.study import Context, Study
from flagopt.model.trial import Trial
from flagopt.model.units import format_some

_MOST_NAMED = 6


def implied_cpu(guards: Mapping[str, Mapping[str, GuardRecord]]) -> str:
    """The one that was named in any way, as by the manifest, which a study's settings do not show."""
    return next((str(state["cpu"]) for state in _states(guards) if state.get("cpu")), "")


def names_a_board(target: str) -> bool:
    """Only such a target is taken to be the machine that the program ships for."""
    return target.lower().startswith("ssh://")


def cpu_built_for(study: Study) -> str:
    """The one that was named, or the board's. Empty if the points keep to the project's own instruction set."""
    board = study.context.cpu if names_a_board(study.context.target) else ""
    return study.settings.cpu or implied_cpu(study.context.guards) or board


def raising_flags(context: Context, trial: Trial) -> dict[str, list[str]]:
    """Each with the features that it adds. If no compiler was asked, any that names an instruction set, with none."""
    flags = list(chain(trial.flags, *trial.files.values()))
    if not (asked := [state["raising"] for state in _states(context.guards) if "raising" in state]):
        return {flag: [] for flag in Role.INSTRUCTION_SET.among(flags)}
    return {flag: raising[flag] for raising in asked for flag in flags if flag in raising}


def raising_lines(study: Study, trial: Trial) -> list[str]:
    """What to tell whoever ships a point, if it does not run everywhere that the project's own build does."""
    if not (raising := raising_flags(study.context, trial)):
        return []
    features, cpu = frozenset(chain(*raising.values())), cpu_built_for(study)
    does = (
        f"raises the instruction set (it adds {features_in_words(features)})"
        if features
        else "sets the instruction set"
    )
    where = {"": "", "native": ", like the one that it was tuned on"}.get(cpu, f", such as a {cpu}")
    return [f"This point {does} with {' '.join(raising)}. Run it only on a CPU that has those instructions{where}."]


def features_in_words(features: frozenset[str]) -> str:
    """The newest ARM version first, and without the older ones."""
    versions = sorted(each for each in features if each.startswith("armv"))
    return format_some([*versions[-1:], *sorted(features.difference(versions))], _MOST_NAMED)


def _states(guards: Mapping[str, Mapping[str, GuardRecord]]) -> Iterator[Mapping[str, Any]]:
    return (records[INSTRUCTION_SET].state for records in guards.values() if INSTRUCTION_SET in records)
