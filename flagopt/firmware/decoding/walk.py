"""One pass over a function's instructions, which follows the stack pointer and the registers that hold constants."""

from enum import Enum, auto
from typing import NamedTuple

from flagopt.firmware.image import Image, Symbol

_STACK = 1 << 80
"""A register that points into the stack holds this, less the depth. No constant comes near it."""


class Trait(Enum):
    RETURNS = auto()
    RETURNS_FROM_INTERRUPT = auto()
    LOOPS = auto()
    ENABLES_INTERRUPTS = auto()
    SWITCHES_STACKS = auto()
    LIMITS_STACK = auto()


class Call(NamedTuple):
    target: int | None
    """`None` for a call through a pointer."""
    depth: int
    """The caller's bytes that are on the stack meanwhile. A tail call leaves none."""
    arguments: tuple[int, ...] = ()
    """The constants that the caller had in its registers."""


class _State(NamedTuple):
    depth: int
    registers: dict[str, int]


class Walk:
    """An ISA's module tells it what each instruction does, in the order of their addresses."""

    def __init__(self, image: Image, function: Symbol, end: int) -> None:
        self.image, self.function, self.start, self.end = image, function, function.address, end
        self.frame = self.depth = 0
        self.calls: list[Call] = []
        self.constants: list[int] = []
        """The addresses that it loads or puts together."""
        self.accessed = set[int]()
        """The addresses that it reads or writes, where they are constant."""
        self.values = set[int]()
        """Every constant that a register held."""
        self.stack_tops: list[int] = []
        """The constants that it sets the stack pointer to."""
        self.traits = set[Trait]()
        self.registers: dict[str, int] = {}
        self._address, self._entry_depth = self.start, 0
        self._is_reached, self._may_fall_through = True, True
        self._branches: dict[int, _State] = {}
        self._in_the_body = _State(0, {})

    def enter(self, return_address_size: int) -> None:
        """For an ISA whose calls push the return address, which GCC counts in the callee's frame."""
        self.frame = self.depth = self._entry_depth = return_address_size

    def arrive(self, address: int) -> bool:
        """False once a function of unknown size has ended."""
        self._address = address
        if branch := self._branches.pop(address, None):
            self.depth = branch.depth
            self.registers = _common(branch.registers, self.registers) if self._is_reached else branch.registers
        elif not self._is_reached:
            if not (self.function.size or self._branches):
                return False
            # A jump table or a later branch leads here.
            self.depth, self.registers = self._in_the_body.depth, dict(self._in_the_body.registers)
        self._is_reached = True
        return True

    def get(self, register: str) -> int | None:
        return _STACK - self.depth if register == "sp" else self.registers.get(register)

    def constant(self, register: str) -> int | None:
        value = self.registers.get(register)
        return None if value is None or on_the_stack(value) else value

    def set(self, register: str, value: int | None) -> None:
        """A stack pointer that moves by an unknown amount, as for alloca(), is taken to stay."""
        if value is None:
            self.registers.pop(register, None)
        elif register != "sp":
            self.registers[register] = value
            self.values.add(value)
        elif on_the_stack(value):
            self.push(_STACK - value - self.depth)
        else:
            self.stack_tops.append(value)
            self.depth = 0

    def set_upper_half(self, register: str, value: int | None) -> None:
        """Of an address, which by itself may lie in some other variable."""
        is_known = value in self.values
        self.set(register, value)
        if value is not None and not is_known and self.image.section_at(value):
            self.values.discard(value)

    def push(self, size: int) -> None:
        self.depth += size
        self.frame = max(self.frame, self.depth)

    def access(self, address: int | None) -> None:
        if address is not None and not on_the_stack(address):
            self.accessed.add(address)

    def call(self, target: int | None, clobbered: tuple[str, ...]) -> None:
        self.calls.append(Call(target, max(0, self.depth), tuple(self.registers.values())))
        self._may_fall_through = False
        for register in clobbered:
            self.registers.pop(register, None)

    def jump(self, target: int | None, always: bool = True) -> None:
        if target is None or not self.start <= target < self.end:
            has_unwound = self.depth < self.frame
            depth = 0 if has_unwound else self.depth - self._entry_depth
            self.calls.append(Call(target, depth, tuple(self.registers.values())))
            self.traits.add(Trait.RETURNS)
        else:
            self._note_the_body()
            if target <= self._address:
                self.traits.add(Trait.LOOPS)
            else:
                earlier = self._branches.get(target)
                registers = _common(earlier.registers, self.registers) if earlier else dict(self.registers)
                self._branches[target] = _State(self.depth, registers)
        self._is_reached = not always

    def switch(self) -> None:
        """A jump through a table, to somewhere in this function."""
        if self._is_reached:
            self._note_the_body()
        self._is_reached = False

    def leave(self, trait: Trait = Trait.RETURNS, always: bool = True) -> None:
        self.traits.add(trait)
        self._is_reached = not always

    @property
    def falls_through(self) -> bool:
        """Into what follows, as assembly may. A compiler's function ends so only after a call that never returns."""
        return self._is_reached and (self._may_fall_through or not self.function.size)

    def _note_the_body(self) -> None:
        if self.depth >= self._in_the_body.depth:
            frame_pointers = {name: value for name, value in self.registers.items() if on_the_stack(value)}
            self._in_the_body = _State(self.depth, frame_pointers)


def on_the_stack(value: int) -> bool:
    return value > _STACK // 2


def added(one: int | None, other: int | None, bits: int = 32) -> int | None:
    """The sum of two registers, of which one may point into the stack."""
    if one is None or other is None or (on_the_stack(one) and on_the_stack(other)):
        return None
    total = one + other
    if on_the_stack(one) or on_the_stack(other):
        return _STACK + signed(total, bits)
    return total % (1 << bits)


def subtracted(one: int | None, other: int | None, bits: int = 32) -> int | None:
    return None if other is None or on_the_stack(other) else added(one, -other, bits)


def signed(value: int, bits: int) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half


def _common(one: dict[str, int], other: dict[str, int]) -> dict[str, int]:
    return dict(one.items() & other.items())
