"""A workload that is built by its project's own command."""

import os
import re
import shlex
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from flagopt.compiler.base import Build
from flagopt.compiler.builder import Builder
from flagopt.compiler.built import BuildRequest, Built
from flagopt.compiler.commands import BuildCommands, Link, Unit
from flagopt.compiler.kept_flags import find_kept, kept_notes
from flagopt.compiler.runtime.driver import Driver
from flagopt.compiler.runtime.program import with_runtime
from flagopt.compiler.steps import Steps
from flagopt.compiler.toolchain import Toolchain
from flagopt.firmware.linking import noted_refusal
from flagopt.host import elf
from flagopt.model.candidate import Candidate, Flags
from flagopt.model.errors import InputError
from flagopt.model.kept import NOTHING_KEPT, Kept
from flagopt.model.run import PROGRAM, Plugin
from flagopt.model.trial import Failure
from flagopt.model.units import format_some
from flagopt.project.dependent_steps import DependentSteps
from flagopt.project.full_builds import FullBuilder
from flagopt.project.plugins import as_plugin, by_name, find_plugins
from flagopt.project.private_copy import PrivateCopy, flags_script
from flagopt.project.recording import Copies, Recording
from flagopt.project.tool_overrides import ToolOverrides
from flagopt.project.tracing import Input, Tracer
from flagopt.project.tree import build_inputs, entries, is_compiled, pointed_at_copy
from flagopt.project.wrapper import INTERPOSER, INTERPOSER_FLAGS, INTERPOSER_SOURCES, host_toolchain
from flagopt.workload.recipe import OwnBuild

_MOST_NAMED = 6
_NEED_REPLAY = ("object-size", "stack", "--pgo")
_UNSEEN = "flagopt sees what GCC or Clang compiles on this machine, and not in a container or by a server."
_ASKS_GIT = (
    "The build asks git about the checkout, so a new commit may change the binary. Verify an export before that."
)
_ANOTHER_BINARY = "The recorded commands do not give the same binary"
_OTHER_FLAGS = Candidate.of(("-O1", "-falign-functions=64", "-fno-omit-frame-pointer", "-w"))
"""They move and change nearly every function."""
_TOOL_FOLDERS = ("bin", "linker")


@dataclass(frozen=True)
class _Traced:
    commands: BuildCommands
    parts: dict[Unit | Link, str]
    bypassed: list[str]
    prebuilt: list[str]
    steps: DependentSteps
    earlier: dict[Unit | Link, str]
    """The commands of earlier steps that made something of the artifact's code."""
    not_replayed: str
    """Why `commands` cannot stand in for the build, if that is known."""

    @property
    def may_be_dependent(self) -> bool:
        return not self.not_replayed and bool(self.earlier or self.steps.generates_between())

    @property
    def notes(self) -> list[str]:
        kinds = {"were not made by the study's compiler": self.bypassed, "are prebuilt": self.prebuilt}
        return [
            f"These {kind}, and are not tuned: {format_some(names, _MOST_NAMED)}."
            for kind, names in kinds.items()
            if names
        ]


