"""The project's own tests, as `[test]` in the manifest gives them, pass wherever they pass with its own build."""

import threading
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from flagopt.compiler.built import Built
from flagopt.compiler.steps import StepFailed
from flagopt.compiler.toolchain import compiler_environment
from flagopt.guards.base import Evidence, Guard, Occasion, Reference
from flagopt.host import process
from flagopt.host.files import scratch_folder, write_files
from flagopt.host.site import HOST
from flagopt.model.errors import FlagoptError
from flagopt.model.flags import DEFINING_BEHAVIOUR
from flagopt.model.guards import Breach, GuardRecord
from flagopt.model.run import PROGRAM
from flagopt.model.units import format_some
from flagopt.project.own_tests import TestResults, launcher_for, run_tests
from flagopt.project.private_copy import PrivateCopy
from flagopt.project.project import Project

_IMAGE = "FLAGOPT_IMAGE"
_MOST_NAMED = 6
_REMEDY = "Look for undefined behaviour, which -fsanitize=address,undefined may find."


class OwnTests(Guard):
    name = "tests"
    occasion = Occasion.RESULT

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        return reference.workload.manifest.test is not None

    def __init__(self, reference: Reference) -> None:
        table, stored = reference.workload.manifest.test, reference.stored.get(self.name)
        assert table
        self._reference, self._command = reference, table.command
        self._limits = process.Limits(
            table.timeout, writable=(*reference.workload.recipe.writable, *map(Path, table.devices))
        )
        self._stored = stored if stored and stored.state.get("command") == table.command else None
        self.is_new = not self._stored
        self._own: TestResults | None = None
        self._confirmed: set[tuple[str, ...]] = set()
        """The sets of failures that the reference has been seen not to share."""
        self._lock = threading.Lock()  # Tests may need a board, or a port, to themselves.

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        with self._lock:
            if not self._is_usable(own := self._own_results()) or self._is_reference(build.built):
                return
            results = self._run(build.built)
            if (failed := _failed(results, own)) is not None and failed not in self._confirmed:
                failed = _failed(results, self._without_flaky(own))
            if failed is None:
                return
            self._confirmed.add(failed)
        which = f" ({format_some(failed, _MOST_NAMED)})" if failed else ""
        yield Breach(
            f"fails '{self._command}'{which}", f"{_REMEDY}\n{results.said}", DEFINING_BEHAVIOUR, of_the_flags=True
        )

    def record(self) -> GuardRecord:
        if self._stored and not self._own:
            return self._stored
        with self._lock:
            own, command, state = self._own_results(), f"'{self._command}'", {"command": self._command}
        if not self._is_usable(own):
            why = "runs none of your programs here" if own.passed else "fails with your own build"
            return GuardRecord(f"{command} is left out, as it {why}.", (f"{command} {why}:\n{own.said}",), state)
        failing = [name for name, passed in own.by_name.items() if not passed]
        left_out = f"These tests fail with your own build, and are left out: {format_some(failing, _MOST_NAMED)}."
        but = f", but for the {len(failing)} that your build fails too" if failing else ""
        return GuardRecord(f"Passes {command}{but}.", (left_out,) if failing else (), state)

    def _own_results(self) -> TestResults:
        self._own = self._own or self._run(self._reference.evidence.built)
        return self._own

    def _is_usable(self, own: TestResults) -> bool:
        # A firmware's test takes the image elsewhere, and starts nothing here.
        runs = own.ran_programs or self._reference.toolchain.bare_metal or _IMAGE in self._command
        return runs and (own.passed or any(own.by_name.values()))

    def _is_reference(self, built: Built) -> bool:
        return not built.candidate.build_settings

    def _without_flaky(self, own: TestResults) -> TestResults:
        """Before a candidate is blamed, the reference must pass again."""
        again = self._run(self._reference.evidence.built)
        by_name = {name: passed and again.by_name.get(name, False) for name, passed in own.by_name.items()}
        self._own = TestResults(own.passed and again.passed, by_name, again.said)
        if not self._is_usable(self._own):
            self._own = own
            raise FlagoptError(
                f"'{self._command}' passed with your own build before, and fails with it now:\n{again.said}",
                "No candidate is blamed for that. See to the tests, then run the command again.",
            )
        return self._own

    def _run(self, built: Built) -> TestResults:
        reference, project = self._reference, self._reference.build
        with reference.target.host_work():
            if not isinstance(project, Project):
                return self._run_beside_the_manifest(built)
            try:
                project.build_for_tests(self._copy, built.candidate)
            except StepFailed as stop:
                return TestResults(False, {}, stop.failure.diagnostic)
            launcher = reference.target.launcher() if not reference.toolchain.bare_metal else []
            launcher = launcher or launcher_for(reference.toolchain) or []
            env = {**built.candidate.variables, _IMAGE: str(self._copy.made(project.own.artifact))}
            return run_tests(self._copy, self._command, self._limits, launcher, env)

    def _run_beside_the_manifest(self, built: Built) -> TestResults:
        with scratch_folder() as folder:
            write_files(folder, {PROGRAM: built.programs[0].image})
            (folder / PROGRAM).chmod(0o755)
            env = {**compiler_environment(folder), **built.candidate.variables, _IMAGE: str(folder / PROGRAM)}
            cwd = self._reference.workload.recipe.folder
            return TestResults.of(HOST.run(["/bin/sh", "-ec", self._command], self._limits, cwd=cwd, env=env))

    @cached_property
    def _copy(self) -> PrivateCopy:
        assert isinstance(self._reference.build, Project)
        return self._reference.build.new_copy()


def _failed(results: TestResults, own: TestResults) -> tuple[str, ...] | None:
    """`None` if it is as good as `own`. Otherwise the tests that it alone does not pass, as far as they are named."""
    if results.passed:
        return None
    named = tuple(name for name, passed in own.by_name.items() if passed and not results.by_name.get(name))
    return named if named or own.passed else None
