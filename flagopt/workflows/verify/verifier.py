"""`export --verify`: applying an export to a clean copy, to see that it gives the measured binary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from flagopt.compiler.base import Build
from flagopt.compiler.builder import describe
from flagopt.compiler.built import Built, together
from flagopt.compiler.steps import StepFailed, Steps
from flagopt.formats.exports.registry import export_format
from flagopt.formats.for_builds.point import Point
from flagopt.guards.base import Occasion
from flagopt.harness.building import CandidateBuilder
from flagopt.harness.built_with import build_systems
from flagopt.host.files import scratch_folder
from flagopt.host.site import HOST
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.events import Notify, Stage, ignore
from flagopt.model.export_form import ExportForm
from flagopt.model.report import Report
from flagopt.model.trial import Failure, Trial
from flagopt.model.units import format_some
from flagopt.project.project import Project
from flagopt.workflows.verify.attempts import Attempt, Attempts
from flagopt.workflows.verify.systems import SYSTEMS

_DIFFERS = "the export does not give the measured binary."
_MOST_CHANGES = 8


@dataclass(frozen=True)
class Verified:
    said: str
    form: ExportForm | None
    """The one that passed, if it is for the project's own build system."""


@dataclass(frozen=True)
class Verifier:
    builder: CandidateBuilder
    report: Report
    """With one point."""
    format: str
    changes: Sequence[str] = ()
    """Since the study. They need not matter: following this check's advice is one."""
    notify: Notify = ignore

    @property
    def trial(self) -> Trial:
        return self.report.points[0]

    def verify(self) -> Verified:
        """Says what was done, or raises an error that says what differs."""
        self.builder.require_trusted(self.trial.candidate)
        chosen = export_format(self.format)
        if chosen.for_a_build and not chosen.reads_project:
            chosen.render(self.report)  # One that cannot hold the point refuses here.
        if any(guards.apply for guards in self.builder.guards.values()):
            self.notify(Stage("holding the point to its guards again"))
            self._require_same_in_a_trial(Occasion.RESULT)
        self.notify(Stage("building with the export"))
        parts, ways, made = {}, [], dict[Attempts, Attempt]()
        for name, build in self.builder.builds.items():
            if isinstance(build, Project):
                attempts = Attempts(self.builder, build, self.report, self._system(build), chosen.reads_project)
                made[attempts] = attempt = attempts.first_exact()
                ways.append(f"a clean copy built with the {attempt.form.system} export")
                parts[name] = self._required(attempt.built, SYSTEMS[attempt.form.system].when_refused)
            else:
                ways.append("plain compiler commands with the point's flags")
                parts[name] = self._required(self._built_sources(build))
        built = together(parts, [1] * len(parts)).with_variables(self.trial.variables)
        if built.binary.hash != self.trial.binary:
            self._require_same_in_a_trial()
            raise _explained(made)
        said = [f"Verified: {' and '.join(dict.fromkeys(ways))} gave the measured binary ({built.binary.hash[:12]})."]
        said += [line for attempt in made.values() for line in _of_other_images(attempt)]
        if variables := " ".join(f"{name}={value}" for name, value in self.trial.variables.items()):
            said.append(f"It was measured with {variables} in its environment.")
        return Verified(" ".join(said), next((each.found(made[each]) for each in made if each.is_the_studys), None))

    def _required(self, built: Built | Failure, fix: str = "") -> Built:
        if isinstance(built, Failure):
            self._require_same_in_a_trial()
            raise FlagoptError(f"the export does not build:\n{built.diagnostic}", fix)
        return built

    def _require_same_in_a_trial(self, up_to: Occasion = Occasion.EVERY_BUILD) -> None:
        """If flagopt's own build no longer gives the binary, the export is not to blame."""
        patches = Point(self.report, self.trial).changed_sources(self.builder.first.recipe.folder)
        built = self.builder.build(replace(self.trial.candidate, patches=patches))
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

    def _built_sources(self, build: Build) -> Built | Failure:
        site, lines = self.builder.toolchain.site, build.script(self.trial.candidate)
        if site is not HOST:
            raise InputError("--verify builds on this machine, and the study built on its board", "Leave it out.")
        with scratch_folder() as folder:
            (folder / "script").write_text("\n".join(lines), errors="surrogateescape")
            steps = Steps(HOST, folder, self.builder.timeout, build.recipe.writable)
            try:
                steps.run(["/bin/sh", "-e", "script"], folder, {"out": str(folder)})
            except StepFailed as stop:
                return stop.failure
            return describe({build.builder.commands.links[0]: (folder / "program").read_bytes()}, None, None)

    def _system(self, project: Project) -> str:
        possible = build_systems(project)
        if self.format not in SYSTEMS:
            return possible[0]
        if self.format not in possible:
            raise InputError(
                f"{'+'.join(self.builder.builds)} does not build with the {self.format} export",
                f"Use --format {possible[0]}.",
            )
        return self.format


def _of_other_images(attempt: Attempt) -> list[str]:
    images = attempt.images
    if images.changed:
        raise FlagoptError(
            f"the export also changes {format_some(images.changed, _MOST_CHANGES)}, which was not measured",
            "Give that image's objects and output names of their own, so that the export can tell them apart.",
        )
    kinds = {
        "Unchanged": images.same,
        "These share a tuned object, so they change too, and were not measured": images.sharing,
        "These differ from one build to the next, so they were not compared": images.unrepeatable,
    }
    return [f"{kind}: {format_some(names, _MOST_CHANGES)}." for kind, names in kinds.items() if names]


def _explained(made: dict[Attempts, Attempt]) -> FlagoptError:
    for attempts, attempt in made.items():
        if found := attempts.difference(attempt.form):
            return FlagoptError(f"{_DIFFERS} {found.text}", SYSTEMS[attempt.form.system].advice(found.cause))
    return FlagoptError(
        f"{_DIFFERS} Every compile and link has the point's flags, so another step makes the difference.",
        "Look for one that archives, strips or stamps the program, or that lists its inputs in another order.",
    )
