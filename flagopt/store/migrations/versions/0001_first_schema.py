"""Studies, trials, binaries and samples."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _study(primary_key: bool) -> sa.Column[int]:
    owner = sa.ForeignKey("studies.id", ondelete="CASCADE")
    return sa.Column("study_id", sa.Integer, owner, primary_key=primary_key, nullable=False)


def upgrade() -> None:
    op.create_table(
        "studies",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        *_required(sa.JSON, "settings", "goal", "context", "fingerprint", "budget", "calibration", "notes"),
        *_required(sa.JSON, "hot", "validations"),
        *_required(sa.Text, "state"),
        *_required(sa.Double, "seconds", "updated"),
        *_required(sa.Text, "space"),
    )
    op.create_table(
        "trials",
        _study(primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("finished", sa.Integer),
        *_required(sa.Text, "uid", "origin"),
        sa.Column("parent", sa.Integer),
        sa.Column("status", sa.Text),
        sa.Column("binary", sa.Text),
        *_required(sa.Boolean, "checked", "improved", "on_front", "confirmed"),
        *_required(sa.JSON, "figures", "guesses", "estimates"),
        sa.Column("genome", sa.LargeBinary),
        *_required(sa.JSON, "flags", "extras"),
        *_required(sa.Text, "diagnostic"),
        sa.UniqueConstraint("study_id", "uid"),
    )
    op.create_index("trials_by_binary", "trials", ["study_id", "binary"])
    op.create_index("trials_by_origin", "trials", ["study_id", "origin", "status"])
    op.create_index("trials_on_front", "trials", ["study_id", "on_front"])
    op.create_index("trials_confirmed", "trials", ["study_id", "confirmed"])
    op.create_table(
        "binaries",
        _study(primary_key=True),
        sa.Column("hash", sa.Text, primary_key=True),
        *(sa.Column(name, sa.BigInteger) for name in ("size", "file_size", "object_size")),
    )
    op.create_table(
        "samples",
        sa.Column("id", sa.Integer, primary_key=True),
        _study(primary_key=False),
        *_required(sa.Text, "binary", "run", "machine", "metric"),
        *_required(sa.Double, "value"),
        *_required(sa.Text, "phase"),
        *_required(sa.JSON, "conditions"),
        sa.Column("discarded", sa.Text),
    )
    op.create_index("samples_by_binary", "samples", ["study_id", "binary"])
    op.create_table(
        "known_failures",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(sa.Text, "compiler", "workload"),
        *_required(sa.JSON, "flags"),
    )
    op.create_index("trials_in_order", "trials", ["study_id", "finished"])
    op.create_index("trials_improved", "trials", ["study_id", "improved"])
    op.create_table(
        "tallies",
        _study(primary_key=True),
        sa.Column("status", sa.Text, primary_key=True),
        *_required(sa.Integer, "trials"),
    )
    op.create_table(
        "submissions",
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.JSON, "request"),
        *_required(sa.Text, "state", "error"),
        *_required(sa.Double, "queued"),
    )
