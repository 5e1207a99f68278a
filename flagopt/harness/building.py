"""Building a candidate for all of a study's workloads. This is all that evaluation knows of compilers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from flagopt.compiler.base import Build
from flagopt.compiler.built import BuildRequest, Built, together
from flagopt.compiler.commands import Link, Unit
from flagopt.compiler.toolchain import Toolchain
from flagopt.guards.base import Occasion, without_inlining
from flagopt.guards.guards import Guards
from flagopt.guards.rejected import Rejected
from flagopt.harness.control import ControlBuild
from flagopt.harness.executors import BuildExecutor
from flagopt.model.candidate import Candidate, Define, Flag, Flags
from flagopt.model.memory import Region
from flagopt.model.trial import Failure, Status
from flagopt.space.imported_flags import require_harmless
from flagopt.space.pinning import pinned_by
from flagopt.workload.manifest import Manifest

_MOST_REASONS = 4


@dataclass(frozen=True)
class CandidateBuilder:
    builds: Mapping[str, Build]
    """By workload, in order."""
    weights: tuple[float, ...]
    executor: BuildExecutor
    timeout: float
    defaults: tuple[Define, ...] = ()
    """The manifests' values for the defines that a candidate leaves out."""
    variables: frozenset[str] = frozenset()
    """The names that the manifests declare."""
    imported: bool = False
    """Whether candidates may come from someone else's study, and so must be checked before a compiler sees them."""
    guards: Mapping[str, Guards] = field(default_factory=dict)
    """By workload."""
    regions: tuple[Region, ...] = ()
    controls: Mapping[str, ControlBuild] = field(default_factory=lambda: defaultdict(ControlBuild))

    @property
    def toolchain(self) -> Toolchain:
        return self.executor.toolchain

    @property
    def first(self) -> Build:
        return next(iter(self.builds.values()))

    @property
    def units(self) -> list[Unit]:
        return [unit for build in self.builds.values() for unit in build.builder.units]

    @property
    def fixed_flags(self) -> Flags:
        return tuple(flag for each in self.builds.values() for flag in (*each.recipe.cflags, *each.recipe.ldflags))

    @property
    def own_flags(self) -> Flags:
        """Every word of the builds' own commands."""
        parts = (part for build in self.builds.values() for part in build.builder.parts)
        words = (word for part in parts for word in (part.words if isinstance(part, Link) else part.flags))
        return tuple(dict.fromkeys((*self.fixed_flags, *words)))

    @property
    def reference_flags(self) -> Flags:
        """Those of the build that every candidate is compared with: none, if it has a level as it stands."""
        has_a_level = self.own_rules or any(flag.startswith("-O") for flag in self.fixed_flags)
        return () if has_a_level else ("-O0",)

    @property
    def pinned(self) -> frozenset[str]:
        """What any file sets for its meaning is not searched at all, so that an export can simply append."""
        parts = (part for build in self.builds.values() for part in build.builder.parts)
        return pinned_by(self.fixed_flags).union(*(part.pinned for part in parts))

    @property
    def named_cpu(self) -> str:
        """By `--cpu`, by the manifest or by a stored point."""
        return next(iter(self.guards.values())).reference.settings.cpu or ""

    @property
    def own_rules(self) -> bool:
        return any(build.own_rules for build in self.builds.values())

    @property
    def last_occasion(self) -> Occasion:
        """A build has passed every guard once it has been judged for this."""
        return max((guards.last_occasion for guards in self.guards.values()), default=Occasion.EVERY_BUILD)

    @property
    def refusals(self) -> dict[str, str]:
        """For each option or metric that these builds cannot serve, why not."""
        toolchain = self.toolchain
        refusals = {name: why for each in self.builds.values() for name, why in each.builder.commands.refusals.items()}
        if toolchain.name != "gcc":
            refusals["--pgo"] = "It needs GCC."
        if not toolchain.writes_call_graphs:
            refusals["stack"] = "It needs the call graphs of GCC 10 or later, on this machine."
        if toolchain.has_readable_frames:
            refusals.pop("stack", None)
        if len(self.builds) > 1:
            refusals |= dict.fromkeys(("--pgo", "--per-file"), "It takes one workload at a time.")
        return refusals

    def rules_out(self, flag: str) -> bool:
        """Whether the guards know beforehand that a build with `flag` must not ship."""
        return any(guards.rule_out(flag) for guards in self.guards.values())

    def must_not_fuse(self, flag: str) -> bool:
        return any(guards.must_not_fuse(flag) for guards in self.guards.values())

    def candidate(self, flags: Iterable[str]) -> Candidate:
        return self.completed(Candidate.of(flags))

    def completed(self, candidate: Candidate) -> Candidate:
        return completed(candidate, self.toolchain, self.fixed_flags, self.defaults)

    def require_trusted(self, candidate: Candidate) -> None:
        if self.imported:
            require_harmless(candidate, self.variables)

    def advice(self, candidate: Candidate) -> str:
        return "\n".join(dict.fromkeys(build.advice(candidate) for build in self.builds.values()))

    def build(
        self,
        candidate: Candidate,
        paddings: tuple[int, ...] = (),
        inspect: bool = False,
        sampled: bool = False,
        afresh: bool = False,
    ) -> Built | Failure:
        self.require_trusted(candidate)
        parts = {}
        for name, guards in self.guards.items():
            reporting = candidate.plus(*Candidate.of(guards.flags).settings)
            part = self.unguarded(name, reporting, paddings, inspect or guards.need_symbols, sampled, afresh)
            if isinstance(part, Failure):
                return part
            parts[name] = part
        built = together(parts, self.weights).with_variables(candidate.variables)
        # A broken image says nothing of what would fit, so that reason comes first.
        return self._judged(built, Occasion.EVERY_BUILD) or _overflowing(built) or built

    def compiled(self, units: Iterable[Unit], candidate: Candidate) -> dict[Unit, bytes]:
        """Some of the first workload's objects, from this machine's compiler. Empty if one fails."""
        return self.first.builder.compile(units, BuildRequest(candidate, self.timeout))

    def judged(self, built: Built, up_to: Occasion) -> Rejected | None:
        """By the guards that `build` does not ask, the cheaper first."""
        later = (each for each in Occasion if Occasion.EVERY_BUILD < each <= up_to)
        return next(filter(None, (self._judged(built, each) for each in later)), None)

    def _judged(self, built: Built, occasion: Occasion) -> Rejected | None:
        pairs = zip(self.guards.values(), built.parts or (built,), strict=True)
        breaches = tuple(breach for guards, part in pairs for breach in guards.breaches(part, occasion))
        said = "\n".join(map(str, breaches[:_MOST_REASONS]))
        return Rejected(Status.BROKEN, said, built, breaches) if breaches else None

    def unguarded(
        self,
        workload: str,
        candidate: Candidate,
        paddings: tuple[int, ...] = (),
        inspect: bool = False,
        sampled: bool = False,
        afresh: bool = False,
    ) -> Built | Failure:
        """One workload's build, which nothing has judged."""
        request = BuildRequest(candidate, self.timeout, paddings, inspect, sampled, afresh)
        build = partial(self.executor.build, list(self.builds).index(workload), self.builds[workload].builder)
        built = self.controls[workload].checked(request, build)
        if isinstance(built, Failure):
            return replace(built, diagnostic=without_inlining(built.diagnostic))
        built = replace(built, candidate=candidate)
        if not built.firmware:
            return built
        metrics = {region.name: region.metric for region in self.regions}
        used = {metrics[each.name]: each.used for each in built.firmware.regions if each.name in metrics}
        if (guards := self.guards.get(workload)) and guards.reference.stacks:
            used |= guards.reference.stacks.use(built.firmware.layout).values
        return replace(built, values={**built.values, **used})


def default_defines(manifests: Iterable[Manifest]) -> tuple[Define, ...]:
    defines = {name: table.default for each in manifests for name, table in each.define.items()}
    return tuple(Define(name, value) for name, value in defines.items() if value is not None)


def completed(candidate: Candidate, toolchain: Toolchain, fixed: Flags, defaults: Iterable[Define]) -> Candidate:
    """With the linker that its flags need, and the default of each define that it leaves out."""
    linker = (Flag((flag,)) for flag in toolchain.linker_for(candidate.flags, fixed))
    return candidate.plus(*linker, *(each for each in defaults if each.macro not in candidate.defines))


def _overflowing(built: Built) -> Rejected | None:
    overflows = [part.firmware.overflow for part in built.parts or (built,) if part.firmware and part.firmware.overflow]
    return Rejected(Status.OVERFLOW, f"it does not fit: {'; '.join(overflows)}", built) if overflows else None
