"""What every target is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Protocol

from flagopt.host.packages import host_architecture
from flagopt.host.site import Site
from flagopt.model.bare_metal import Chip, Runtime
from flagopt.model.goal import Metric
from flagopt.model.platform import Platform
from flagopt.model.run import Execution, Program, Run
from flagopt.targets.findings import CompilerCheck, Finding


@dataclass(frozen=True)
class TargetRequest:
    name: str
    """As it was given to `--target`."""
    cpu: str | None = None
    builds: bool = False
    """Whether compiling is to happen on the target too."""
    chip: Chip = Chip()
    writable: tuple[Path, ...] = ()
    """Where the manifest lets a program on this machine write, besides its own folder."""


@dataclass(frozen=True)
class RunJob:
    image: bytes
    run: Run
    timeout: float
    """For each run."""
    runs: int = 1
    energy: bool = False
    libraries: Mapping[str, bytes] = field(default_factory=dict)
    """Shared libraries of the program's own, by name, which its loader must find before any others."""
    profile: bool = False
    """Whether a target that `profiles` should say where the time went."""
    slowed: bool = False
    """Whether an emulator should take several times as long, to show what depends on the host's clock."""
    slow_threads: int | None = None
    """With 0 or 1, an emulator slows the even or the odd threads, to show whether the others wait for them."""
    plugins: Mapping[str, str] = field(default_factory=dict)
    """Further paths for some of `libraries`, from the program's folder. Those in `run/` replace an input."""

    @classmethod
    def of(cls, program: Program, run: Run, timeout: float, runs: int = 1, energy: bool = False) -> "RunJob":
        program = program.runnable
        run = replace(run, env={**run.env, **program.variables}) if program.variables else run
        plugins = {path: name for name, plugin in program.plugins.items() for path in sorted(plugin.places(run))}
        return cls(program.image, run, timeout, runs, energy, program.libraries, plugins=plugins)


class Tools(Protocol):
    """What a target may ask of the compilers. Sources are the target's own, never the workload's."""

    @property
    def arch(self) -> str: ...

    @property
    def machine_flags(self) -> tuple[str, ...]:
        """The build's -m options."""

    @property
    def cpu(self) -> str:
        """The one that a project's own build is for, if it names one."""

    def libraries(self) -> Path | None:
        """The folder that holds the `lib` which the study's binaries load."""

    def build_for_target(self, source: Path, flags: Sequence[str]) -> Path: ...

    def build_for_host(self, source: Path, flags: Sequence[str]) -> Path: ...


class Target(ABC):
    """One machine, real or emulated, that runs binaries. It never sees a candidate's flags.

    `prepare` is called once, then `execute` any number of times inside `reserved`, then `close`.
    What a program does, crashing included, is an `Execution`. An exception means that the target failed,
    and after a `TargetDown` the work is tried again.
    """

    names: ClassVar[tuple[str, ...]] = ()
    """What `--target` calls a built-in one. The class is found by these, and made from a `TargetRequest`."""
    emulated: ClassVar[bool] = False
    """Whether it is a program on the host, so that any machine with that program gives the same figures."""
    name: str
    platform: Platform
    """An empty `arch` leaves the choice to `--cc`. This and `metrics` are final after `prepare`."""
    metrics: tuple[Metric, ...]
    refusals: Mapping[str, str] = {}
    """For a standard metric that is not in `metrics`: why, and what to do about it."""
    open_ended = False
    """Whether it may report metrics besides `metrics`, which only a run can show."""
    exact = False
    """Whether figures are free of noise, whatever else the machine does. Runs may then overlap."""
    profiles = False
    """Whether it can fill `Execution.profile`, unaided by the program."""
    runs_programs = True
    is_host = False
    """Whether it times on the cores that also compile."""
    site: Site | None = None
    """How to compile on it, if that can be done."""
    compiler: str | None = None
    """The one to use if the user names none, unless that is the usual one for its architecture."""
    runtime: Runtime | None = None
    """What its programs must be linked with, if it has no operating system."""

    @classmethod
    def examine(cls, name: str, compiler: CompilerCheck) -> list[Finding]:
        """For `doctor`: the state of the tools on the host that the target called `name` needs."""
        return [compiler(host_architecture())]

    @property
    def address(self) -> str:
        """What opens it again, from any folder. Unlike `name`, it may hold a secret."""
        return self.name

    @property
    def facts(self) -> Mapping[str, str]:
        """What must stay the same for figures to compare, over time and across a pool."""
        return {"target": self.name}

    def prepare(self, tools: Tools) -> None:  # noqa: B027 (optional)
        """Get ready to run what `tools` builds."""

    def reserved(self) -> AbstractContextManager[object]:
        """Keep other timed work off this machine."""
        return nullcontext()

    def host_work(self) -> AbstractContextManager[object]:
        """Entered around compiling and proposing, which a target that is the host keeps apart from timing."""
        return nullcontext()

    @abstractmethod
    def execute(self, job: RunJob) -> list[Execution]:
        """Run the program `job.runs` times, each in a fresh folder, stopping early if one is killed."""

    def cannot_load(self, execution: Execution) -> str | None:
        """If `execution` shows that this machine cannot start such binaries at all: the fix."""
        return None

    def launcher(self) -> list[str]:
        """The words that run one of its binaries on the host, if any are needed and will do."""
        return []

    def advice(self) -> list[str]:
        """How the user could make this machine's timings steadier."""
        return []

    def close(self) -> None:  # noqa: B027 (optional)
        """Leave no process or file behind."""
