"""The interface of a workload's build."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from flagopt.compiler.builder import Builder
from flagopt.compiler.built import Built
from flagopt.compiler.toolchain import Toolchain
from flagopt.model.candidate import Candidate
from flagopt.model.kept import Kept
from flagopt.workload.recipe import Recipe


class Build(ABC):
    """How one workload is built: from a manifest's sources, or by the project's own command."""

    recipe: Recipe
    builder: Builder
    kept: Kept
    notes: Sequence[str] = ()
    """What a reader of the figures should know."""
    own_rules = False
    """Whether it has rules of its own. Then it builds with no flags given, and may refuse a level, as -Werror can."""

    @abstractmethod
    def inputs(self, toolchain: Toolchain) -> dict[str, Path]:
        """The user's files that it reads, by their names in the project."""

    @abstractmethod
    def script(self, candidate: Candidate) -> list[str]:
        """Shell lines that need no flagopt, and leave `program` in the folder `$out`, with libraries in `$out/lib`."""

    @abstractmethod
    def advice(self, candidate: Candidate) -> str:
        """How users can build `candidate` themselves."""

    def require_tunable(self, unoptimised: Built, optimised: Built) -> None:  # noqa: B027 (optional)
        """Raise if these two builds show that flags do not reach the code."""

    def has_repeatable_rules(self) -> bool:
        """Whether its own rules give the same binary each time. Finding out may take whole builds."""
        return True

    def link_for_report(self, candidate: Candidate, objects: Sequence[str]) -> list[str] | None:
        """The command that links `objects`, one for each unit, if it needs nothing else of the user's."""
        return None
