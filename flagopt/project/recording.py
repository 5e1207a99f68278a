"""Running a project's own build once, to learn its commands and which compiler it uses."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from flagopt.compiler.steps import StepFailed, Steps
from flagopt.compiler.toolchain import Toolchain
from flagopt.host import confinement, elf
from flagopt.host.files import scratch_folder
from flagopt.host.site import HOST
from flagopt.model.candidate import Flags
from flagopt.model.command_line import CommandLine
from flagopt.model.errors import InputError, unknown
from flagopt.model.trial import Status
from flagopt.project.invocations import Invocation
from flagopt.project.private_copy import PrivateCopy
from flagopt.project.provenance import Provenance
from flagopt.project.saved_build import restore_build
from flagopt.project.size_checks import TooBig
from flagopt.project.tool_overrides import ToolOverrides
from flagopt.project.tree import LONG_AGO, is_compiled
from flagopt.project.wrapper import INTERPOSER, NO_PRELOAD
from flagopt.workload.recipe import OwnBuild, Recipe


@dataclass(frozen=True)
class DefaultCompiler:
    """The compiler for a build that names none of its own."""

    toolchain: Toolchain
    required: bool = False
    """Whether the user named it, so that a build which runs another is refused."""
    is_guess: bool = False
    """Whether nothing calls for it, so that the build is first left to itself."""
    check: Callable[[Toolchain], None] = lambda toolchain: None
    """Raises if the compiler that the build chose will not do."""
    adapted: Callable[[Toolchain], Toolchain] = lambda toolchain: toolchain
    """Gives that compiler what the manifest says of any, such as its sysroot."""
    yields_to_cc: bool = False
    """Whether $CC is set, as by an SDK. The build is then first left to use that, with the flags that it holds."""


@dataclass(frozen=True)
class Recording:
    tools: ToolOverrides
    copy: PrivateCopy
    invocations: list[Invocation]
    """Those of the compiler that made the artifact, and not of one for a cross build's host tools."""
    machine_flags: Flags
    """The options of the artifact's compiles that say which machine it is for."""

    @property
    def toolchain(self) -> Toolchain:
        return self.tools.toolchain

    @property
    def asks_git(self) -> bool:
        return bool(self.copy.git_commands) and any(each.path.name == "git" for each in self.copy.started())


class _TooSlow(InputError):
    """A build that is not worth trying in another way."""


@dataclass(frozen=True)
class Copies:
    """Makes the private copies of one project."""

    recipe: Recipe
    ours: tuple[Path, ...]
    """flagopt's own files, which are no part of it."""
    timeout: float
    as_shipped: bool = False
    """Whether an export that the project has merged applies to the recorded build, which is then inspected."""
    as_if_in: str = ""
    """On a worker, the study's folder for scratch files. A copy's path gets into binaries, so its length counts."""

    @property
    def own(self) -> OwnBuild:
        assert self.recipe.own
        return self.recipe.own

    def configured(self, tools: ToolOverrides, stack: ExitStack) -> PrivateCopy:
        folder = stack.enter_context(scratch_folder(self.as_if_in))
        copy = PrivateCopy(folder, self.own, self.recipe.folder, tools, self.ours)
        try:
            copy.configure(self.steps(copy))
        except StepFailed as stop:
            raise _failed(self.own.configure, stop, tools) from None
        return copy

    def steps(self, copy: PrivateCopy) -> Steps:
        return Steps(HOST, copy.folder, self.timeout, self.own.may_write)


def record(copies: Copies, default: DefaultCompiler, stack: ExitStack) -> Recording:
    """Try each way of giving the build its compiler. If none works, the first failure is the one to show."""
    recipe, errors, tried = copies.recipe, list[InputError](), set[ToolOverrides]()
    cflags, ldflags = ((), ()) if recipe.sources else (recipe.cflags, recipe.ldflags)
    with_default = ToolOverrides(
        default.toolchain, cflags, ldflags, with_exports=copies.as_shipped, inspected=copies.as_shipped
    )
    waiting = _attempts(with_default, default)
    if left := _saved_by_init(copies, default, waiting[0], stack):
        return left
    while tools := next((each for each in waiting if each not in tried), None):
        tried.add(tools)
        with ExitStack() as attempt:
            copy = None
            try:
                copy = copies.configured(tools, attempt)
                artifact = _build(copies, copy, tools)
            except _TooSlow:
                raise
            except InputError as error:
                provenance = Provenance(copy.invocations() if copy else [], tools.toolchain)
                # Its own compiler may have lacked the manifest's flags or its own binutils, or have overflowed.
                ran = provenance.last_to_fail()
                own = [with_default.watching(default.adapted(ran))] if ran and ran != tools.toolchain else []
                if not own or own[0] in tried or provenance.calls_of(tools.toolchain):
                    errors.append(error)
                waiting += own
                continue
            provenance = Provenance(copy.invocations(), tools.toolchain)
            ran, flags = provenance.toolchain_of(artifact) or tools.toolchain, provenance.machine_flags(artifact)
            try:
                _require_fit(ran, default, artifact)
            except InputError as error:
                if default.yields_to_cc and not default.is_guess and tools == waiting[0] and waiting[1:]:
                    continue
                raise next(iter(errors), error) from None
            if ran == tools.toolchain or (tools.is_guess and _needs_no_help(ran, flags, copy, default)):
                stack.enter_context(attempt.pop_all())
                return Recording(replace(tools, toolchain=ran, is_guess=False), copy, provenance.calls_of(ran), flags)
            # This time it gets none of the other compiler's tools.
            waiting, errors = [with_default.watching(default.adapted(_with_sysroot(ran, flags, copy)))], []
    raise errors[0] if errors else InputError(f"'{copies.own.command}' uses another compiler each time", "Name one.")


