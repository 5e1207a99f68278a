"""What `init` found in a folder, and means to write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from flagopt.workflows.init.products import Compiler
from flagopt.workload.manifest import RunTable

Keys = Mapping[str, object]


@dataclass(frozen=True)
class Selection:
    """One of several things that were found."""

    chosen: str
    reason: str
    found: Mapping[str, str]
    """The name of each, with a few words about it."""


@dataclass(frozen=True)
class Alternative:
    """A test of the project that the manifest offers in a comment."""

    name: str
    build: Keys
    """What it needs under [build]."""
    table: RunTable
    problem: str | None = None


@dataclass(frozen=True)
class RunPlan:
    """How to put the artifact to work."""

    runs: Mapping[str, RunTable] = field(default_factory=dict)
    build: Keys = field(default_factory=dict)
    alternatives: Sequence[Alternative] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    """To write beside the manifest, unless they are there."""
    remarks: Sequence[str] = ()
    to_do: str | None = None
    """What the user must fill in before a study can run."""
    spare: Keys = field(default_factory=dict)
    """Keys of [build] to offer in a comment."""


@dataclass(frozen=True)
class Draft:
    system: Selection
    artifact: Selection
    build: Keys
    plan: RunPlan = RunPlan()
    compiler: Compiler | None = None
    remarks: Sequence[str] = ()
    test: str | None = None
    """The command that runs the project's tests."""

    @property
    def target(self) -> str | None:
        return self.compiler.target if self.compiler else None

    @property
    def notes(self) -> list[str]:
        return [" ".join(each.split()) for each in (*self.remarks, *self.plan.remarks)]
