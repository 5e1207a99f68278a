"""The runs that `init` drafts for a manifest, each tried as a study would make it."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, count
from pathlib import Path

from elftools.elf.elffile import ELFFile

from flagopt.guards.output.guard import OutputGuard
from flagopt.guards.output.masks import masks_for
from flagopt.host import process
from flagopt.host.files import scratch_folder
from flagopt.model.command_line import HEADER_SUFFIXES, SOURCE_SUFFIXES
from flagopt.model.errors import InputError
from flagopt.model.run import MAX_OUTPUT_BYTES, PROGRAM, STDERR, STDOUT, Execution, Run
from flagopt.targets.base import RunJob
from flagopt.targets.folder import lay_out
from flagopt.workflows.init.first_build import FirstBuild
from flagopt.workflows.init.products import Kind, Product
from flagopt.workflows.init.project_folder import ProjectFolder
from flagopt.workflows.init.project_tests import ProjectTest
from flagopt.workload.manifest import FILE_NAME, RunTable
from flagopt.workload.paths import from_cwd, is_inside
from flagopt.workload.runs import make_runs
from flagopt.workload.workload import EVERY_RUN

SECONDS = 5
_MOST_FILES_OF_A_FOLDER = 4


@dataclass(frozen=True)
class DraftRun:
    name: str
    program: Product
    table: RunTable
    should_fail: bool = False


@dataclass(frozen=True)
class TriedRun:
    draft: DraftRun
    problem: str | None = None
    seconds: float | None = None
    """Of CPU time. `None` if nothing here can run the program."""


class RunDrafter:
    def __init__(self, project: ProjectFolder, build: FirstBuild) -> None:
        self._root, self._build = project.root, build
        self._with_plugins = cache(build.with_plugins)
        self._tables = RunTables(project, build.tree)
        libraries = (each for each in build.products if each.kind is Kind.SHARED)
        self._library_path = os.pathsep.join({str(each.path.parent) for each in libraries})

    def of_tests(self, tests: Sequence[ProjectTest]) -> list[DraftRun]:
        drafts: dict[str, DraftRun] = {}
        for test in tests:
            if program := self._build.program_at(test.cwd / test.argv[0]):
                stem = re.sub(r"[^A-Za-z0-9_-]+", "-", test.name).strip("-") or "test"
                names = chain([stem], (f"{stem}-{number}" for number in count(2)))
                name = next(each for each in names if each not in drafts and each != EVERY_RUN)
                table = self._tables.table(test, test.argv[1:])
                if not any((each.program, each.table) == (program, table) for each in drafts.values()):
                    drafts[name] = DraftRun(name, program, table, test.should_fail)
        return list(drafts.values())

    def with_inputs(self, draft: DraftRun) -> DraftRun:
        guessed = self._tables.guessed_inputs(draft.program, draft.table.cwd)
        plugins = {each.from_manifest for each in self._with_plugins(draft.program).plugins.values()}
        return _changed(
            draft, inputs=outermost([name for name in (*draft.table.inputs, *guessed) if name not in plugins])
        )

    def tried(self, draft: DraftRun) -> TriedRun:
        """The draft with the inputs that it needs, the files that it writes, and the figures that vary."""
        guessed, launcher = self.with_inputs(draft), draft.program.compiler.launcher()
        if launcher is None:
            return TriedRun(guessed)
        try:
            complete, first = self._first_run(guessed, launcher)
        except InputError as error:
            return TriedRun(guessed, f"cannot be run: {error.problem}")
        if problem := _problem_with(first, draft.should_fail):
            return TriedRun(guessed, problem)
        second = self._execute(complete, launcher)
        masks = masks_for(first.stdout, second.stdout)
        masks = masks if all(each.is_figures for each in masks) else []
        patterns = tuple(each.pattern for each in masks if not each.is_timing)  # A study finds timings itself.
        if first.code != second.code or (first.stdout != second.stdout and not masks):
            return TriedRun(complete, "gives another result each time")
        outputs = tuple(name for name, data in first.files.items() if data == second.files.get(name))
        keys = {"outputs": outputs, "mask": patterns, "exit_status": first.code or None}
        if complete != draft and not complete.table.cwd:
            bare = _changed(draft, **keys, compare=(STDOUT, STDERR, *outputs))
            bare = _changed(bare, mask=tuple(each.pattern for each in masks))
            if not OutputGuard(self._run(bare), first).judge(self._execute(bare, launcher)):
                complete = draft
        return TriedRun(_changed(complete, **keys), None, first.seconds)

    def _first_run(self, draft: DraftRun, launcher: Sequence[str]) -> tuple[DraftRun, Execution]:
        """If it fails with the inputs that were guessed, it gets the whole folder that it starts in."""
        execution = self._execute(draft, launcher)
        if _problem_with(execution, draft.should_fail) and not execution.timed_out:
            outside = tuple(name for name in draft.table.inputs if not is_inside(name, draft.table.cwd or ""))
            in_folder = _changed(draft, cwd=draft.table.cwd or ".", inputs=outside)
            with suppress(InputError):  # The folder is too large.
                if not _problem_with(again := self._execute(in_folder, launcher), draft.should_fail):
                    return in_folder, again
        return draft, execution

    def _run(self, draft: DraftRun) -> Run:
        return make_runs(draft.name, draft.table, self._root, self._root / FILE_NAME, (), ())[0]

    def _execute(self, draft: DraftRun, launcher: Sequence[str]) -> Execution:
        run = self._run(draft)
        with scratch_folder() as folder:
            work = lay_out(folder, RunJob.of(self._with_plugins(draft.program), run, SECONDS))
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


def _changed(draft: DraftRun, **keys: object) -> DraftRun:
    return replace(draft, table=draft.table.model_copy(update=keys))


class RunTables:
    """Turns a test in the built copy into a run that works from the project's sources."""

    def __init__(self, project: ProjectFolder, tree: Path) -> None:
        self._tree = tree
        self._files = {str(name) for name in project.files}
        self._folders = {str(parent) for name in project.files for parent in name.parents} - {"."}

    def table(self, test: ProjectTest, args: tuple[str, ...]) -> RunTable:
        """With the files that its arguments and variables name."""
        cwd = self._in_project(test.cwd, test) or "."
        cwd = cwd if cwd in self._folders else ""
        inputs: list[str] = []

        def moved(word: str) -> str:
            option, value = re.fullmatch(r"(?s)(-[\w-]+=|)(.*)", word).groups()  # type: ignore[union-attr]
            name = self._in_project(test.cwd / value, test) if value else None
            if name in self._files or name in self._folders:
                inputs.append(name)
                return option + from_cwd(name, cwd)
            if name and Path(value).is_absolute():
                return option + (from_cwd(name, cwd) if name == "." else Path(value).name)
            return word

        moved_args = tuple(map(moved, args))
        env = {name: moved(value) for name, value in test.env.items() if name.isidentifier() and name.isascii()}
        stdin = test.stdin and self._in_project(test.stdin, test)
        return RunTable(
            args=moved_args,
            inputs=tuple(dict.fromkeys(inputs)),
            stdin=stdin if stdin in self._files else None,
            env=env,
            cwd=cwd or None,
        )

    def guessed_inputs(self, program: Product, cwd: str | None) -> tuple[str, ...]:
        """The project's files and folders that the program's own texts name, as seen from `cwd`."""
        named = set()
        for text in _texts(program.image):
            name = os.path.normpath(Path(cwd or "", text.partition("%")[0].rpartition("/")[0] if "%" in text else text))
            is_data = name in self._files and not name.endswith((*SOURCE_SUFFIXES, *HEADER_SUFFIXES))
            if is_data or (name in self._folders and name != cwd and is_inside(name)):
                named.add(name)
            elif "/" in text and (parent := str(Path(name).parent)) in self._folders and name not in self._files:
                named.add(parent)  # It may write there.
        parents = [str(Path(name).parent) for name in named]
        named |= {each for each in parents if parents.count(each) > _MOST_FILES_OF_A_FOLDER and each != "."}
        return outermost(sorted(named))

    def _in_project(self, path: Path, test: ProjectTest) -> str | None:
        """A build folder mirrors the project, and the data in it was copied from there."""
        path = Path(os.path.normpath(path))
        top = next((each for each in (test.build_folder, self._tree) if each and path.is_relative_to(each)), None)
        return str(path.relative_to(top)) if top else None


def outermost(names: Sequence[str]) -> tuple[str, ...]:
    """Without those that lie in a folder which is listed too."""
    listed = dict.fromkeys(names)
    return tuple(name for name in listed if not listed.keys() & map(str, Path(name).parents))


def _texts(image: bytes) -> Iterator[str]:
    for section in ELFFile(io.BytesIO(image)).iter_sections():
        if section.name.startswith((".rodata", ".data")) and section["sh_type"] == "SHT_PROGBITS":
            yield from (text.decode() for text in re.findall(rb"(?<![ -~])([ -~]{3,200})\0", section.data()))