def _saved_by_init(
    copies: Copies, default: DefaultCompiler, tools: ToolOverrides, stack: ExitStack
) -> Recording | None:
    """`init` only watches a build, so its recording serves where `tools` would change nothing about that build."""
    own = copies.own
    if tools.cflags or tools.ldflags or tools.with_exports or (tools.cross and tools.chooses_compiler):
        return None
    with ExitStack() as attempt:
        if copies.recipe.folder.resolve() != own.root or not (copy := restore_build(own, copies.ours, tools, attempt)):
            return None
        made = [copy.made(name) for name in filter(None, (own.artifact, own.driver))]
        if not all(each.is_file() and is_compiled(each) and each.stat().st_mtime > LONG_AGO for each in made):
            return None
        provenance = Provenance(copy.invocations(), default.toolchain)
        ran, flags = provenance.toolchain_of(made[0]), provenance.machine_flags(made[0])
        if not (ran and _needs_no_help(ran, flags, copy, default)):
            return None
        recording = Recording(replace(tools, toolchain=ran, is_guess=False), copy, provenance.calls_of(ran), flags)
        if recording.asks_git or (tools.chooses_compiler and ran != tools.toolchain):
            return None
        _require_fit(ran, default, made[0])
        stack.enter_context(attempt.pop_all())
        return recording


def _needs_no_help(ran: Toolchain, flags: Flags, copy: PrivateCopy, default: DefaultCompiler) -> bool:
    """Whether a build that was only watched would have gone the same way, had its compiler been known."""
    return not ran.prefix and default.adapted(_with_sysroot(ran, flags, copy)) == ran


def _with_sysroot(toolchain: Toolchain, flags: Flags, copy: PrivateCopy) -> Toolchain:
    """An SDK's compiler may have no C library but the one that the project names, and flagopt links with it too."""
    sysroot = CommandLine.parse(flags).sysroot
    if not sysroot or sysroot.is_relative_to(copy.folder):
        return toolchain
    return replace(toolchain, prefix=(*toolchain.prefix, f"--sysroot={sysroot}"))


def _attempts(with_default: ToolOverrides, default: DefaultCompiler) -> list[ToolOverrides]:
    """A cross build's plain `gcc` is either the compiler to replace, or the one for tools that run on this machine."""
    by_variable, watching = replace(with_default, plain_names=False), with_default.watching(with_default.toolchain)
    if default.is_guess or default.yields_to_cc:
        # The manifest's flags go only to the compiler that is expected, so with those a wrong guess is built again.
        watching = replace(watching, is_guess=default.is_guess and not (watching.cflags or watching.ldflags))
        return [watching, *([with_default] if with_default.cross or default.required else []), by_variable]
    return [*([with_default] if with_default.cross or default.required else []), by_variable, watching]


def _build(copies: Copies, copy: PrivateCopy, tools: ToolOverrides) -> Path:
    own = copies.own
    try:
        commands = copy.record(copies.steps(copy))
    except StepFailed as stop:
        if not (isinstance(stop, TooBig) and copy.made(own.artifact).is_file()):
            raise _failed(own.command, stop, tools) from None
        commands = []
    for name in filter(None, (own.artifact, own.driver)):
        if not copy.made(name).is_file():
            made = [os.path.relpath(each.output(), copy.cwd) for each in commands if each.links]
            fix = f"{unknown('artifact', name, made).fix} A name that changes takes a wildcard, as in fw-*.elf."
            raise InputError(f"'{own.command}' did not make {name}", fix)
        if not is_compiled(copy.made(name)):
            raise InputError(f"{name} is not a program or a library", "Name the ELF file that the build links.")
    return copy.made(own.artifact)


def _require_fit(ran: Toolchain, default: DefaultCompiler, artifact: Path) -> None:
    if default.required and ran.banner != default.toolchain.banner:
        raise InputError(
            f"the build runs {ran.cc} itself, so it cannot be tuned with {default.toolchain.cc}",
            "Leave out --cc, and cc under [build], to tune with the project's own. "
            'Or hand yours to the build, as with: make CC="$CC"',
        )
    default.check(ran)
    image = artifact.read_bytes()
    if image.startswith(elf.MAGIC) and ran.arch in ("arm", "aarch64", "x86_64") and elf.machine(image) != ran.arch:
        raise InputError(
            f"the build made {artifact.name} for {elf.machine(image)}, not {ran.arch}",
            "Have it compile with $CC, or with a GCC or Clang of its own. If it was not rebuilt, clean it first.",
        )


def _failed(command: str | None, stop: StepFailed, tools: ToolOverrides) -> InputError:
    problem = f"'{command}' fails:\n{stop.failure.diagnostic}"
    if stop.failure.status is Status.COMPILE_TIMEOUT:
        return _TooSlow(problem, 'If it needs longer, set timeout under [build], as in timeout = "1h".')
    if confinement.has_advice(problem):
        return InputError(problem)
    if INTERPOSER in stop.failure.diagnostic:
        return InputError(
            problem,
            "One of the build's tools cannot load the library that flagopt watches it with. "
            f"Set {NO_PRELOAD}=1, and have the build find its compiler on PATH.",
        )
    fix = "It runs in a clean copy of the project, without old build folders, so set configure if it needs one."
    if "../" in stop.failure.diagnostic:
        fix += ' If it reads files above the manifest, set root = "..".'
    if tools.cross and tools.chooses_compiler:
        fix += " Tools that run during a cross build must be built with $CC_FOR_BUILD, and the rest with $CC."
    return InputError(problem, fix)
