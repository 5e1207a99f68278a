"""Recording a study's projects, and taking the compiler from what their builds ran."""

import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from flagopt.compiler.base import Build
from flagopt.compiler.sources import SourceBuild
from flagopt.compiler.toolchain import Compilers, Toolchain, find_toolchain
from flagopt.harness.request import Request
from flagopt.harness.targets import target_instead
from flagopt.harness.toolchain import choose_toolchain, with_sysroot
from flagopt.model.candidate import Flags
from flagopt.model.command_line import CommandLine
from flagopt.model.errors import InputError
from flagopt.model.events import Notice, Stage, Step
from flagopt.model.flags import named_cpu
from flagopt.model.study import Context
from flagopt.project.project import Project
from flagopt.project.recording import Copies, DefaultCompiler, Recording, record
from flagopt.targets.base import Target
from flagopt.workload.recipe import Recipe


@dataclass(frozen=True)
class Recorded:
    """A study's workloads, once their compiler is known."""

    toolchain: Toolchain
    recipes: Mapping[str, Recipe]
    projects: Mapping[str, tuple[Copies, Recording]]
    """Both are by workload."""

    @property
    def machine_flags(self) -> Flags:
        name, recipe = next(iter(self.recipes.items()))
        return self.projects[name][1].machine_flags if recipe.own else CommandLine.parse(recipe.cflags).machine_flags

    def compilers(self, earlier: Context | None) -> Compilers:
        """An emulator takes the CPU that a project names, unless a stored study goes on with another."""
        cpu = named_cpu(self.machine_flags) if self.projects else ""
        follows = not cpu.startswith(("armv", "generic")) and (not earlier or earlier.cpu == cpu)
        return Compilers(self.toolchain, self.machine_flags, cpu if follows else "")

    def builds(self, metrics: Collection[str], stack: ExitStack) -> dict[str, Build]:
        """`metrics` are those that the study needs."""
        return {
            name: Project(*self.projects[name], metrics, stack)
            if recipe.own
            else SourceBuild(recipe, self.toolchain, metrics)
            for name, recipe in self.recipes.items()
        }


class Recorder:
    def __init__(self, request: Request, targets: Sequence[Target]) -> None:
        self.request, self.targets, self.settings, self.workloads = (
            request,
            targets,
            request.settings,
            request.workloads,
        )
        self.earlier = request.earlier

    def record(self, on_targets: bool, stack: ExitStack) -> Recorded:
        """The first project settles the compiler, and the other workloads follow it."""
        recipes = {each.name: self._as_stored(each.recipe) for each in self.workloads}
        if on_targets or not any(recipe.own for recipe in recipes.values()):
            return Recorded(choose_toolchain(self.settings, self.workloads, self.targets, on_targets), recipes, {})
        default, projects = replace(self._default_compiler(), yields_to_cc=bool(os.environ.get("CC"))), {}
        for name, recipe in recipes.items():
            if recipe.own:
                self.request.notify(Stage("building the project as it stands", Step.PREPARE))
                copies = Copies(recipe, self.request.ours, self.request.build_timeout, self.request.as_shipped)
                with self.targets[0].host_work():
                    projects[name] = copies, self._recording(copies, default, stack)
                default = replace(default, toolchain=projects[name][1].toolchain, required=True)
        return Recorded(self._with_linker(default.toolchain), recipes, projects)

    def _as_stored(self, recipe: Recipe) -> Recipe:
        """Several workloads may have files of one name, so each finds its own again."""
        if self.earlier and not (self.earlier.kept and len(self.workloads) > 1):
            return replace(recipe, kept=self.earlier.kept)
        return recipe

    def _default_compiler(self) -> DefaultCompiler:
        named = bool(self.settings.cc or self.workloads[0].manifest.build.cc)
        try:
            toolchain = choose_toolchain(self.settings, self.workloads, self.targets, False)
        except InputError as error:
            if named:
                raise
            return self._default_despite(error)
        unbound = toolchain.bare_metal or not self.targets[0].platform.arch
        return DefaultCompiler(toolchain, named, unbound and not named, self._require_for_target, self._with_sysroot)

    def _default_despite(self, missing: InputError) -> DefaultCompiler:
        """A project may bring the cross compiler that this machine has not got on its PATH."""
        try:
            native = find_toolchain(None)
        except InputError:
            raise missing from None

        def check(ran: Toolchain) -> None:
            if ran == native:
                raise missing
            self._require_for_target(ran)

        return DefaultCompiler(native, is_guess=True, check=check, adapted=self._with_sysroot)

    def _recording(self, copies: Copies, default: DefaultCompiler, stack: ExitStack) -> Recording:
        recording = record(copies, default, stack)
        # Release 0.1.0 put its own compiler in place of a build's plain `clang`, and its studies go on with that.
        used_default = self.earlier and self.earlier.compiler_command == shlex.quote(default.toolchain.cc)
        if used_default and recording.toolchain.banner != default.toolchain.banner:
            recording = record(copies, replace(default, required=True, is_guess=False), stack)
        if default.yields_to_cc and recording.tools.chooses_compiler:
            instead = f"The build gets {recording.toolchain.cc} instead, without any flags that CC holds."
            self.request.notify(Notice(f"CC in the environment does not give a build for this study. {instead}"))
        return recording

    def _with_sysroot(self, toolchain: Toolchain) -> Toolchain:
        return with_sysroot(toolchain, self.workloads[0])

    def _with_linker(self, toolchain: Toolchain) -> Toolchain:
        has_cxx = any(each.recipe.has_cxx for each in self.workloads)
        return replace(toolchain, linker=toolchain.cxx) if has_cxx else toolchain

    def _require_for_target(self, ran: Toolchain) -> None:
        target_instead(self.targets[0], ran, self.request)