class Project(Build):
    """A build by the project's own command, which is run once and recorded."""

    own_rules = True

    def __init__(self, copies: Copies, recording: Recording, metrics: Collection[str], stack: ExitStack) -> None:
        self.recipe, self.own, self._copies, self._stack = copies.recipe, copies.own, copies, stack
        self.tools, self.copy, self.invocations = recording.tools, recording.copy, recording.invocations
        self.ours = copies.ours
        self._files: dict[str, Path] = {}
        self._machine_flags = recording.machine_flags
        self._plugins = self._found_plugins()
        self._is_dependent = False
        traced = self._trace(NOTHING_KEPT)
        if traced.may_be_dependent and not self._replays_with_other_flags(traced):
            self._is_dependent = True
            traced = self._trace(NOTHING_KEPT)
        self.kept = find_kept(self.recipe, list(traced.parts), self.tools.toolchain.name)
        self._traced = self._trace(self.kept)
        reason = self._traced.not_replayed
        replayed = None if reason else self._replaying_builder(metrics)
        self.builder = replayed or self._full_builder(metrics)
        self.notes = [*kept_notes(self.kept, self.recipe), *self._traced.notes]
        self.notes += [] if replayed else [f"{reason or _ANOTHER_BINARY}, so every trial runs the whole build."]
        self.notes += [_ASKS_GIT] if recording.asks_git else []
        if names := [each.from_manifest for each in self._plugins]:
            self.notes.append(f"These plug-ins are tuned with the program: {format_some(names, _MOST_NAMED)}.")
        self.notes += [self.copy.narrowed.note(self.own.command)] if self.copy.narrowed else []
        if self.recipe.runtime and not self.recipe.sources:
            link = self._traced.commands.links[0] if replayed else None
            driver = Driver(self.recipe, self.tools.toolchain, link, self.copy.cwd)
            self.builder = Builder(self.tools.toolchain, self._traced.commands, metrics, driver=driver)
            self.notes.append(driver.note)

    def parts(self) -> dict[Unit | Link, str]:
        """The commands that get a candidate's flags, each with the key of its recorded call."""
        return self._traced.parts

    def inputs(self, toolchain: Toolchain) -> dict[str, Path]:
        commands = f"{self.own.configure} {self.own.command}"
        paths = build_inputs(self.own.root, self.ours, commands, self.own.artifact, self.copy.tree)
        others = {name: self.recipe.folder / name for name in (*self.recipe.sources, *self._traced.prebuilt)}
        named = {str(path.relative_to(self.own.root)): path for path in paths}
        named |= {f"{name} (driver)": self.recipe.folder / name for name in self.recipe.driver}
        return named | {name: path for name, path in others.items() if path.is_file()}

    def advice(self, candidate: Candidate) -> str:
        flags = shlex.join(self.kept.applied(candidate).flags)
        but = f", except for {format_some(list(self.kept.levels), _MOST_NAMED)}" if self.kept.levels else ""
        return f"To build it yourself, add these to the project's flags{but}: {flags}" if flags else ""

    def require_tunable(self, unoptimised: Built, optimised: Built) -> None:
        if unoptimised.binary.hash == optimised.binary.hash:
            raise InputError(
                f"-O0 and -O2 give the same {self.own.artifact}, so flags do not reach its code",
                'All that counts keeps its own level. To tune that too, add under [build]: release = ["*"]'
                if self.kept.levels
                else _UNSEEN,
            )

    def has_repeatable_rules(self) -> bool:
        def binary() -> object:
            built = self._full_builder(()).build(BuildRequest(Candidate(), self._copies.timeout))
            return isinstance(built, Built) and built.binary.hash

        first = binary()
        time.sleep(1)  # So that a timestamp differs.
        return binary() == first

    def new_copy(self, tools: ToolOverrides | None = None) -> PrivateCopy:
        copy = self._copies.configured(tools or self.tools, self._stack)
        copy.narrowed = self.copy.narrowed
        return copy

    def build_for_tests(self, copy: PrivateCopy, candidate: Candidate) -> None:
        """By the project's own command. Programs that only its tests use get the flags too, as they may need LTO's."""
        flags = {
            key.replace(str(self.copy.tree), str(copy.tree)): part.added(candidate)
            for part, key in self.parts().items()
        }
        general = () if self.tools.toolchain.bare_metal else self.kept.applied(candidate).flags
        copy.reset()
        copy.build(self.steps(copy), flags, general)

    def steps(self, copy: PrivateCopy) -> Steps:
        return self._copies.steps(copy)

    def _trace(self, kept: Kept) -> _Traced:
        tracer = Tracer(self.copy, self.invocations, kept)
        commands = BuildCommands(self.links(self.copy, tracer), tree=self.copy.tree, writable=self.own.writable)
        if not any(isinstance(each, Unit) for each in tracer.keys):
            raise InputError(
                f"flagopt saw no source of {self.own.artifact} being compiled, so nothing would be tuned",
                f"If it was not rebuilt, begin the command with 'make clean &&'. {_UNSEEN}",
            )
        # If every file is accounted for, the other commands make host tools, or programs that are not measured.
        complete, traced = not (tracer.bypassed or tracer.untraced), list(tracer.keys)
        steps = DependentSteps(self.copy, self.invocations, tracer, commands)
        untuned = [name for name in tracer.bypassed if not steps.assembles(name)], list(tracer.prebuilt)
        links, headers = list(steps.earlier_links(self.tools.toolchain.bare_metal)), steps.precompiled_headers()
        earlier: list[Unit | Link] = [
            *links,
            *(unit for link in links for unit in link.units),
            *steps.assembler_outputs(),
        ]
        dependent = {part: tracer.keys[part] for part in earlier}
        used = {*commands.parts, *headers} if complete else set(traced) - steps.listings
        parts = {part: key for part, key in tracer.keys.items() if part in used}
        parts |= dependent if self._is_dependent or not complete else {}
        if tracer.untraced:  # Which link made it is not known, so each gets the flags.
            parts |= dict(map(tracer.any_link, (each for each in self.invocations if each.links)))
        reasons = {
            _ANOTHER_BINARY: not complete,
            "The build checks the image's size itself": noted_refusal(self.copy.folder),
            "The build precompiles a header": headers,
            "A later step of the build depends on the code that an earlier one made": self._is_dependent,
        }
        reason = next((text for text, applies in reasons.items() if applies), "")
        return _Traced(commands, parts, *untuned, steps, dependent, reason)

    def _replays_with_other_flags(self, traced: _Traced) -> bool:
        """With the project's own flags, whatever it has generated from its code is right by luck."""
        toolchain, request = self.tools.toolchain, BuildRequest(_OTHER_FLAGS, self._copies.timeout)
        collected, parts = self.collecting(self.copy, traced.commands), traced.parts | traced.earlier
        whole = FullBuilder(toolchain, collected, (), parts, self.new_copy)
        return _are_same(Builder(toolchain, traced.commands).build(request), whole.build(request))

    def _replaying_builder(self, metrics: Collection[str]) -> Builder | None:
        toolchain, request = self.tools.toolchain, BuildRequest(Candidate(), self._copies.timeout)
        builder = Builder(toolchain, self._traced.commands, metrics)
        ours = builder.build(request)
        theirs = Builder(toolchain, self.collecting(self.copy, self._traced.commands)).build(request)
        return builder if _are_same(ours, theirs) else None

    def _found_plugins(self) -> list[Plugin]:
        program = self.copy.made(self.own.driver or self.own.artifact)
        paths = find_plugins(self.copy, program, self.invocations, self.own.plugins)
        return [as_plugin(path, self.copy, program) for path in paths]

    def _full_builder(self, metrics: Collection[str]) -> Builder:
        collected = self.collecting(self.copy, self._traced.commands)
        return FullBuilder(self.tools.toolchain, collected, metrics, self.parts(), self.new_copy)

    def links(self, copy: PrivateCopy, tracer: Tracer) -> tuple[Link, ...]:
        artifact = copy.made(self.own.artifact)
        image = artifact.read_bytes()
        is_archive = image.startswith(b"!<")
        is_shared = not is_archive and ".so" in artifact.suffixes
        if (is_archive or is_shared) != bool(self.recipe.sources or self.own.driver):
            raise InputError(
                f"the artifact {self.own.artifact} is a {'library' if is_archive or is_shared else 'program'}",
                'A library needs a driver to run it, as in driver = ["bench.c"] under [build]. '
                'A program takes one only if it is firmware, with target = "cortex-m".',
            )
        libraries: dict[str, Path] = {}
        if not self.recipe.sources:
            program = copy.made(self.own.driver or self.own.artifact)
            first, libraries = tracer.link(program, PROGRAM), tracer.libraries(program.read_bytes())
        elif is_archive:
            first = self._driver(copy, tracer.archive(artifact))
        else:
            first = replace(self._driver(copy, [str(artifact), "-Wl,--allow-shlib-undefined"]), tuned=False)
            libraries = {next(iter(elf.dynamic(image, "soname")), artifact.name): artifact, **tracer.libraries(image)}
        if is_shared and artifact not in libraries.values():
            raise InputError(f"the driver {self.own.driver} does not load {self.own.artifact}", "Name one that does.")
        plugins = by_name(self._plugins)
        paths = {name: copy.tree / each.in_tree for name, each in plugins.items()}
        if missing := next((name for name, path in paths.items() if not path.is_file()), None):
            raise InputError(f"the build did not make the plug-in {missing}", "Have it build that with the program.")
        for path in paths.values():
            libraries |= tracer.libraries(path.read_bytes())
        libraries = paths | libraries
        links = [tracer.link(path, name, plugins.get(name)) for name, path in libraries.items()]
        self._files = {PROGRAM: copy.made(self.own.driver or self.own.artifact), **libraries}
        if is_shared:
            key = tracer.keys.pop(first, None)
            first = replace(first, counted=False)
            tracer.keys |= {first: key} if key else {}
        return first, *links

    def built_in(self, copy: PrivateCopy, request: BuildRequest) -> Built | Failure:
        """What the project's own command has just made in another copy."""
        collecting = self.collecting(copy, BuildCommands(self.links(copy, Tracer(copy, []))))
        return Builder(self.tools.toolchain, collecting).build(request)

    def collecting(self, copy: PrivateCopy, replayed: BuildCommands) -> BuildCommands:
        """Commands that only collect what the project's own build left in `copy`. Call `links` on it first."""
        links = [
            Link(each.name, each.cwd, counted=each.counted, ready=self._files[each.name], plugin=each.plugin)
            for each in replayed.links
        ]
        if self.recipe.sources:
            library = [str(self._files[PROGRAM]), *(["-Wl,--allow-shlib-undefined"] if len(links) > 1 else [])]
            links[0] = replace(self._driver(copy, list(library)), tuned=len(links) == 1, counted=len(links) == 1)
        reason = "That needs a build whose compile and link commands can be replayed, which this one's cannot."
        refusals = dict.fromkeys(_NEED_REPLAY, reason)
        return BuildCommands(tuple(links), tree=copy.tree, refusals=refusals, writable=self.own.may_write)

    def script(self, candidate: Candidate) -> list[str]:
        """Shell lines that build a copy through the same wrapper, and leave `program` and `lib` in `$out`."""
        if candidate.profile or self.recipe.sources or self.recipe.runtime:
            raise InputError("--script cannot hold a project's profile or driver", "Use: flagopt export --verify")
        self.links(self.copy, Tracer(self.copy, self.invocations))
        flags = {key: part.added(candidate) for part, key in self.parts().items()}
        made = {name if name == PROGRAM else f"lib/{name}": path for name, path in self._files.items()}
        return _script_lines(self.copy, self.own, self.ours, flags, made)

    def _driver(self, copy: PrivateCopy, library: list[Input]) -> Link:
        recipe = self.recipe
        sources = (name if (copy.cwd / name).exists() else str(recipe.folder / name) for name in recipe.sources)
        flags = (*(self._machine_flags if recipe.runtime or not self.tools.chooses_compiler else ()), *recipe.cflags)
        units = [Unit(name, copy.cwd, name, ("-O2", "-I.", *flags), tuned=False) for name in sources]
        cxx = recipe.has_cxx or any(command.cxx for command in self.invocations)
        link = Link(PROGRAM, self.copy.cwd, flags, (*units, *library, *recipe.ldflags), cxx)
        return with_runtime(link, recipe.runtime, self.tools.toolchain)


