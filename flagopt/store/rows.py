"""Between rows and the model's values."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from flagopt.model.study import Study
from flagopt.model.trial import Estimate, Sample, Trial
from flagopt.store.database import Row
from flagopt.store.upgrade import upgrade_study, upgrade_trial

_STUDY, _TRIAL, _SAMPLE = TypeAdapter(Study), TypeAdapter(Trial), TypeAdapter(Sample)
_ESTIMATES = TypeAdapter(dict[str, Estimate])
_EXTRAS = "files variables profile seconds breakages guarded span worth allowance explained derived_after".split()


def study_from(row: Row) -> Study:
    return _STUDY.validate_python(upgrade_study(row._asdict()))


def trial_from(row: Row) -> Trial:
    """With the search's own figures. The confirmed ones are read apart, by `estimates_from`."""
    return _TRIAL.validate_python(upgrade_trial(row._asdict() | row.extras | {"values": row.figures, "estimates": {}}))


def sample_from(row: Row) -> Sample:
    return _SAMPLE.validate_python(row._asdict())


def estimates_from(row: Row) -> dict[str, Estimate]:
    return _ESTIMATES.validate_python(row.estimates)


def confirmation_columns(estimates: Mapping[str, Estimate] | None) -> dict[str, Any]:
    return {"confirmed": estimates is not None, "estimates": _ESTIMATES.dump_python(dict(estimates or {}))}


def result_columns(trial: Trial) -> dict[str, Any]:
    fields = _TRIAL.dump_python(trial)
    return {name: fields[name] for name in ("status", "binary", "checked", "guesses", "parent")} | {
        "diagnostic": trial.diagnostic.replace("\0", " "),  # PostgreSQL refuses NUL.
        "figures": fields["values"],
        "extras": {name: fields[name] for name in _EXTRAS if fields[name]},
    }
