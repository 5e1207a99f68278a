"""How much stack an image needs, by the frames and calls in its machine code, and how much room it has."""

import re
import threading
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple

from cachetools import LRUCache, cachedmethod

from flagopt.firmware.call_graph import MOST_NESTED_POINTERS, CallGraph
from flagopt.firmware.code import Body
from flagopt.firmware.decoding.avr import DATA_SPACE
from flagopt.firmware.decoding.walk import Call, Trait
from flagopt.firmware.image import Machine, Symbol
from flagopt.firmware.layout import Layout
from flagopt.firmware.stack_room import room_below
from flagopt.firmware.vectors import vector_table
from flagopt.model.memory import MAIN_STACK, STACK, STACK_ROOM

_EXCEPTION_FRAME, _WITH_FPU_REGISTERS = 36, 108
"""With the word that the core may skip to align the stack."""
_MOST_NESTED_HANDLERS = 2
_MOST_REMEMBERED = 256
_SAVED_REGISTERS: dict[int, int] = {Machine.ARM: 36, Machine.AVR: 36, Machine.RISCV: 128}
_PRIORITY_REGISTERS = (range(0xE000E400, 0xE000E5F0), range(0xE000ED18, 0xE000ED24))
_PRIORITY_OFFSETS = re.compile(r"#0x(300|400|e400|d1[89a-f]|d2[0-3]|ed14)\b")
_OF_TASKS = re.compile(r"task|thread|thd", re.IGNORECASE)
_MAKES_TASKS = re.compile(r"(?i)(?=.*(task|thread|thd))(?=.*(create|new|add|spawn|init|start))")
_OF_HANDLERS = re.compile(r"(?i)(irq|int|systick)_?handler$|(^|_)isr($|_)")
_OF_STACKS = re.compile(r"stack|stk", re.IGNORECASE)
_UNWINDS = re.compile(r"jmp|jump|unwind|restore_core", re.IGNORECASE)
_CONSTRUCTOR_ARRAYS = ("__preinit_array_start", "__init_array_start", "__fini_array_start")


class StackUse(NamedTuple):
    by_nesting: tuple[int, ...]
    """The main stack, from reset and with the handlers on top: with no calls through pointers, with one, and so on."""
    room: int | None
    """For the main stack."""
    tasks: Mapping[str, int]
    """By the label of its function, each stack besides the main one."""
    frames: Mapping[Symbol, int]
    """Those of the main stack's deepest chains of calls."""

    @property
    def main(self) -> int:
        return self.by_nesting[-1]

    @property
    def values(self) -> dict[str, int]:
        """For a trial. Where there are tasks, it is their stacks that a user has to size and may want to bound."""
        if self.room is None:
            return {STACK: max(self.main, *self.tasks.values(), 0)}
        stacks = {STACK: max(self.tasks.values()), MAIN_STACK: self.main} if self.tasks else {STACK: self.main}
        return stacks | {STACK_ROOM: self.room}


