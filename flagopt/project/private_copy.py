"""One private copy of a project."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from flagopt.compiler.steps import StepFailed, Steps
from flagopt.compiler.toolchain import compiler_environment
from flagopt.firmware.linking import forget_links, restore_images
from flagopt.host import confinement, process
from flagopt.host.elf import MAGIC
from flagopt.host.site import HOST
from flagopt.model.candidate import Flags
from flagopt.model.errors import FlagoptError, InputError
from flagopt.project.checkouts import WITHOUT_GIT_VARIABLES, Checkouts, find_checkouts
from flagopt.project.goals import Narrowed, narrowed
from flagopt.project.invocations import Invocation, Started, read_invocations, read_started
from flagopt.project.size_checks import as_too_big
from flagopt.project.tree import LONG_AGO, copy_project, is_compiled
from flagopt.workload.recipe import OwnBuild

_DRY_RUN_SECONDS = 120


class BuildTools(Protocol):
    """What a build is given in place of its own tools."""

    def install(self, folder: Path) -> dict[str, str]:
        """Returns the build's environment."""

    def redirected(self, command: str, folder: Path) -> str: ...


class PrivateCopy:
    def __init__(
        self,
        folder: Path,
        own: OwnBuild,
        start: Path,
        tools: BuildTools,
        ours: tuple[Path, ...],
        built_with: Mapping[str, str] | None = None,
    ) -> None:
        """`start` is the manifest's folder, and `ours` are flagopt's own files.

        If `folder` holds a recorded build already, `built_with` is that build's environment.
        """
        self.folder, self._own, self._tools = folder.resolve(), own, tools
        self._outputs = list(filter(None, (own.artifact, own.driver)))
        checkouts = find_checkouts(own, ours)
        self.tree = self.folder / "tree" / checkouts.prefix
        self.cwd = self.tree / start.resolve().relative_to(own.root)
        self.git_commands = checkouts.commands(self.folder)
        """Those that gave this copy the state of the user's checkouts."""
        self.env = dict(built_with) if built_with else self._fill(checkouts, ours)
        self._installed = [path for path in (*self.folder.glob("*"), *self.folder.glob("bin/*")) if path.exists()]

    def _fill(self, checkouts: Checkouts, ours: tuple[Path, ...]) -> dict[str, str]:
        original = self._own.root / self.cwd.relative_to(self.tree)
        copy_project(self._own.root, self.tree, ours, [original / name for name in self._outputs])
        for name in self._outputs:
            if (self.cwd / name).is_file() and (self.cwd / name).resolve().is_relative_to(self.tree):
                (self.cwd / name).unlink()
        checkouts.copy(self.folder)
        return self._tools.install(self.folder)

    def configure(self, steps: Steps) -> None:
        """Without a candidate's flags: one that prints a warning can make configure drop a feature."""
        if self._own.configure:
            self._shell(self._own.configure, steps)

    @cached_property
    def narrowed(self) -> Narrowed | None:
        """If the project's command does more than build. Ask only once the copy is configured."""
        return narrowed(self._own.command, self.cwd, self.tree, self._outputs, self.dry_run)

    @property
    def command(self) -> str:
        return self.narrowed.command if self.narrowed else self._own.command

    def dry_run(self, command: str) -> str:
        """It starts outside the copy, so that it cannot write there, unless it must remake its own rules first."""
        argv = [
            *WITHOUT_GIT_VARIABLES,
            "/bin/sh",
            "-ec",
            f"cd {shlex.quote(str(self.cwd))}; {self.redirected(command)}",
        ]
        env, limits = {**compiler_environment(), **self.env}, process.Limits(_DRY_RUN_SECONDS)
        finished = HOST.run(argv, limits, env=env)
        if finished.code and confinement.advice(finished.error_text):
            finished = HOST.run(argv, replace(limits, writable=self._own.may_write), cwd=self.cwd, env=env)
        return finished.output

    def build(self, steps: Steps, flags: Mapping[str, Flags] | None = None, others: Flags = ()) -> None:
        """`flags` are by the key of a recorded command, and `others` for the study's compiler in any other."""
        if flags:
            (self.folder / "flags.sh").write_text(flags_script(flags, others), errors="surrogateescape")
        else:
            (self.folder / "flags.sh").unlink(missing_ok=True)
        forget_links(self.folder)
        try:
            self._shell(self.command, steps)
        except StepFailed as stop:
            raise as_too_big(stop, self.folder, self.cwd) or stop from None
        restore_images(self.folder, (".elf", ".axf"))

    def record(self, steps: Steps) -> list[Invocation]:
        (self.folder / "record").mkdir()
        try:
            self.build(steps)
        finally:
            (self.folder / "record").rename(self.folder / "recorded")
        return [each for each in self.invocations() if not each.failed]

    def calls_so_far(self) -> int:
        """While another thread records."""
        with suppress(FileNotFoundError):
            return sum(path.is_dir() for path in (self.folder / "record").iterdir())
        return 0

    def invocations(self) -> list[Invocation]:
        """The compiler calls of the recorded build, even if it failed."""
        recorded = read_invocations(self.folder / "recorded")
        return [replace(each, compiler=self._original(each.compiler)) for each in recorded]

    def started(self) -> list[Started]:
        """The programs of its own that the recorded build started, and git."""
        return read_started(self.folder / "recorded")

    def _original(self, compiler: str) -> str:
        """A compiler that comes with the project is known by its lasting path."""
        if not Path(compiler).is_relative_to(self.tree):
            return compiler
        original = self._own.root / Path(compiler).relative_to(self.tree)
        return str(original) if original.is_file() else compiler

    def reset(self) -> None:
        """The first call remembers the tree, and later ones put it back."""
        clean = self.folder / "clean"
        source, target = (clean, self.tree) if clean.exists() else (self.tree, clean)
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target, symlinks=True)

    def made(self, name: str) -> Path:
        """Libtool leaves a script or a note in the artifact's place, and the real file in .libs."""
        path = self._matching(name)
        hidden = path.parent / ".libs" / (path.with_suffix(".so").name if path.suffix == ".la" else path.name)
        is_stand_in = path.is_file() and not path.read_bytes().startswith(MAGIC) and hidden.is_file()
        return (hidden if is_stand_in else path).resolve()

    def _matching(self, name: str) -> Path:
        """A wildcard stands for the one program or library that this build made. Older versions may lie beside it."""
        if (self.cwd / name).exists():
            return self.cwd / name
        found = {path.resolve() for path in self.cwd.glob(re.sub(r"\*+", "*", name)) if path.is_file()}
        made = sorted(path for path in found if is_compiled(path) and path.stat().st_mtime > LONG_AGO)
        if made[1:]:
            names = " and ".join(os.path.relpath(path, self.cwd) for path in made[:2])
            raise InputError(f"'{name}' matches both {names}", "Narrow it in the manifest, so that it matches one.")
        return made[0] if made else self.cwd / name

    def _shell(self, command: str, steps: Steps) -> None:
        argv = [*WITHOUT_GIT_VARIABLES, "/bin/sh", "-ec", self.redirected(command)]
        try:
            self._require_intact()
            steps.run(argv, self.cwd, self.env | {"PWD": str(self.cwd)})
        finally:
            self._require_intact()

    def _require_intact(self) -> None:
        """Without its wrapper, a build would go on with the real compiler, and without a candidate's flags."""
        if lost := next((path for path in self._installed if not path.exists()), None):
            raise FlagoptError(
                f"{lost} was deleted while flagopt needed it",
                "Run the command again, with TMPDIR set to a folder that nothing cleans. No finished trial is lost.",
            )

    def redirected(self, command: str) -> str:
        """With the paths of the compiler and of the project replaced by those of the wrapper and the copy."""
        return self._tools.redirected(command, self.folder).replace(f"{self._own.root}/", f"{self.tree}/")


def flags_script(flags: Mapping[str, Flags], others: Flags = ()) -> str:
    cases = "".join(f'{shlex.quote(key)}) set -- "$@" {shlex.join(added)} ;;\n' for key, added in flags.items())
    cases += f'*) if is_study_compiler; then set -- "$@" {shlex.join(others)}; fi ;;\n' if others else ""
    return f"case $key in\n{cases}esac\n"
