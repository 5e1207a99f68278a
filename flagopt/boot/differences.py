"""What two boots differ in, in the user's terms: the register, the values, and the function and line in each build."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple

from flagopt.boot.bootable import Bootable
from flagopt.boot.comparison import Divergence, Trace
from flagopt.boot.emulator import Ending, Events, Kind
from flagopt.firmware.image import Image
from flagopt.host import process
from flagopt.host.files import scratch_folder

_LOOK_AHEAD = 64
_ENDINGS = {
    Ending.RETURNED: "returns",
    Ending.STUCK: "loops for ever",
    Ending.RESET: "resets the chip",
    Ending.HALTED: "stops at a breakpoint",
    Ending.BLOCKED: "waits for an interrupt",
    Ending.BUSY: "runs on without end",
    Ending.BAD_ACCESS: "makes a bad access to memory",
    Ending.BAD_JUMP: "jumps to where there is no code",
    Ending.UNDEFINED: "meets a trap, or an instruction that the emulator lacks",
    Ending.OVERRUN: "runs past the end of a variable",
}
_VOLATILE = "A compiler may move or drop an access that is not volatile, so check how the register is declared."
_ORDER = "If they are constructors, give them priorities. If the linker gathers them into a table, have it sort that."
_UNDEFINED = "Look there for undefined behaviour, or for something that only the linker or assembly refers to."

Event = Any


class Difference(NamedTuple):
    what: str
    """A clause, as in: main() (main.c:9) loops for ever, where in your build it does not."""
    remedy: str
    symbols: tuple[str, ...] = ()
    """The functions or variables that it is about."""


@dataclass(frozen=True)
class Wording:
    addr2line: str | None = None
    """Without it, a place is only a function."""
    with_lines: Callable[[Image], Image | None] = lambda _: None
    """Builds an image again with a line table."""

    def place(self, firmware: Bootable, pc: int) -> str:
        function = firmware.function_at(pc)
        name, line = self._source(firmware, pc)
        name = name or (function.label if function else f"the code at {pc:#010x}")
        return f"{name} ({line})" if line else name

    def _source(self, firmware: Bootable, pc: int) -> tuple[str, str]:
        if not self.addr2line:
            return "", ""
        has_lines = any(each.name == ".debug_line" for each in firmware.image.every_section)
        image = firmware.image if has_lines else self.with_lines(firmware.image)
        if not image or image.functions.keys() != firmware.image.functions.keys():
            return "", ""
        with scratch_folder() as folder:
            (folder / "image").write_bytes(image.data)
            said = process.run([self.addr2line, "-fCe", folder / "image", hex(pc)]).output
        found = re.match(r"([^?\n].*)\n(.+):([1-9]\d*)", said)
        return (f"{re.split(r'[(.]', found[1])[0]}()", f"{PurePath(found[2]).name}:{found[3]}") if found else ("", "")

    def unset_write(self, firmware: Bootable, register: int, pc: int) -> str:
        return (
            f"In the emulator, your own build's {self.place(firmware, pc)} writes memory that was never set to "
            f"{register:#010x}. That value was not compared, and any build may write another. Unless DMA fills "
            "that memory, or the device ignores it, set it first."
        )

    def difference(self, divergence: Divergence | str) -> Difference:
        if isinstance(divergence, str):
            return Difference(divergence, "Mark the table used.")
        function, ours, theirs, index = divergence
        found = self._difference(ours, theirs, index)
        functions = (each.firmware.function_at(int(each.events["pc"][index])) for each in (ours, theirs))
        symbols = found.symbols or tuple(dict.fromkeys(each.name for each in functions if each))
        context = f"when {function}() is called, " if function else ""
        return found._replace(what=context + found.what, symbols=symbols)

    def _difference(self, ours: Trace, theirs: Trace, index: int) -> Difference:
        expected, found = ours.events[index], theirs.events[index]
        here, there = self.place(theirs.firmware, int(found["pc"])), self.place(ours.firmware, int(expected["pc"]))
        if _identity(expected) == _identity(found) and found["instructions"] < expected["rounds"] // 2:
            return Difference(
                f"a wait has all but vanished: {here} {_action(found)} after {found['instructions']:,} instructions, "
                f"where in your build {there} does so after {expected['instructions']:,}",
                'A compiler may delete a loop that only counts. Put __asm__ volatile("nop") in it, or '
                "use a timer. If it is assembly, declare every register that it changes as an output.",
            )
        if found["kind"] == Kind.INTERRUPT or _identity(found)[:2] == (Kind.END, Ending.STUCK):
            woken = ours.events[index - 1] if index else expected
            variable = ours.firmware.image.variable_at(int(woken["value"])) if woken["kind"] == Kind.INTERRUPT else None
            if variable and (waiting := theirs.firmware.function_at(int(found["pc"]))):
                return Difference(
                    f"{waiting.label} goes on waiting after an interrupt has changed {variable.label}, "
                    f"where in your build {there} {_action(expected)}",
                    f"Declare {variable.label} volatile.",
                    (variable.name,),
                )
        is_access = max(found["kind"], expected["kind"]) <= Kind.WRITE
        swapped = _comes_soon(found, ours.events[index + 1 :]) and _comes_soon(expected, theirs.events[index + 1 :])
        if is_access and swapped and _identity(expected) != _identity(found):
            return self._other_order(ours, found, index)
        what = f"{here} {_action(found, expected)}, where in your build {there} {_action(expected, found)}"
        return Difference(what, f"{_VOLATILE} {_UNDEFINED}" if is_access else _UNDEFINED)

    def _other_order(self, ours: Trace, early: Event, index: int) -> Difference:
        """Both places are the reference's, since LTO merges constructors and so loses their names."""
        late = ours.events[index]
        same = next(each for each in ours.events[index + 1 :] if _identity(each) == _identity(early))
        first, second = (self.place(ours.firmware, int(each["pc"])) for each in (same, late))
        what = f"{first} {_action(early)} before {second} {_action(late)}, and in your build after it"
        functions = {ours.firmware.function_at(int(each["pc"])) for each in (late, same)}
        return Difference(what, _VOLATILE if len(functions) == 1 else f"{_ORDER} {_VOLATILE}")


def ending_in_words(event: Event) -> str:
    return _ENDINGS[Ending(event["address"])]


def _identity(event: Event) -> tuple[int, int, int]:
    return int(event["kind"]), int(event["address"]), int(event["width"])


def _comes_soon(event: Event, later: Events) -> bool:
    return any(_identity(each) == _identity(event) for each in later[:_LOOK_AHEAD])


def _action(event: Event, other: Event | None = None) -> str:
    kind, address, width = _identity(event)
    differs_in_width = other is not None and _identity(other)[:2] == (kind, address) and other["width"] != width
    bits = f" as {8 * width} bits" if differs_in_width else ""
    match kind:
        case Kind.READ:
            return f"reads {address:#010x}{bits}"
        case Kind.WRITE:
            return f"writes {event['value']:#x} to {address:#010x}{bits}"
        case Kind.ROM_CALL:
            return f"calls {address:#010x}, outside the image"
        case Kind.INTERRUPT:
            return "waits for an interrupt"
        case Kind.STORE:
            return f"leaves {event['value']:#x} behind an argument"
    return ending_in_words(event)
