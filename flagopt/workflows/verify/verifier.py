"""`export --verify`: applying an export to a clean copy, to see that it gives the measured binary."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from flagopt.compiler.base import Build
from flagopt.compiler.builder import Builder, describe
from flagopt.compiler.built import BuildRequest, Built, together
from flagopt.compiler.commands import BuildCommands
from flagopt.compiler.steps import StepFailed, Steps
from flagopt.formats.exports.base import profile_files
from flagopt.formats.exports.registry import export_format
from flagopt.guards.base import Occasion
from flagopt.harness.building import CandidateBuilder
from flagopt.harness.built_with import build_systems
from flagopt.host.files import scratch_folder, write_files
from flagopt.host.site import HOST
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.trial import Failure, Trial
from flagopt.project.private_copy import PrivateCopy
from flagopt.project.project import Project
from flagopt.project.tool_overrides import ToolOverrides
from flagopt.project.tracing import Tracer
from flagopt.workflows.verify.difference import Comparison, RecordedCopy
from flagopt.workflows.verify.systems import SYSTEMS, BuildSystem

_DIFFERS = "the export does not give the measured binary."
_MOST_CHANGES = 8


@dataclass(frozen=True)
class Verifier:
    builder: CandidateBuilder
    trial: Trial
    format: str
    render: Callable[[str], str]
    """The point's export, in a given format."""
    changes: Sequence[str] = ()
    """Since the study. They need not matter: following this check's advice is one."""

    def verify(self) -> str:
        """Says what was done, or raises an error that says what differs."""
        self.builder.require_trusted(self.trial.candidate)
        if export_format(self.format).for_a_build:
            self.render(self.format)  # One that cannot hold the point refuses here.
        if any(guards.apply for guards in self.builder.guards.values()):
            self._require_same_in_a_trial(Occasion.RESULT)
        parts, ways = {}, []
        for name, build in self.builder.builds.items():
            try:
                if isinstance(build, Project):
                    ways.append(f"a clean copy built with the {self._system(build).format} export")
                    parts[name] = self._built_project(build)
                else:
                    ways.append("plain compiler commands with the point's flags")
                    parts[name] = self._built_sources(build)
            except StepFailed as stop:
                self._require_same_in_a_trial()
                fix = self._system(build).when_refused if isinstance(build, Project) else ""
                raise FlagoptError(f"the export does not build:\n{stop.failure.diagnostic}", fix) from None
        built = together(parts, [1] * len(parts)).with_variables(self.trial.variables)
        if built.binary.hash != self.trial.binary:
            self._require_same_in_a_trial()
            raise self._explained()
        said = f"Verified: {' and '.join(dict.fromkeys(ways))} gave the measured binary ({built.binary.hash[:12]})."
        variables = " ".join(f"{name}={value}" for name, value in self.trial.variables.items())
        return f"{said} It was measured with {variables} in its environment." if variables else said

    def _require_same_in_a_trial(self, up_to: Occasion = Occasion.EVERY_BUILD) -> None:
        """If flagopt's own build no longer gives the binary, the export is not to blame."""
        built = self.builder.build(self.trial.candidate)
        built = built if isinstance(built, Failure) else self.builder.judged(built, up_to) or built
        changes = "".join(f"\n  {change}" for change in self.changes[:_MOST_CHANGES])
        since = f"\nSince the study:{changes}" if changes else ""
        if isinstance(built, Failure):
            raise FlagoptError(
                f"the point must not be used ({built.status}): {built.diagnostic}{since}",
                "Pick another point, or tune again in a new study.",
            )
        if built.binary.hash != self.trial.binary:
            cause = "" if changes else " The build does not give the same binary twice."
            raise FlagoptError(
                f"{_DIFFERS} Nor do the point's flags in flagopt's own build.{cause}{since}",
                "Put that back, or tune again in a new study."
                if changes
                else "Have it take any date from SOURCE_DATE_EPOCH, and use nothing random. Then tune again.",
            )

    def _built_sources(self, build: Build) -> Built:
        site, lines = self.builder.toolchain.site, build.script(self.trial.candidate)
        if site is not HOST:
            raise InputError("--verify builds on this machine, and the study built on its board", "Leave it out.")
        with scratch_folder() as folder:
            (folder / "script").write_text("\n".join(lines), errors="surrogateescape")
            steps = Steps(HOST, folder, self.builder.timeout, build.recipe.writable)
            steps.run(["/bin/sh", "-e", "script"], folder, {"out": str(folder)})
            return describe({build.builder.commands.links[0]: (folder / "program").read_bytes()}, None, None)

    def _system(self, project: Project) -> BuildSystem:
        possible = [SYSTEMS[name] for name in build_systems(project)]
        if self.format not in SYSTEMS:
            return possible[0]
        if SYSTEMS[self.format] not in possible:
            raise InputError(
                f"{'+'.join(self.builder.builds)} does not build with the {self.format} export",
                f"Use --format {possible[0].format}.",
            )
        return SYSTEMS[self.format]

    @contextmanager
    def _applied(self, project: Project, recorded: bool) -> Iterator[PrivateCopy]:
        system = self._system(project)
        with scratch_folder() as folder:
            export = folder / f"flags.{system.format}"
            text = self.render(system.format).encode(errors="surrogateescape")
            write_files(folder, {export.name: text, **profile_files(self.trial)})
            tools = replace(project.tools, wrapped=recorded, with_exports=True)
            yield self._configured(project, system.applying(tools, export))

    def _configured(self, project: Project, tools: ToolOverrides) -> PrivateCopy:
        """Without the manifest's flags, which the user's own build gets from the export alone."""
        if self.builder.imported or not (tools.cflags or tools.ldflags):
            return project.new_copy(tools)
        try:
            return project.new_copy(replace(tools, cflags=(), ldflags=()))
        except InputError as error:
            raise FlagoptError(
                f"with the export, {error.problem}",
                "An export adds the manifest's cflags and ldflags to the build, but not to its configure step. "
                "Move those that it needs into the configure command, and tune again.",
            ) from None

    def _built_project(self, project: Project) -> Built:
        with self._applied(project, recorded=False) as copy:
            copy.build(project.steps(copy))
        collecting = project.collecting(copy, BuildCommands(project.links(copy, Tracer(copy, []))))
        built = Builder(self.builder.toolchain, collecting).build(
            BuildRequest(self.trial.candidate, self.builder.timeout)
        )
        if isinstance(built, Failure):
            raise StepFailed(built)
        return built

    def _explained(self) -> FlagoptError:
        """Build once more, this time recording the commands."""
        for project in (build for build in self.builder.builds.values() if isinstance(build, Project)):
            with self._applied(project, recorded=True) as copy:
                exported = RecordedCopy(copy, copy.record(project.steps(copy)))
                own, system = RecordedCopy(project.copy, project.invocations), self._system(project)
                comparison = Comparison(self.trial.candidate, own, project.parts(), exported, self.builder.timeout)
                if found := comparison.first_difference():
                    return FlagoptError(f"{_DIFFERS} {found.text}", system.advice(found.cause))
        return FlagoptError(
            f"{_DIFFERS} Every compile and link has the point's flags, so another step makes the difference.",
            "Look for one that archives, strips or stamps the program, or that lists its inputs in another order.",
        )
