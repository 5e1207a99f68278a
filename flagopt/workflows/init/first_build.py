"""One build of the project in a private copy, as `init` sees it."""

import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from flagopt.compiler.toolchain import find_toolchain
from flagopt.firmware.linking import noted_refusal, overflow_in, watched_link
from flagopt.host import process
from flagopt.host.packages import BARE_METAL_GCC
from flagopt.model.events import Notify, Stage
from flagopt.model.run import Plugin, Program
from flagopt.project.invocations import Started
from flagopt.project.observation import Observation, observe
from flagopt.project.own_tests import run_tests
from flagopt.project.plugins import as_plugin, by_name, find_plugins
from flagopt.workflows.init.products import Kind, Product, find_products
from flagopt.workflows.init.project_folder import DRIVER_FOLDER, ProjectFolder
from flagopt.workflows.init.project_tests import ProjectTest
from flagopt.workflows.init.systems import Commands
from flagopt.workload.manifest import FILE_NAME

_SECONDS_BETWEEN_REPORTS = 3
_MOST_SCRIPTS, _SCRIPT_SECONDS, _MOST_RUNS_OF_A_SCRIPT = 12, 5, 4
_TEST_SECONDS = 120
_LAUNCHER = re.compile(r"qemu-|valgrind")
_NEEDS_BARE_METAL_GCC = re.compile(r"unrecognized command.line option .-mthumb|bad value .*cortex-m")


class FirstBuild:
    def __init__(self, built: Observation, cc: str | None) -> None:
        """`cc` is what the build found in $CC."""
        self._built, self._cc = built, cc
        self.tree, self.invocations = built.copy.cwd, built.invocations
        self.top = built.copy.tree
        """Of the copy. `tree` is the manifest's folder in it."""
        self.narrowed = built.copy.narrowed
        self.save_for_study = built.save_for_study
        self.products = find_products(built)
        is_firmware = any(each.compiler.toolchain.bare_metal for each in self.products)
        self._refusal = noted_refusal(built.copy.folder) if is_firmware else ""
        self.failure = built.failure.diagnostic if built.failure and not self._refusal else None
        # Libtool's script has the name, and starts the file.
        self._programs = {
            path: each for each in self.products if each.is_program for path in (each.path, self.tree / each.name)
        }
        self.started = {program for each in built.started if (program := self.program_at(each.path))}
        """The programs that the build made and also ran."""

    def runs_of(self, product: Product) -> list[ProjectTest]:
        """Each different way in which the build ran `product`, or a program that uses it."""
        started = (each for each in self._built.started if (ran := self.program_at(each.path)) and ran.runs(product))
        return _as_tests(started, ProjectTest("build", (), self.tree))

    def program_at(self, path: Path) -> Product | None:
        return self._programs.get(path.resolve())

    def direct_runs(self, tests: Sequence[ProjectTest]) -> list[ProjectTest]:
        """`tests`, each with a program of the project as its first word. A script is watched to see what it runs."""
        direct, scripts = [], 0
        for test in tests:
            programs = [index for index, word in enumerate(test.argv) if self.program_at(test.cwd / word)]
            if programs and (programs[0] == 0 or _LAUNCHER.match(Path(test.argv[0]).name)):
                direct.append(replace(test, argv=test.argv[programs[0] :]))
            elif test.argv and test.cwd.is_dir() and (scripts := scripts + 1) <= _MOST_SCRIPTS:
                started = self._built.started_by(test.argv, test.cwd, test.env, _SCRIPT_SECONDS)
                ours = (each for each in started if self.program_at(each.path))
                direct += _as_tests(ours, replace(test, should_fail=False))[:_MOST_RUNS_OF_A_SCRIPT]
        return direct

    def passing_tests(self, commands: Sequence[str], product: Product) -> str | None:
        """The first of `commands` that runs programs of the project, and passes some test that way."""
        if (launcher := product.compiler.launcher()) is None:
            return None
        for command in commands:
            if self.narrowed and self.narrowed.is_bypassed_by(command, self._built.copy.dry_run):
                continue
            found = run_tests(self._built.copy, command, process.Limits(_TEST_SECONDS), launcher, {})
            if found.ran_programs and (found.passed or any(found.by_name.values())):
                return command
        return None

    def plugins_of(self, program: Product) -> dict[str, Plugin]:
        copy = self._built.copy
        paths = find_plugins(copy, program.path, self.invocations)
        return by_name([as_plugin(path, copy, program.path) for path in paths])

    def with_plugins(self, program: Product) -> Program:
        plugins = self.plugins_of(program)
        images = {name: (self.tree / each.from_manifest).read_bytes() for name, each in plugins.items()}
        return Program(program.image, images, plugins=plugins)

    def cc_for(self, product: Product) -> str | None:
        """What the manifest must name. A compiler that the build chooses for itself is read from the build."""
        given = shutil.which(self._cc) if self._cc else None
        return self._cc if given and Path(given).samefile(product.compiler.toolchain.cc) else None

    def overflow(self, product: Product) -> str:
        """What the linker or the project's own check said, if the image is too big for its memory."""
        if product.kind is not Kind.PROGRAM:
            return ""
        messages = overflow_in(watched_link(self._built.copy.folder, product.image).said)
        return "; ".join([each for each in messages if "overflowed" in each] or messages) or self._refusal


def _as_tests(started: Iterable[Started], by: ProjectTest) -> list[ProjectTest]:
    ways = dict.fromkeys(((str(each.path), *each.argv[1:]), each.cwd, each.stdin) for each in started)
    return [replace(by, argv=argv, cwd=cwd, stdin=stdin) for argv, cwd, stdin in ways]


class _Progress:
    def __init__(self, commands: Commands, notify: Notify) -> None:
        self._commands, self._notify = commands, notify
        self._start = self._last = time.monotonic()

    def __call__(self, calls: int) -> None:
        now = time.monotonic()
        # A long build reports less and less often, so that a log stays short.
        if now - self._last >= max(_SECONDS_BETWEEN_REPORTS, (now - self._start) / 5):
            self._last = now
            configuring = self._commands.configure and not calls
            doing = "configuring" if configuring else f"building, {calls} compiler call{'s' * (calls != 1)} so far"
            self._notify(Stage(f"{doing} ({now - self._start:.0f} s)"))


@contextmanager
def first_build(project: ProjectFolder, commands: Commands, notify: Notify) -> Iterator[FirstBuild]:
    notify(Stage(f"building a private copy: {commands}"))
    arguments = project.top or project.root, commands.configure, commands.command
    ours = project.root / FILE_NAME, project.root / DRIVER_FOLDER
    with observe(*arguments, on_progress=_Progress(commands, notify), to_be_written=ours, start=project.root) as built:
        said = built.failure.diagnostic if built.failure else ""
        if not (_NEEDS_BARE_METAL_GCC.search(said) and shutil.which(BARE_METAL_GCC)):
            yield FirstBuild(built, os.environ.get("CC"))
            return
    notify(Stage(f"building it again with {BARE_METAL_GCC}, as its flags are for a microcontroller"))
    toolchain = find_toolchain(None, BARE_METAL_GCC)
    with observe(*arguments, on_progress=_Progress(commands, notify), toolchain=toolchain, start=project.root) as built:
        yield FirstBuild(built, BARE_METAL_GCC)
