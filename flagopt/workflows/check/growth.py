"""How a figure has moved since a base commit, and whether `--max-growth` allows that."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from flagopt.measure.statistics import differ
from flagopt.model.errors import InputError
from flagopt.model.goal import Metric
from flagopt.model.trial import Estimate
from flagopt.workflows.check.verdicts import CAUTION, Verdict
from flagopt.workflows.firmware.changes import SizeChange

_LIMIT = re.compile(r"\s*([\w.$-]+)\s*=\s*\+?(?:(\d+\.?\d*|\.\d+)\s*%|([^%=<>]*\d[^%=<>]*))\s*")


@dataclass(frozen=True)
class MaxGrowth:
    name: str
    percent: float | None
    amount: str
    """As it was typed. Its unit is known once the metric is."""

    @property
    def as_constraint(self) -> str:
        """A constraint's name and amount are read in the same way."""
        return f"{self.name}<={self.amount if self.percent is None else 0}"


def parse_max_growth(given: str | Iterable[str] | Mapping[str, str | float]) -> list[MaxGrowth]:
    texts = [f"{name}={amount}" for name, amount in given.items()] if isinstance(given, Mapping) else given
    limits = []
    for text in (each for one in ([texts] if isinstance(texts, str) else texts) for each in re.split(r",(?!\d)", one)):
        if not (found := _LIMIT.fullmatch(text)):
            raise InputError(f"cannot read --max-growth '{text}'", "Write it like FLASH=256, RAM=1KiB or time=2%.")
        limits.append(MaxGrowth(found[1], float(found[2]) if found[2] else None, (found[3] or f"{found[2]}%").strip()))
    return limits


@dataclass(frozen=True)
class Growth:
    metric: Metric
    before: float | None
    after: float | None
    """`None` if that build could not be run, or has no such stack."""
    room: float | None
    """What is left now of a region, or of the stack's room."""
    files: list[SizeChange]
    symbols: list[SizeChange]
    limit: str = ""
    verdict: Verdict | None = None

    @property
    def change(self) -> float | None:
        return None if self.before is None or self.after is None else self.after - self.before

    def held_to(self, limit: MaxGrowth, amount: float, estimates: tuple[Estimate, Estimate] | None) -> "Growth":
        """Of several limits, it keeps the first that it breaks. `estimates` are those of a noisy figure."""
        if self.verdict is Verdict.EXCEEDED:
            return self
        if self.before is None or self.after is None:
            return replace(self, limit=limit.amount, verdict=Verdict.NOT_MEASURED)
        allowed = amount if limit.percent is None else abs(self.before) * limit.percent / 100
        verdict = Verdict.EXCEEDED if self.metric.loss(self.after - self.before) > allowed else Verdict.HOLDS
        if verdict is Verdict.EXCEEDED and estimates:
            most = replace(estimates[0], value=self.before + self.metric.loss(allowed))
            verdict = verdict if differ(estimates[1], most, CAUTION) else Verdict.WITHIN_NOISE
        return replace(self, limit=limit.amount, verdict=verdict)