class Stacks:
    """What each function is for is told once, from the reference, so that every build is counted in the same way."""

    def __init__(self, reference: Layout) -> None:
        own = _Program(reference)
        self._known = set(reference.image.by_name)
        self._pointed_at = own.names(own.pointed_at)
        tasks = [at for at in own.pointed_at if own.is_task(at)] if any(map(own.switches_stacks, own.bodies)) else []
        self._tasks = own.names(tasks)
        self._handlers_nest = any(map(_sets_priorities, own.bodies.values()))
        uses_fpu = any(each.mnemonic.startswith("v") for body in own.bodies.values() for each in body.instructions)
        self._exception_frame = (_WITH_FPU_REGISTERS if uses_fpu else _EXCEPTION_FRAME) if own.table else 0
        self._context = context = (
            _SAVED_REGISTERS[reference.image.machine] * reference.image.word_size // 4 + 64 * uses_fpu
        )
        self.task_rooms = {own.routines[at].label: size - context for at, size in own.stack_arrays(tasks).items()}
        """For the tasks whose stacks are arrays, less the registers that a kernel saves there."""
        self._remembered = LRUCache[int, StackUse](_MOST_REMEMBERED)
        self._lock = threading.Lock()

    @cachedmethod(attrgetter("_remembered"), lambda _, layout: hash(layout.image.data), attrgetter("_lock"))
    def use(self, layout: Layout) -> StackUse:
        program = _Program(layout)
        # Data may hold a number that only happens to be a function's address in this build.
        pointed_at = {at for at in program.pointed_at if not self._is_chance(program.names([at]))}
        tasks = {at for at in pointed_at if program.names([at]) & self._tasks}
        handlers = program.handlers | {at for at in pointed_at if any(map(_OF_HANDLERS.search, program.names([at])))}
        graph, targets = program.graph, pointed_at - tasks - {program.reset}
        if layout.image.is_arm and not program.table:  # Each mode of such a core has a stack of its own.
            tasks, handlers = tasks | handlers, set()
        # A handler that never returns has stopped the firmware, whatever it overwrites.
        returning = [at for at in handlers if program.bodies[at].traits & {Trait.RETURNS, Trait.RETURNS_FROM_INTERRUPT}]
        nest = self._handlers_nest or any(Trait.ENABLES_INTERRUPTS in program.bodies[at].traits for at in returning)
        roots, by_nesting = [] if program.reset is None else [program.reset], []
        for nested in range(MOST_NESTED_POINTERS + 1):
            depth = partial(graph.depth, behind_pointers=graph.behind_pointers(targets, nested))
            deepest = nlargest(_MOST_NESTED_HANDLERS if nest else 1, returning, key=depth)
            depths = [sum(map(depth, roots)), *map(depth, deepest)]
            by_nesting.append(sum(map(self._interrupted, depths[:-1])) + depths[-1])
        # A Cortex-M runs handlers on the main stack, and others on whichever is in use.
        on_a_task = 0 if layout.image.is_arm else sum(depths[1:])
        return StackUse(
            tuple(by_nesting),
            program.room,
            {program.routines[at].label: self._interrupted(depth(at)) + on_a_task for at in sorted(tasks, key=depth)},
            {program.routines[at]: program.bodies[at].frame for root in (*roots, *deepest) for at in graph.chain(root)},
        )

    def _interrupted(self, depth: int) -> int:
        """A Cortex-M aligns the stack to 8 bytes before it puts an exception's frame there."""
        return depth + -depth % 8 + self._exception_frame if self._exception_frame else depth

    def room_of_task(self, layout: Layout, top: int) -> int | None:
        """For a stack that was seen to begin at `top`. Any other variable there may be a heap, or hold more."""
        array = layout.image.variable_at(top - 1)
        return top - array.address - self._context if array and _OF_STACKS.search(array.name) else None

    def _is_chance(self, names: set[str]) -> bool:
        return names <= self._known and names.isdisjoint(self._pointed_at)