def _are_same(one: Built | Failure, other: Built | Failure) -> bool:
    return isinstance(one, Built) and isinstance(other, Built) and one.binary.hash == other.binary.hash


def _script_lines(
    copy: PrivateCopy, own: OwnBuild, ours: tuple[Path, ...], flags: Mapping[str, Flags], made: Mapping[str, Path]
) -> list[str]:
    """The project's build with a point's flags, as shell lines that need no flagopt."""

    def word(text: object) -> str:
        """Quoted, with this copy's path replaced by the script's own."""
        return '"$copy"'.join(map(shlex.quote, str(text).split(str(copy.folder))))

    def write(path: Path, text: str) -> str:
        return f"printf %s {word(text)} >{word(path)} && chmod +x {word(path)}"

    def kept_inside(source: Path, target: Path) -> Iterator[str]:
        """As `copy_project` does, so that the script cannot write to the user's outputs either."""
        if source.is_symlink() and target.is_symlink():
            yield f"ln -sfn {word(target.readlink())} {word(target)}"
        elif source.is_symlink() and target.is_dir():
            yield f"rm {word(target)} && cp -RLp {word(source)} {word(target)}"
            yield f"find {word(target)} -type f -exec touch -d @1 {{}} +"
        elif source.is_file() and (text := pointed_at_copy(source, own.root, copy.tree)):
            yield f"printf %s {word(os.fsdecode(text))} >{word(target)} && touch -r {word(source)} {word(target)}"

    names = list(entries(own.root, ours))
    stale = [str(name) for name in names if (own.root / name).is_file() and is_compiled(own.root / name)]
    template = re.sub(r".{8}$", "XXXXXXXX", str(copy.folder))  # As long as ours, since paths get into binaries.
    installed = [path for path in sorted(copy.folder.iterdir()) if path.name != "flags.sh"]
    folders = [path for path in installed if path.name in _TOOL_FOLDERS]
    files = [*(path for path in installed if path.is_file()), *(path for each in folders for path in each.iterdir())]
    tree = word(copy.tree)
    lines = [
        f"copy=$(mktemp -d {shlex.quote(template)}) && trap 'rm -rf \"$copy\"' EXIT",
        f'mkdir -p {tree} {" ".join(map(word, folders))} "$copy/lib" "$copy/link-reports" "$out/lib"',
        f"printf '%s\\0' {shlex.join(map(str, names))} |",
        f"    tar -C {word(own.root)} --null --no-recursion -cT - | tar -C {tree} -x",
        *(line for name in names for line in kept_inside(own.root / name, copy.tree / name)),
        *([f"(cd {tree} && touch -d @1 -- {shlex.join(stale)})"] if stale else []),
        *(write(path, path.read_text(errors="surrogateescape")) for path in sorted(files)),
        *(" ".join(map(word, argv)) for argv in copy.git_commands),
    ]
    if (library := copy.folder / INTERPOSER).exists():
        lines += [write(library.with_name(path.name), path.read_text()) for path in INTERPOSER_SOURCES]
        source = library.with_name(INTERPOSER_SOURCES[0].name)
        lines.append(" ".join(map(word, (host_toolchain().cc, *INTERPOSER_FLAGS, source, "-o", library))))
    lines += [
        "(",
        *(f"export {name}={word(value)}" for name, value in {**copy.env, "SOURCE_DATE_EPOCH": "0"}.items()),
        f"cd {word(copy.cwd)}",
        *([f"sh -ec {word(copy.redirected(own.configure))}"] if own.configure else []),
        write(copy.folder / "flags.sh", flags_script(flags)),
        f"sh -ec {word(copy.redirected(copy.command))}",
        ") >&2",
    ]
    return [*lines, *(f'cp {word(path)} "$out"/{shlex.quote(name)}' for name, path in made.items())]
