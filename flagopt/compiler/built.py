"""What a build is asked for, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from flagopt.firmware.firmware import Firmware
from flagopt.host.files import digest
from flagopt.model.candidate import Candidate
from flagopt.model.goal import Values, combined
from flagopt.model.run import Program
from flagopt.model.trial import Binary


@dataclass(frozen=True)
class BuildRequest:
    candidate: Candidate
    timeout: float
    paddings: tuple[int, ...] = ()
    """Also link the program behind each of these numbers of idle bytes."""
    inspect: bool = False
    """Keep symbols and objects."""
    sampled: bool = False
    """Link in the profiler."""
    afresh: bool = False
    """Run every command, even if its result is remembered."""


@dataclass(frozen=True)
class Built:
    programs: tuple[Program, ...]
    """One for each workload."""
    binary: Binary
    values: Values
    seconds: float
    layouts: tuple[tuple[Program, ...], ...] = ()
    """The same code at other addresses, for each padding."""
    objects: Mapping[str, bytes] = field(default_factory=dict)
    """By source, if they were to be inspected."""
    profile: Mapping[str, str] = field(default_factory=dict)
    firmware: Firmware | None = None
    """From a bare-metal compiler. Of several workloads, each has its own before they are put together."""
    candidate: Candidate = field(default_factory=Candidate)
    parts: tuple["Built", ...] = ()
    """If there are several workloads, the build of each."""

    def with_variables(self, variables: Mapping[str, str]) -> "Built":
        """One binary run with other variables is another thing to measure, so it gets another hash."""
        if not variables:
            return self
        programs, *layouts = (
            tuple(replace(program, variables=variables) for program in each) for each in (self.programs, *self.layouts)
        )
        binary = replace(self.binary, hash=digest(ascii((self.binary.hash, sorted(variables.items()))).encode()))
        return replace(self, programs=programs, layouts=tuple(layouts), binary=binary)


def together(parts: Mapping[str, Built], weights: Sequence[float]) -> Built:
    """The builds of several workloads, as one."""
    each = list(parts.values())
    if len(each) == 1:
        return each[0]
    binaries = [built.binary for built in each]
    identity = digest(" ".join(binary.hash for binary in binaries).encode())
    return Built(
        tuple(built.programs[0] for built in each),
        Binary(identity, sum(binary.size for binary in binaries), sum(binary.file_size for binary in binaries), None),
        combined({name: built.values for name, built in parts.items()}, weights),
        max(built.seconds for built in each),
        tuple(tuple(layout[0] for layout in same) for same in zip(*(built.layouts for built in each), strict=True)),
        candidate=each[0].candidate,
        parts=tuple(each),
    )
