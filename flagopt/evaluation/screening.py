"""`--screen`: the cycle model takes the first look, for as long as the board bears it out."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

from flagopt.analysis.front import Front
from flagopt.compiler.built import Built
from flagopt.compiler.toolchain import Compilers
from flagopt.evaluation.sampling import Measurer
from flagopt.harness.harness import Harness
from flagopt.measure.cycles.catalogue import modelled_cpus
from flagopt.measure.cycles.version import FIRST_VERSION
from flagopt.model.errors import InputError
from flagopt.model.events import Notice
from flagopt.model.goal import MODELLED_TIME, SCREENED_CYCLES, Values
from flagopt.model.trial import Failure, Outcome, Phase, Sample
from flagopt.targets.base import Target, TargetRequest
from flagopt.targets.registry import open_target

FIRST_AUDITS = 12
AUDIT_EVERY = 8
LEAST_AGREEMENT = 0.6
_HEADING = "Screening:"


def is_audit(candidate: int) -> bool:
    """These candidates go to the board whatever the model says, so that agreement is judged on a fair sample."""
    return candidate < FIRST_AUDITS or candidate % AUDIT_EVERY == 0


def screening_target(harness: Harness) -> Target | None:
    settings, goal, board, toolchain = harness.settings, harness.goal, harness.target, harness.toolchain
    if not (name := settings.screen):
        return None
    if [metric.name for metric in goal.metrics if metric.needs_run] != ["time"] or board.exact:
        raise InputError(
            "--screen predicts a real machine's time, and nothing else that needs a run",
            "Use it with a board as --target and time among the objectives, or leave it out.",
        )
    cpu = board.platform.cpu if board.platform.cpu in modelled_cpus(toolchain.arch) else None
    fits = toolchain.arch in ("arm", "aarch64") and name.lower() == f"qemu-{toolchain.arch}"
    target = open_target(TargetRequest(name, cpu)) if fits else None
    if target is None:
        raise InputError(
            f"'{name}' cannot screen {toolchain.arch} code",
            "Use --screen qemu-arm for a 32-bit ARM board, and qemu-aarch64 for a 64-bit one.",
        )
    target.prepare(Compilers.for_arch(target.platform.arch) if settings.build_on == "target" else Compilers(toolchain))
    if MODELLED_TIME not in target.metrics:
        raise InputError(f"{name} cannot model time", target.refusals["time"])
    return target


class Screen:
    def __init__(self, measurer: Measurer, harness: Harness) -> None:
        """`measurer` runs binaries on the emulator."""
        self._host_work, self._notify = harness.host_work, harness.notify
        self._measurer = measurer
        version = measurer.pool.target.facts["cycle model"]
        self._metric = SCREENED_CYCLES if version == FIRST_VERSION else f"{SCREENED_CYCLES}-{version}"
        """Named for the model, so that a resumed study learns nothing from the cycles of another."""
        self._pairs: list[tuple[float, float]] = []
        """Logarithms of modelled cycles and of measured seconds."""
        self._audited: set[str] = set()
        self._cycles: dict[str, float] = {}
        self._agreement: float | None = None
        self._spared = 0

    @property
    def trusted(self) -> bool:
        return self._agreement is None or self._agreement >= LEAST_AGREEMENT

    def look_at(self, built: Built, outcome: Outcome) -> Outcome:
        """Add modelled cycles and a guess at the time. A binary that fails here is left for the board to judge."""
        binary, log = built.binary.hash, list[Sample]()
        if self.trusted and binary not in self._cycles:
            with self._host_work():
                values = self._measurer.pool.work(
                    lambda qemu: self._measurer.take(qemu, built.programs, binary, Phase.SCREEN, log)
                )
            if not isinstance(values, Failure):
                self._cycles[binary] = values["time"]
        if not (self.trusted and (cycles := self._cycles.get(binary))):
            return outcome
        samples = tuple(replace(sample, metric=self._metric) for sample in log if sample.metric == "time")
        guesses = {"time": cycles * math.exp(statistics.median(self._offsets()))} if self._agreement else {}
        return replace(outcome, values={**outcome.values, self._metric: cycles}, guesses=guesses, samples=samples)

    def rules_out(self, outcome: Outcome, front: Front) -> bool:
        if not outcome.guesses:
            return False
        # The model's error, by the median so that one wild pair does not open the gate to everything.
        offsets = self._offsets()
        centre = statistics.median(offsets)
        error = 1.5 * statistics.median(abs(offset - centre) for offset in offsets)
        return not front.admits({**outcome.values, "time": outcome.guesses["time"] * math.exp(-1.5 * error)})

    def learn(self, candidate: int, binary: str | None, values: Values) -> None:
        if self._metric not in values or not binary:
            return
        self._spared += "time" not in values
        if is_audit(candidate) and values.get("time", 0) > 0 and binary not in self._audited and self.trusted:
            self._audited.add(binary)
            self._pairs.append((math.log(values[self._metric]), math.log(values["time"])))
            if len(self._pairs) >= FIRST_AUDITS - 4:
                self._agreement = _rank_correlation(self._pairs)
                if not self.trusted:
                    self._notify(Notice(self.summary))

    @property
    def summary(self) -> str:
        if self._agreement is None:
            return f"{_HEADING} too few distinct binaries to compare the model with the board, so all were run."
        agreement = f"rank correlation {self._agreement:.2f} over {len(self._pairs)} binaries"
        verdict = "agreed" if self.trusted else "disagreed, so screening stopped"
        return f"{_HEADING} model and board {verdict} ({agreement}). It kept {self._spared} trials off the board."

    def among(self, notes: Sequence[str]) -> tuple[str, ...]:
        """A study's notes, with the summary as it now stands."""
        return (*(note for note in notes if not note.startswith(_HEADING)), self.summary)

    def _offsets(self) -> list[float]:
        return [seconds - cycles for cycles, seconds in tuple(self._pairs)]


def _rank_correlation(pairs: list[tuple[float, float]]) -> float:
    from scipy.stats import spearmanr  # A second to import, which only screening needs.

    columns = list(zip(*pairs, strict=True))
    return float(spearmanr(*columns).statistic) if all(len(set(column)) > 1 for column in columns) else 0.0
