"""A study as an Optuna storage, for optuna-dashboard."""

import shlex
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.study import StudyDirection

from flagopt.formats.for_builds.point import Point
from flagopt.model.command_line import join_params
from flagopt.model.flags import stem
from flagopt.model.report import Report

MOST_PARAMETERS = 30
"""The dashboard's plots are of no use with hundreds. Every trial has all its flags as an attribute."""
_UNSET = "(unset)"


def write_storage(report: Report, important: Sequence[str], path: Path) -> None:
    """`important` options become parameters first, and then those that were set most often."""
    goal, trials = report.study.goal, sorted((*report.baselines, *report.points), key=lambda trial: trial.number)
    settings = [{stem(flag): flag for flag in join_params(trial.flags)} for trial in trials]
    common = dict(Counter(name for each in settings for name in each).most_common())
    names = list(dict.fromkeys([*filter(common.get, important), *common]))[:MOST_PARAMETERS]
    choices: dict[str, BaseDistribution] = {
        name: CategoricalDistribution(sorted({each.get(name, _UNSET) for each in settings})) for name in names
    }
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    storage = optuna.storages.RDBStorage(f"sqlite:///{path}")
    directions = [StudyDirection.MAXIMIZE if metric.maximize else StudyDirection.MINIMIZE for metric in goal.objectives]
    study = optuna.create_study(storage=storage, study_name=report.study.name, directions=directions)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        study.set_metric_names([metric.label for metric in goal.objectives])
    for trial, given in zip(trials, settings, strict=True):
        whole = trial.ok and goal.covers(trial.values)
        states = optuna.trial.TrialState
        study.add_trial(
            optuna.trial.create_trial(
                state=states.COMPLETE if whole else states.PRUNED if trial.ok else states.FAIL,
                values=[trial.values[metric.name] for metric in goal.objectives] if whole else None,
                params={name: given.get(name, _UNSET) for name in names},
                distributions=choices,
                user_attrs={
                    "uid": trial.uid,
                    "origin": str(trial.origin),
                    "status": str(trial.status),
                    "unconfirmed": " ".join(report.unconfirmed(trial)),
                    "flags": shlex.join(trial.flags),
                    "extras": "; ".join(Point(report, trial).extras),
                },
            )
        )
    storage.remove_session()
    storage.engine.dispose()
