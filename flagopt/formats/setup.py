"""What a point's JSON export says of how it was measured, in words that hold in any clone of the project."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from flagopt.model.fingerprint import CONTENTS
from flagopt.model.instruction_set import cpu_built_for
from flagopt.model.redaction import Redactor
from flagopt.model.study import Study

_DIGEST_DIGITS = 12
_OF_THE_SEARCH = {"objectives", "constraints", "strategy", "seed", "warm_start", "space", "space_file"}
_OF_THE_SEARCH |= {"baselines", "allow", "screen", "pgo", "per_file"}
_COMPILER_NAME = re.compile(r"(\w+-){0,4}(gcc|clang)(-[\d.]+)?", re.ASCII)


@dataclass(frozen=True)
class Setup:
    """The options of these names that the study was given. `cpu` may also be the manifest's, or the board's."""

    cc: str | None = None
    cpu: str | None = None
    run: str | None = None
    link: str | None = None
    build_mode: str | None = None
    facts: Mapping[str, str] = field(default_factory=dict)
    allow: tuple[str, ...] = ()

    @classmethod
    def of(cls, study: Study) -> "Setup":
        given = study.settings
        facts = portable_facts(study.fingerprint, given.workload)
        cc, cpu = compiler_name(Path(given.cc or "").name), cpu_built_for(study) or None
        return cls(cc, cpu, given.run, given.link, given.build_mode, facts, given.allow)


def compiler_name(name: str | None) -> str | None:
    """Only a name that GCC or Clang goes by, since a file must not be able to name a program of its choice."""
    return name if name and _COMPILER_NAME.fullmatch(name) else None


def portable_facts(fingerprint: Mapping[str, str], workload: str) -> dict[str, str]:
    """The entries about the program, the compiler and the target, with paths relative to the manifest."""
    facts = {
        name: entry[: len(CONTENTS) + _DIGEST_DIGITS] if entry.startswith(CONTENTS) else entry
        for name, entry in fingerprint.items()
        if entry and name not in _OF_THE_SEARCH
    }
    return dict(Redactor.of(workload).data(facts))