class _Program:
    """One image's functions, by their addresses."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._image, self._code = layout, layout.image, layout.code
        self.table = vector_table(layout)
        vectors = list(self._code.pointers(*self.table)) if self.table else []
        entry = vectors[0][1].address if vectors else self._image.entry & ~1
        self._vectors = {function.address for _, function in vectors[1:]}
        self.routines: dict[int, Symbol] = {}
        self.bodies: dict[int, Body] = {}
        waiting = [entry, *self._image.functions]
        while waiting:
            if (address := waiting.pop()) not in self.bodies and (routine := self._code.routine_at(address)):
                self.routines[address], self.bodies[address] = routine, self._code.body(routine)
                waiting += [site.target for site in self.bodies[address].sites if site.target is not None]
        self.reset = entry if entry in self.bodies else None

    def names(self, functions: Iterable[int]) -> set[str]:
        return {alias.name for each in functions for alias in self._image.functions.get(each, ())}

    @cached_property
    def graph(self) -> CallGraph:
        calls = {address: self._resolved(body) for address, body in self.bodies.items()}
        return CallGraph({address: body.frame for address, body in self.bodies.items()}, calls)

    @cached_property
    def handlers(self) -> set[int]:
        returning = {at for at, body in self.bodies.items() if Trait.RETURNS_FROM_INTERRUPT in body.traits}
        return (self._vectors | returning) - {self.reset}

    @cached_property
    def pointed_at(self) -> set[int]:
        """The functions whose addresses are taken, other than for a vector or for a long call."""
        vectors = range(self.table.start, self.table.end) if self.table else range(0)
        found = {at for at, pointers in self._code.in_tables.items() if not all(each in vectors for each in pointers)}
        for body in self.bodies.values():
            taken = {each.address for each in map(self._image.function_pointed_at, body.constants) if each}
            found |= taken - {site.target for site in body.sites}
        return {at for at in found if Trait.RETURNS_FROM_INTERRUPT not in self.bodies[at].traits}

    @property
    def room(self) -> int | None:
        top = self._top()
        is_limited = any(Trait.LIMITS_STACK in body.traits for body in self.bodies.values())
        return None if top is None else room_below(self._layout, top, is_limited)

    def switches_stacks(self, function: int) -> bool:
        """As a kernel does. longjmp() and start-up code set the stack pointer too."""
        is_switch = Trait.SWITCHES_STACKS in self.bodies[function].traits
        return is_switch and function != self.reset and not _UNWINDS.search(self.routines[function].name)

    def is_task(self, function: int) -> bool:
        """It loops for ever, or code hands it to something like xTaskCreate(), or takes it and it is named as one."""
        routine, traits = self.routines[function], self.bodies[function].traits
        if Trait.LOOPS in traits and Trait.RETURNS not in traits:
            return True
        pointer = function | routine.is_thumb
        takers = [body for body in self.bodies.values() if pointer in body.constants]
        # An AVR has each half of a pointer in a register of its own.
        in_register = pointer >> 1 & 0xFF if self._image.machine == Machine.AVR else pointer
        given_to = (site.target for body in takers for site in body.sites if in_register in site.arguments)
        if any(_MAKES_TASKS.match(self.routines[each].name) for each in given_to if each in self.routines):
            return True
        return bool(takers and _OF_TASKS.search(routine.name))

    def stack_arrays(self, tasks: list[int]) -> dict[int, int]:
        """The least size of each task's stack, where the table or function that names it names an array for each."""
        image, found = self._image, dict[int, int]()
        tables = {image.variable_at(at) for task in tasks for at in self._code.in_tables.get(task, ())}
        places = [{word for _, word in image.words(t.section, t.address, t.address + t.size)} for t in tables if t]
        for addresses in (*places, *({*body.constants, *body.values} for body in self.bodies.values())):
            named = [task for task in tasks if task | self.routines[task].is_thumb in addresses]
            # A pointer to a stack may be to either end.
            arrays = [[image.variable_at(at - past) for past in (0, 1)] for at in (addresses if named else ())]
            stacks = [sizes for each in arrays if (sizes := [v.size for v in each if v and _OF_STACKS.search(v.name)])]
            least = min(map(min, stacks)) if len(stacks) >= len(named) > 0 else 0
            found |= {task: min(least, found.get(task, least)) for task in named}
        return {task: size for task, size in found.items() if size}

    def _top(self) -> int | None:
        if self._image.machine == Machine.AVR:  # Its stack pointer is at the first free byte.
            last = self._image.value_of("__stack")
            return None if last is None else (last | DATA_SPACE) + 1
        # Start-up code may move the stack before it does anything else.
        early = [] if self.reset is None else self.graph.chain(self.reset)[:3]
        tops = {top for each in early[: 1 if self.table else 3] for top in self.bodies[each].stack_tops}
        if self.table and not tops:
            return self._image.word(self.table.section, self.table.start)
        return tops.pop() if len(tops) == 1 else None

    def _resolved(self, body: Body) -> list[Call]:
        """Start-up code that goes through the arrays of constructors calls nothing else through those pointers."""
        through_pointers = [site for site in body.sites if site.target is None]
        arrays = [functions for start, functions in self._arrays if start in body.constants] if through_pointers else []
        if not arrays or len(through_pointers) > len(arrays):
            return body.sites
        calls = [Call(each, site.depth) for site in through_pointers for array in arrays for each in array]
        return [site for site in body.sites if site.target is not None] + calls

    @cached_property
    def _arrays(self) -> list[tuple[int, list[int]]]:
        found = []
        for name in _CONSTRUCTOR_ARRAYS:
            start, end = self._image.value_of(name), self._image.value_of(name.replace("start", "end"))
            if start is not None and end is not None:
                section = self._image.section_at(start)
                pointers = self._code.pointers(section.name, start, end) if section else ()
                found.append((start, [function.address for _, function in pointers]))
        return found


def _sets_priorities(body: Body) -> bool:
    """On a Cortex-M, one handler interrupts another only if the firmware has given them different priorities."""
    known = {*body.constants, *body.accessed}
    if any(address in registers for address in known for registers in _PRIORITY_REGISTERS):
        return True
    text = " ".join(each.operands for each in body.instructions)
    in_reach = any(each >> 12 == 0xE000E for each in (*known, *body.values)) or re.search("#(0xe|-0x2)0000000", text)
    return bool(in_reach and _PRIORITY_OFFSETS.search(text))
