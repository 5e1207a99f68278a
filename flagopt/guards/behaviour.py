"""A firmware, booted in the emulator, does to its peripherals what the project's own build does."""

import threading
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from functools import cache, partial

from pydantic import TypeAdapter

from flagopt.boot.bootable import Bootable, NotBootable
from flagopt.boot.boots import Boots, Comparison, Plan, plan_boots
from flagopt.boot.differences import Difference, Wording
from flagopt.boot.emulator import Emulator
from flagopt.boot.twin import TWIN_FLAGS
from flagopt.compiler.toolchain import Compilers
from flagopt.firmware.image import Image
from flagopt.firmware.vectors import vector_table
from flagopt.guards.base import Evidence, Guard, Occasion, Reference
from flagopt.guards.stack import LowWaterMarks
from flagopt.host.files import cached, digest
from flagopt.model.candidate import Candidate
from flagopt.model.errors import InputError
from flagopt.model.guards import Breach, GuardRecord

_PLAN = TypeAdapter(Plan)
_WITH_LINES = ("-g1",)
_UNCHECKED = (
    "So nothing has compared what it does: a delay loop may have gone, and so may an access or a wait that lacks "
    "volatile. Only its ELF file was checked. Test it on a board."
)


class Behaviour(Guard):
    name = "behaviour"
    occasion = Occasion.CONTENDER

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        """A program that is linked with flagopt's own start-up code is run instead, and its output compared."""
        is_bare = reference.toolchain.bare_metal
        return is_bare and not (reference.workload.recipe.runtime and vector_table(reference.layout) is None)

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._lock = threading.Lock()
        self._prepared: Boots | str | None = None
        self._state = dict(reference.stored.get(self.name, GuardRecord()).state)
        self._told: dict[Difference, Difference] = {}
        self._own_with_lines = cache(partial(self._image, reference.evidence.built.candidate, _WITH_LINES))
        self._low_water_marks = cache(self._own_low_water_marks)
        self._own_wording = self._wording(reference.evidence)

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        comparison = self.comparison(build)
        # A stack that has overflowed explains whatever else went wrong.
        if comparison and (overflows := list(self._low_water_marks().breaches(build, comparison.stacks))):
            yield from overflows
        elif comparison and comparison.divergence:
            # Lines may cost a build, and candidates mostly go wrong in the same few ways.
            plain = Wording().difference(comparison.divergence)
            if plain not in self._told:
                self._told[plain] = self._wording(build).difference(comparison.divergence)
            what, remedy, symbols = self._told[plain]
            yield Breach(f"behaves differently: {what}", remedy, symbols=symbols)
        elif comparison:
            self._note_least(comparison)

    def comparison(self, build: Evidence) -> Comparison | None:
        """`None` if the project's own build cannot be booted."""
        boots = self._boots()
        return boots.compare(build.image) if isinstance(boots, Boots) else None

    def record(self) -> GuardRecord:
        if isinstance(boots := self._boots(), str):
            return GuardRecord(f"The firmware was not booted, because {boots}. {_UNCHECKED}")
        self._note_least(boots.compare(self._reference.evidence.image))
        accesses, reached = self._state["accesses"], self._state["reached"]
        coverage = f"Behaves as your build over {accesses:,} peripheral accesses, reaching {reached:.0%} of the code."
        return GuardRecord(coverage, self._findings(boots), dict(self._state))

    def _findings(self, boots: Boots) -> tuple[str, ...]:
        worded = (self._own_wording.unset_write(boots.reference, *each) for each in boots.plan.unset_writes)
        return (*dict.fromkeys(worded), *self._low_water_marks().findings())

    def _own_low_water_marks(self) -> LowWaterMarks:
        own = self.comparison(self._reference.evidence)
        return LowWaterMarks(self._reference, own.stacks if own else ())

    def _note_least(self, comparison: Comparison) -> None:
        """A build is not compared on a function that it no longer has. What is claimed holds for every build."""
        with self._lock:
            for key, value in (("accesses", comparison.accesses), ("reached", comparison.reached)):
                self._state[key] = min(value, self._state.get(key, value))

    def _boots(self) -> Boots | str:
        """Or why there are none. Only a command that needs them pays for the search."""
        with self._lock:
            if self._prepared is None:
                try:
                    self._prepared = self._prepare()
                except NotBootable as error:
                    self._prepared = str(error)
            return self._prepared

    def _prepare(self) -> Boots:
        reference = self._reference
        own = Bootable.of(reference.layout)
        try:
            emulator = Emulator.built(Compilers(reference.toolchain).build_for_host)
        except InputError as error:
            if self._state:  # The study's points have been booted, so the rest must be too.
                raise InputError(f"cannot boot the firmware: {error.problem}", error.fix) from None
            raise NotBootable(f"{error.problem.splitlines()[0].rstrip(':')} ({error.fix})") from None
        key = digest(ascii((emulator.version, own.segments, own.regions, own.callable)).encode())
        if self._state.get("for") != key:
            packed = cached("boots", key, partial(self._search, emulator, own)).read_bytes()
            self._state = {"for": key, "plan": b64encode(packed).decode()}
        return Boots(emulator, own, _PLAN.validate_json(zlib.decompress(b64decode(self._state["plan"]))))

    def _search(self, emulator: Emulator, own: Bootable) -> bytes:
        candidate = self._reference.evidence.built.candidate
        twins = filter(None, (self._image(candidate, flags) for flags in TWIN_FLAGS))
        return zlib.compress(_PLAN.dump_json(plan_boots(emulator, own, twins, self._own_wording)))

    def _image(self, candidate: Candidate, flags: tuple[str, ...]) -> Image | None:
        built = self._reference.built_as(candidate.plus(*Candidate.of(flags).settings))
        return built.image if built else None

    def _wording(self, build: Evidence) -> Wording:
        def with_lines(image: Image) -> Image | None:
            is_own = image is self._reference.evidence.image
            return self._own_with_lines() if is_own else self._image(build.built.candidate, _WITH_LINES)

        return Wording(self._reference.toolchain.tool("addr2line"), with_lines)
