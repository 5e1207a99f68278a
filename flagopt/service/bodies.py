"""What a client may send. Nothing in it is a command, a path or a host: those are names that the operator gave."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from flagopt.model.study import MAX_TRIALS
from flagopt.model.trial import Status

MAX_BODY_BYTES = 2**16
MAX_PAGE = 1000

Word = Annotated[str, Field(max_length=100, pattern=r"^[^\x00-\x1f]*$")]
Words = Annotated[
    list[Word], BeforeValidator(lambda v: v.split(",") if isinstance(v, str) else v), Field(max_length=16)
]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class More(_Body):
    trials: int | None = Field(None, ge=0, le=MAX_TRIALS, description="The study's total number of candidates.")
    time_budget: Word | None = Field(None, description="As in 10m.")
    patience: int | None = Field(None, ge=1, le=MAX_TRIALS)


class NewStudy(More):
    name: Word | None = Field(None, description="By default, the workload's.")
    workload: Word
    objectives: Words = Field([], description="By default, time and size.")
    target: Word | None = Field(None, description="A registered target, or external for ask and tell.")
    cc: Word | None = Field(None, description="A registered compiler.")
    run: Word | None = None
    space: Word | None = Field(None, description="gcc, gcc-4.9 or clang.")
    strategy: Word = "auto"
    seed: int = Field(0, ge=0, lt=2**63)
    cpu: Word | None = None
    constraints: Words = []
    allow: Words = []
    baselines: list[Annotated[str, Field(max_length=4000)]] = Field([], max_length=8, description="Flag sets to beat.")
    pgo: bool = False
    per_file: bool = False


class Told(_Body):
    uid: str = Field(pattern=r"^[0-9a-f]{16}$")
    status: Status = Status.OK
    values: dict[Word, Annotated[float, Field(ge=-1e100, le=1e100)]] = Field(
        {}, max_length=32, description="Time is in seconds."
    )
    diagnostic: str = Field("", max_length=4000)
