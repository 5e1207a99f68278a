"""The other programs, libraries and objects that a project's build makes, which an export must leave as they are."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from flagopt.compiler.commands import Link
from flagopt.compiler.steps import StepFailed
from flagopt.model.candidate import Candidate, Flags
from flagopt.model.errors import InputError
from flagopt.project.invocations import Invocation
from flagopt.project.private_copy import PrivateCopy
from flagopt.project.project import Project
from flagopt.project.provenance import identity
from flagopt.project.tracing import Tracer
from flagopt.workflows.verify.makefiles import target_of


@dataclass(frozen=True)
class Compared:
    same: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    sharing: list[str] = field(default_factory=list)
    unrepeatable: list[str] = field(default_factory=list)


class OtherImages:
    def __init__(self, project: Project, candidate: Candidate) -> None:
        self._project, self._candidate, self.tuned = project, candidate, set(project.parts().values())
        # Libtool compiles a source twice in one rule, for the shared library and for the static one.
        rules = {each for call in project.invocations if call.key in self.tuned for each in _libtool_rules(call)}
        self.others = [
            call
            for call in project.copy.invocations()
            if not (call.failed or call.key in self.tuned or rules.intersection(_libtool_rules(call)))
        ]
        """The commands that an export must give no flags."""

    @cached_property
    def tracer(self) -> Tracer:
        return Tracer(self._project.copy, self._project.invocations)

    @cached_property
    def sharing(self) -> dict[Invocation, Link]:
        """The links that take in a tuned object."""
        links = {each: self.tracer.any_link(each)[0] for each in self.others if each.links}
        return {call: link for call, link in links.items() if any(unit.key in self.tuned for unit in link.units)}

    def compared_with(self, copy: PrivateCopy) -> Compared:
        """Objects count too, since `ld` may make an image of them, but only images are named as unchanged."""
        own = self._project.copy
        found = Compared(sharing=sorted({os.path.relpath(each.output(), own.cwd) for each in self.sharing}))
        made = {path: call.links for call in self.others for path in outputs(call) if path.is_relative_to(own.tree)}
        for path in sorted(made, key=lambda path: (not made[path], path)):
            name = os.path.relpath(path, own.cwd)
            if name in found.sharing or (before := _identity(self._untuned, name)) is None:
                continue
            if (now := _identity(copy, name)) == before:
                kind = found.same
            elif (expected := _identity(self._control, name)) in (before, None):
                kind = found.changed
            else:  # It holds the artifact, say, or the time of day.
                kind = found.sharing if expected == now else found.unrepeatable
            kind += [name] if made[path] or kind is found.changed else []
        return found

    @cached_property
    def _untuned(self) -> PrivateCopy | None:
        """The recorded build has the manifest's flags on every command, where the user's own has none."""
        tools = self._project.tools
        return ((tools.cflags or tools.ldflags) and self._built({})) or self._project.copy

    @cached_property
    def _control(self) -> PrivateCopy | None:
        """What a perfect export would give: the flags on the artifact's commands, and on no other."""
        tools = self._project.tools
        return self._built(
            {
                key: (*tools.cflags, *(tools.ldflags if isinstance(part, Link) else ()), *part.added(self._candidate))
                for part, key in self._project.parts().items()
            }
        )

    def _built(self, flags: Mapping[str, Flags]) -> PrivateCopy | None:
        project = self._project
        try:
            copy = project.new_copy(replace(project.tools, cflags=(), ldflags=()))
            moved = {key.replace(str(project.copy.tree), str(copy.tree)): own for key, own in flags.items()}
            copy.build(project.steps(copy), moved)
        except (StepFailed, InputError):
            return None
        return copy


def outputs(call: Invocation) -> list[Path]:
    return [call.output(source) for source in call.sources] if call.compiles else [call.output()] * call.links


def _libtool_rules(call: Invocation) -> list[Path]:
    targets = (call.cwd / target_of(call.output(source), call.cwd) for source in call.sources if call.compiles)
    return [each for each in targets if each.suffix == ".lo"]


def _identity(copy: PrivateCopy | None, name: str) -> str | None:
    """Without the copy's own path, which __FILE__ or a search path may bring in."""
    if not (copy and (path := copy.cwd / name).is_file()):
        return None
    folder = os.fsencode(copy.folder)
    return identity(path.read_bytes().replace(folder, b"x" * len(folder)))
