"""Coming back to a stored study, to build its points again."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from flagopt.evaluation.evaluator import Evaluator
from flagopt.harness.fingerprint import Fingerprint
from flagopt.harness.goal import spelled_as_in
from flagopt.harness.harness import Harness
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.model.errors import InputError
from flagopt.model.events import Notify
from flagopt.model.fingerprint import allows, fact_key
from flagopt.model.instruction_set import cpu_built_for
from flagopt.model.settings import Resources, Settings
from flagopt.model.study import Study
from flagopt.preflight.reference import evaluator_for
from flagopt.search.reference_check import ReferenceCheck
from flagopt.space.definition import bundled_spaces
from flagopt.store.store import Store
from flagopt.targets.registry import built_in_targets
from flagopt.targets.runner.absent import AbsentBoard
from flagopt.workload.workload import bundled_names


@dataclass(frozen=True)
class Overrides:
    """What to use in place of a study's own settings."""

    workload: str | None = None
    cc: str | None = None
    targets: tuple[str, ...] = ()
    run: str | None = None
    datasets: tuple[str, ...] = ()


@dataclass(frozen=True)
class ReopenedStudy:
    study: Study
    harness: Harness
    changes: list[str]
    """Since the study was made."""

    @property
    def same_machine(self) -> bool:
        return all(map(self._same_fact, self.harness.target.facts))

    @property
    def same_cycle_model(self) -> bool:
        """An imported study may name only its core."""
        same_core = self.study.context.cpu == self.harness.context().cpu
        return same_core and (not self.study.fingerprint or self._same_fact("cycle model"))

    def _same_fact(self, name: str) -> bool:
        recorded, facts = self.study.fingerprint, self.harness.target.facts
        return fact_key(name) in recorded and allows(recorded[fact_key(name)], facts.get(name, ""))

    def evaluator(self) -> Evaluator:
        """It samples as the study did, if that still applies."""
        if not self.same_machine:
            return evaluator_for(self.harness)
        calibration = self.study.calibration
        # Other sources or another compiler may rightly need longer.
        return evaluator_for(
            self.harness, replace(calibration, build_timeout=None, run_timeouts={}) if self.changes else calibration
        )


def usable_settings(study: Study, overrides: Overrides = Overrides(), must_exist: bool = True) -> Settings:
    settings = _harmless(study, overrides) if study.context.imported else study.settings
    if must_exist and not overrides.workload and (path := Path(settings.workload)).is_absolute() and not path.exists():
        raise InputError(
            f"the workload {study.context.workload} of the study '{study.name}' is no longer at {path}",
            f"If it has moved, tell the study where: flagopt resume {shlex.quote(study.name)} --workload FOLDER",
        )
    if overrides.workload:
        settings = replace(settings, workload=overrides.workload, more_workloads=(), validate=())
    if overrides.cc:
        settings = replace(
            settings, cc=overrides.cc, space=None if settings.space in bundled_spaces() else settings.space
        )
    given = {"targets": overrides.targets, "run": overrides.run, "datasets": overrides.datasets}
    return replace(settings, **{name: value for name, value in given.items() if value})  # type: ignore[arg-type]


def _harmless(study: Study, overrides: Overrides) -> Settings:
    """An imported study names no command, path or host here."""
    theirs = study.settings
    is_bundled = all(name in bundled_names() for name in (theirs.workload, *theirs.more_workloads))
    if not (overrides.workload or is_bundled):
        raise InputError(
            f"the study '{study.name}' was imported, and has no sources here",
            "Name the program with --workload, and its compiler with --cc.",
        )
    plain_targets = [name for name in built_in_targets() if ":" not in name]
    return replace(
        theirs,
        targets=tuple(name for name in theirs.targets if name in plain_targets),
        cc="clang" if study.context.compiler == "clang" else None,
        space=theirs.space if theirs.space in bundled_spaces() else None,
        screen=theirs.screen if theirs.screen in plain_targets else None,
        meter=None,
        datasets=(),
        source=None,
        validate=(),
    )


@contextmanager
def reopened(
    store: Store,
    study: Study,
    jobs: int | None,
    notify: Notify,
    overrides: Overrides = Overrides(),
    strict: bool = True,
    runs: bool = True,
) -> Iterator[ReopenedStudy]:
    """If `strict`, a study whose figures would no longer compare is refused. Unless it `runs`, it needs no board."""
    settings, then = spelled_as_in(study.goal, usable_settings(study, overrides)), study.context
    earlier = None if overrides.workload or overrides.cc else then
    request = resolve(settings, Resources(jobs), notify, store.database.files)
    request = request if runs else replace(request, stand_in=AbsentBoard.of(study))
    with open_harness(
        replace(request, imported=then.imported, earlier=earlier, recorded_cpu=cpu_built_for(study))
    ) as harness:
        fingerprint, now = Fingerprint(harness), harness.context()
        if strict and study.fingerprint:
            ReferenceCheck(store.get(study.name), harness, fingerprint).require_resumable()
        known = {
            "compiler": [f"{each.compiler} {each.compiler_version}" for each in (then, now)],
            "target": [then.target, now.target],
        }
        changes = [
            f"{name}: was {before}, is now {after}" for name, (before, after) in known.items() if before != after
        ]
        yield ReopenedStudy(study, harness, fingerprint.changes(study) if study.fingerprint else changes)
