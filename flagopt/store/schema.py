"""The tables as they are today. Every change needs a file in migrations/versions."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

REVISION = "0001"
VERSION_TABLE = "flagopt_version"
metadata = MetaData()


def _owner() -> Column[int]:
    return Column("study_id", ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True)


studies = Table(
    "studies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("settings", JSON, nullable=False),
    Column("goal", JSON, nullable=False),
    Column("context", JSON, nullable=False),
    Column("fingerprint", JSON, nullable=False),
    Column("budget", JSON, nullable=False),
    Column("calibration", JSON, nullable=False),
    Column("notes", JSON, nullable=False),
    Column("hot", JSON, nullable=False),
    Column("validations", JSON, nullable=False),
    Column("space", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("updated", Double, nullable=False),
)

trials = Table(
    "trials",
    metadata,
    _owner(),
    Column("number", Integer, primary_key=True, autoincrement=False),  # The order of asking.
    Column("finished", Integer),  # The order of finishing; NULL while pending.
    Column("uid", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("parent", Integer),
    Column("status", Text),
    Column("binary", Text),
    Column("checked", Boolean, nullable=False, default=False),
    Column("improved", Boolean, nullable=False, default=False),
    Column("on_front", Boolean, nullable=False, default=False),
    Column("confirmed", Boolean, nullable=False, default=False),
    Column("figures", JSON, nullable=False, default={}),
    Column("guesses", JSON, nullable=False, default={}),
    Column("estimates", JSON, nullable=False, default={}),
    Column("genome", LargeBinary),
    Column("flags", JSON, nullable=False),
    Column("extras", JSON, nullable=False, default={}),  # What else the build was given.
    Column("diagnostic", Text, nullable=False, default=""),
    UniqueConstraint("study_id", "uid"),
    Index("trials_by_binary", "study_id", "binary"),
    Index("trials_by_origin", "study_id", "origin", "status"),
    Index("trials_in_order", "study_id", "finished"),
    Index("trials_improved", "study_id", "improved"),
    Index("trials_on_front", "study_id", "on_front"),
    Index("trials_confirmed", "study_id", "confirmed"),
)

binaries = Table(
    "binaries",
    metadata,
    _owner(),
    Column("hash", Text, primary_key=True),
    Column("size", BigInteger),
    Column("file_size", BigInteger),
    Column("object_size", BigInteger),
)

samples = Table(
    "samples",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("study_id", ForeignKey("studies.id", ondelete="CASCADE"), nullable=False),
    Column("binary", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("machine", Text, nullable=False),
    Column("metric", Text, nullable=False),
    Column("value", Double, nullable=False),
    Column("phase", Text, nullable=False),
    Column("conditions", JSON, nullable=False),
    Column("discarded", Text),
    Index("samples_by_binary", "study_id", "binary"),
)

known_failures = Table(
    "known_failures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("compiler", Text, nullable=False),
    Column("workload", Text, nullable=False),
    Column("flags", JSON, nullable=False),
)

# How many candidates ended in each way, so that nothing need count a large study's trials.
tallies = Table(
    "tallies", metadata, _owner(), Column("status", Text, primary_key=True), Column("trials", Integer, nullable=False)
)

submissions = Table(
    "submissions",
    metadata,
    Column("name", Text, primary_key=True),
    Column("request", JSON, nullable=False),
    Column("state", Text, nullable=False),
    Column("error", Text, nullable=False),
    Column("queued", Double, nullable=False),
)
