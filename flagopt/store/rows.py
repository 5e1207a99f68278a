"""Between rows and the model's values."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from flagopt.model.goal import Goal, Limit, Metric
from flagopt.model.study import Budget, Calibration, Context, HotFunction, Settings, State, Study, Validation
from flagopt.model.trial import Estimate, Origin, Status, Trial

Row = sa.Row[*tuple[Any, ...]]


def study_columns(study: Study) -> dict[str, Any]:
    return asdict(study)


def study_from(row: Row) -> Study:
    limits = (Limit(**{**limit, "metric": Metric(**limit["metric"])}) for limit in row.goal["limits"])
    return Study(
        name=row.name,
        settings=Settings(**_frozen(row.settings)),
        goal=Goal(tuple(Metric(**metric) for metric in row.goal["objectives"]), tuple(limits), row.goal["checks"]),
        context=Context(**_frozen(row.context)),
        fingerprint=row.fingerprint,
        budget=Budget(**row.budget),
        state=State(row.state),
        seconds=row.seconds,
        calibration=Calibration(**_frozen(row.calibration)),
        notes=tuple(row.notes),
        hot=tuple(HotFunction(**each) for each in row.hot),
        validations=tuple(Validation(**each) for each in row.validations),
    )


def result_columns(trial: Trial) -> dict[str, Any]:
    return {
        "status": trial.status,
        "diagnostic": trial.diagnostic.replace("\0", " "),  # PostgreSQL refuses NUL.
        "binary": trial.binary,
        "checked": trial.checked,
        "figures": dict(trial.values),
        "guesses": dict(trial.guesses),
        "extras": {name: dict(given) for name in ("files", "variables", "profile") if (given := getattr(trial, name))},
        "parent": trial.parent,
    }


def trial_from(row: Row) -> Trial:
    return Trial(
        number=row.number,
        origin=Origin(row.origin),
        flags=tuple(row.flags),
        uid=row.uid,
        status=Status(row.status),
        diagnostic=row.diagnostic,
        binary=row.binary,
        values=row.figures,
        checked=row.checked,
        guesses=row.guesses,
        parent=row.parent,
        **_frozen(row.extras),
    )


def estimates_from(row: Row) -> dict[str, Estimate]:
    return {name: Estimate(**fields) for name, fields in row.estimates.items()}


def _frozen(value: Any) -> Any:
    """JSON has no tuples."""
    if isinstance(value, Mapping):
        return {key: _frozen(each) for key, each in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
