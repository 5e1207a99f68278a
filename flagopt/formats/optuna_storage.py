"""A study as an Optuna storage, for optuna-dashboard."""

import warnings
from collections.abc import Container, Sequence
from datetime import datetime
from pathlib import Path

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.study import StudyDirection
from optuna.trial import TrialState

from flagopt.formats.table import Column, described, in_words, option_of, varied_options
from flagopt.model.report import Report
from flagopt.model.trial import Trial

_ENOUGH_PARAMETERS = 30
"""The dashboard's plots are of no use with hundreds. Every trial has all its flags as an attribute."""
_UNSET = "(unset)"


def write_storage(report: Report, trials: Sequence[Trial], important: Container[str], path: Path) -> None:
    """The front's options are parameters. Then come those of `important` flags, and those set most often."""
    goal, columns = report.study.goal, varied_options(trials)
    of_front = {option_of(each)[0] for point in report.points for each in point.candidate.settings}
    mattered = {option_of(each)[0] for trial in trials for each in trial.candidate.settings if str(each) in important}
    ranked = sorted(columns, key=lambda name: (name not in of_front, name not in mattered, columns[name].count(None)))
    names = ranked[: max(_ENOUGH_PARAMETERS, len(of_front & columns.keys()))]
    parameters = {name: _parameter(columns[name]) for name in names}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    storage = optuna.storages.RDBStorage(f"sqlite:///{path}")
    directions = [StudyDirection.MAXIMIZE if metric.maximize else StudyDirection.MINIMIZE for metric in goal.objectives]
    study = optuna.create_study(storage=storage, study_name=report.study.name, directions=directions)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        study.set_metric_names([metric.label for metric in goal.objectives])
    for index, trial in enumerate(trials):
        whole = trial.ok and goal.covers(trial.values)
        params = {name: column[index] for name, (_, column) in parameters.items() if column[index] is not None}
        frozen = optuna.trial.create_trial(
            state=TrialState.COMPLETE if whole else TrialState.PRUNED if trial.ok else TrialState.FAIL,
            values=[trial.values[metric.name] for metric in goal.objectives] if whole else None,
            params=params,
            distributions={name: parameters[name][0] for name in params},
            user_attrs=described(report, trial) | {"unconfirmed": " ".join(report.unconfirmed(trial))},
            constraints=dict(zip(map(str, goal.limits), goal.excesses(trial.values), strict=True)) if whole else None,
        )
        frozen.datetime_start, frozen.datetime_complete = map(datetime.fromtimestamp, _span(trial))
        study.add_trial(frozen)
    storage.remove_session()
    storage.engine.dispose()


def _span(trial: Trial) -> tuple[float, float]:
    """Of a trial that was stored without its times, those of its build and of a run are still known."""
    now = datetime.now().timestamp()
    return trial.span or (now - trial.values.get("compile-time", 0) - (trial.seconds or 0), now)


def _parameter(column: Column) -> tuple[BaseDistribution, Column]:
    if numbers := [each for each in column if isinstance(each, int | float) and not isinstance(each, bool)]:
        low, high = min(numbers), max(numbers)
        are_whole = all(isinstance(each, int) for each in numbers)
        return IntDistribution(int(low), int(high)) if are_whole else FloatDistribution(low, high), column
    words: Column = [_UNSET if each is None else in_words(each) for each in column]
    return CategoricalDistribution(sorted(set(words), key=str)), words
