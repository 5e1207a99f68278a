"""A stored study's board, for work that only builds, and so needs no board that is on."""

from collections.abc import Mapping

from flagopt.model.fingerprint import UNKNOWN, fact_key
from flagopt.model.instruction_set import names_a_board
from flagopt.model.platform import Platform
from flagopt.model.run import Execution
from flagopt.model.study import Study
from flagopt.targets.base import RunJob, Target
from flagopt.targets.cpus import known_cpus


class AbsentBoard(Target):
    """It is what the study recorded of it."""

    def __init__(self, study: Study, facts: Mapping[str, str]) -> None:
        self.name, self._facts = study.settings.targets[0], facts
        self.metrics = tuple(metric for metric in study.goal.metrics if metric.needs_run)
        cpu = study.settings.cpu if study.settings.cpu in known_cpus() else facts["CPU"]
        features = frozenset(facts.get("CPU features", "").split())
        self.platform = Platform(facts["architecture"], cpu if cpu in known_cpus() else "", features)

    @classmethod
    def of(cls, study: Study) -> "AbsentBoard | None":
        """`None` unless the study ran on a board, and compiled on this machine."""
        start, settings = fact_key("?")[:-1], study.settings
        facts = {key.removeprefix(start): fact for key, fact in study.fingerprint.items() if key.startswith(start)}
        is_known = UNKNOWN not in (facts.get(name, UNKNOWN) for name in ("architecture", "CPU"))
        is_board = names_a_board(study.context.target) and not study.context.imported
        return cls(study, facts) if is_board and is_known and settings.build_on == "host" else None

    @property
    def facts(self) -> Mapping[str, str]:
        return self._facts

    def execute(self, job: RunJob) -> list[Execution]:
        raise AssertionError("nothing runs on this target")
