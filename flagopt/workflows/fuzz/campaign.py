"""One run of `flagopt fuzz`, from its request to its reports."""

import json
import math
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from flagopt.analysis.causes import MISBEHAVING
from flagopt.harness.fingerprint import Fingerprint
from flagopt.harness.harness import Harness
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.host.files import digest, scratch_folder
from flagopt.model.command_line import SOURCE_SUFFIXES
from flagopt.model.events import Notify, Started
from flagopt.model.settings import Budget, Resources, Settings
from flagopt.preflight.reference import evaluator_for
from flagopt.search.study_space import study_space
from flagopt.store.store import KnownFailure, Store
from flagopt.workflows.fuzz.bug_reports import sanitizer_verdict, write_report
from flagopt.workflows.fuzz.fuzzer import Fault, Fuzzer, random_candidates
from flagopt.workflows.reopening import Overrides, usable_settings


@dataclass(frozen=True)
class FuzzResult:
    tried: int
    faults: list[Fault]

    @property
    def reports(self) -> list[str]:
        return [fault.folder for fault in self.faults]


def run_fuzzer(
    store: Store, settings: Settings, budget: Budget, resources: Resources, output: Path, notify: Notify
) -> FuzzResult:
    """With a study among the `resources`, its failures are taken up in place of random flag sets."""
    store.database.require_writable()
    records, seed = store.get(resources.study) if resources.study else None, settings.seed
    with ExitStack() as stack:
        settings = replace(settings, workload=_as_workload(settings.workload, stack))
        if records:
            overrides = Overrides(settings.workload, settings.cc, settings.targets, settings.run)
            settings = usable_settings(records.study, overrides)
        settings = replace(settings, objectives=("size",), constraints=(), screen=None, meter=None)
        imported = bool(records and records.study.context.imported)
        request = resolve(settings, resources, notify, store.database.files)
        harness = stack.enter_context(open_harness(replace(request, imported=imported)))
        space = None if records else study_space(harness, with_bugs=True)
        notify(Started(harness.name, harness.context(space), harness.goal))
        candidates = (
            map(harness.builder.completed, islice(random_candidates(space, seed), budget.trials))
            if space
            else [trial.candidate for trial in (records.candidates() if records else ()) if not trial.ok]
        )
        program, fuzzer = Fingerprint(harness).program, Fuzzer(evaluator_for(harness))
        try:
            fuzzer.try_all(candidates, budget.seconds or math.inf)
        finally:  # An interrupted run keeps what it found.
            faults = _reported(fuzzer.faults, harness, program, store, output)
        return FuzzResult(fuzzer.tried, faults)


def _reported(faults: list[Fault], harness: Harness, program: str, store: Store, output: Path) -> list[Fault]:
    misbehaving = [fault for fault in faults if fault.cause.kind in MISBEHAVING]
    verdict = sanitizer_verdict(harness.settings, store.database.files) if misbehaving else None
    reported = []
    for found in faults:
        candidate = found.candidate
        folder = output / f"{found.cause.kind}-{digest(ascii((harness.name, candidate.description)).encode())[:6]}"
        reported.append(replace(found, sanitizer=verdict if found in misbehaving else None, folder=str(folder)))
        write_report(reported[-1], harness.builder, harness.cases, harness.target.launcher())
        if found.repeats and not candidate.files:
            store.note_failure(KnownFailure(program, harness.name, candidate.flags))
    return reported


def _as_workload(name: str, stack: ExitStack) -> str:
    if not (name.endswith(SOURCE_SUFFIXES) and Path(name).is_file()):
        return name
    manifest = stack.enter_context(scratch_folder()) / "flagopt.toml"
    title, source = (json.dumps(text, ensure_ascii=False) for text in (Path(name).stem, str(Path(name).absolute())))
    manifest.write_text(f'name = {title}\n[build]\nsources = [{source}]\nldflags = ["-lm"]\n')
    return str(manifest)
