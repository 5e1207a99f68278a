"""The runs that a manifest offers, each tried as a study would make it."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count

from flagopt.host import process
from flagopt.host.files import scratch_folder
from flagopt.model.errors import InputError
from flagopt.model.run import MAX_OUTPUT_BYTES, PROGRAM, STDERR, STDOUT, Execution, Run
from flagopt.targets.base import RunJob
from flagopt.targets.folder import lay_out
from flagopt.workflows.init.products import Kind, Product
from flagopt.workflows.init.project_folder import ProjectFolder
from flagopt.workflows.init.project_tests import ProjectTest
from flagopt.workflows.init.run_tables import RunTables, outermost
from flagopt.workflows.init.trial_build import TrialBuild
from flagopt.workload.manifest import FILE_NAME, RunTable
from flagopt.workload.outputs import judge
from flagopt.workload.paths import is_inside
from flagopt.workload.runs import make_runs
from flagopt.workload.varying_output import patterns_for
from flagopt.workload.workload import EVERY_RUN

SECONDS = 5


@dataclass(frozen=True)
class Offer:
    name: str
    program: Product
    table: RunTable
    should_fail: bool = False


@dataclass(frozen=True)
class Tried:
    offer: Offer
    problem: str | None = None
    seconds: float | None = None
    """Of CPU time. `None` if nothing here can run the program."""


class Offers:
    def __init__(self, project: ProjectFolder, build: TrialBuild) -> None:
        self._root, self._build = project.root, build
        self._tables = RunTables(project, build.tree)
        libraries = (each for each in build.products if each.kind is Kind.SHARED)
        self._library_path = os.pathsep.join({str(each.path.parent) for each in libraries})

    def of_tests(self, tests: Sequence[ProjectTest]) -> list[Offer]:
        offers: dict[str, Offer] = {}
        for test in tests:
            if program := self._build.program_at(test.cwd / test.argv[0]):
                stem = re.sub(r"[^A-Za-z0-9_-]+", "-", test.name).strip("-") or "test"
                names = chain([stem], (f"{stem}-{number}" for number in count(2)))
                name = next(each for each in names if each not in offers and each != EVERY_RUN)
                table = self._tables.table(test, test.argv[1:])
                if not any((each.program, each.table) == (program, table) for each in offers.values()):
                    offers[name] = Offer(name, program, table, test.should_fail)
        return list(offers.values())

    def with_inputs(self, offer: Offer) -> Offer:
        guessed = self._tables.guessed_inputs(offer.program, offer.table.cwd)
        return _changed(offer, inputs=outermost([*offer.table.inputs, *guessed]))

    def tried(self, offer: Offer) -> Tried:
        """The offer with the inputs that it needs, the files that it writes, and the lines that vary."""
        guessed, launcher = self.with_inputs(offer), offer.program.compiler.launcher()
        if launcher is None:
            return Tried(guessed)
        try:
            complete, first = self._first_run(guessed, launcher)
        except InputError as error:
            return Tried(guessed, f"cannot be run: {error.problem}")
        if problem := _problem_with(first, offer.should_fail):
            return Tried(guessed, problem)
        second = self._execute(complete, launcher)
        patterns = tuple(each.pattern for each in patterns_for(first.stdout, second.stdout))
        if first.code != second.code or (first.stdout != second.stdout and not patterns):
            return Tried(complete, "gives another result each time")
        outputs = tuple(name for name, data in first.files.items() if data == second.files.get(name))
        keys = {"outputs": outputs, "ignore_lines": patterns, "exit_status": first.code or None}
        if complete != offer and not complete.table.cwd:
            bare = _changed(offer, **keys, compare=(STDOUT, STDERR, *outputs))
            if not judge(self._execute(bare, launcher), first, self._run(bare)):
                complete = offer
        return Tried(_changed(complete, **keys), None, first.seconds)

    def _first_run(self, offer: Offer, launcher: Sequence[str]) -> tuple[Offer, Execution]:
        """If it fails with the inputs that were guessed, it gets the whole folder that it starts in."""
        execution = self._execute(offer, launcher)
        if _problem_with(execution, offer.should_fail) and not execution.timed_out:
            outside = tuple(name for name in offer.table.inputs if not is_inside(name, offer.table.cwd or ""))
            in_folder = _changed(offer, cwd=offer.table.cwd or ".", inputs=outside)
            with suppress(InputError):  # The folder is too large.
                if not _problem_with(again := self._execute(in_folder, launcher), offer.should_fail):
                    return in_folder, again
        return offer, execution

    def _run(self, offer: Offer) -> Run:
        return make_runs(offer.name, offer.table, self._root, self._root / FILE_NAME, (), ())[0]

    def _execute(self, offer: Offer, launcher: Sequence[str]) -> Execution:
        run = self._run(offer)
        with scratch_folder() as folder:
            work = lay_out(folder, RunJob(offer.program.image, run, SECONDS))
            finished = process.run(
                [*launcher, run.beside_folder(PROGRAM), *run.args],
                process.Limits(SECONDS, file_size=MAX_OUTPUT_BYTES),
                cwd=work,
                env={**run.env, "LD_LIBRARY_PATH": self._library_path},
                stdin=work / run.stdin if run.stdin else None,
            )
            named = {word.rpartition("=")[2] for word in run.args} - set(run.inputs)
            written = {str(path.relative_to(work)): path for path in work.rglob("*") if path.is_file()}
            files = {name: written[name].read_bytes() for name in sorted(named.intersection(written))}
        return Execution(
            finished.code, finished.timed_out, finished.cpu_seconds, finished.stdout, finished.stderr, files
        )


def _problem_with(execution: Execution, should_fail: bool) -> str | None:
    if execution.timed_out:
        return f"did not finish in {SECONDS} s"
    if execution.code < 0 or bool(execution.code) != should_fail:
        said = (execution.stderr or execution.stdout).decode(errors="replace").strip().partition("\n")[0][:100]
        return f"ends with status {execution.code}" + (f" ({said})" if said else "")
    return None


def _changed(offer: Offer, **keys: object) -> Offer:
    return replace(offer, table=offer.table.model_copy(update=keys))
