"""What a function may touch, through all that it calls: variables, peripherals and the world outside the program."""

import io
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection

from flagopt.firmware.code import Code
from flagopt.firmware.image import Image, Symbol

HARDWARE, OUTSIDE = "the hardware", "the C library's state"
Effect = Symbol | str
"""A variable that can be written, or one of those two."""

# Whichever order these are called in, a program cannot tell, other than by the addresses that it is given.
_ORDER_FREE = re.compile(
    r"_*(mem|str(?!tok)|stp|bcmp|([mc]|re)alloc|free|abort|assert|stack_chk|cxa_|aeabi_|gxx_|gmon_|ITM_|Unwind_|atexit"
    r"|dso_handle|(de)?register_(frame|tm)|frame_dummy|do_global_dtors|tls_get_addr|pthread_(mutex|cond|once))"
    r"|(sqrt|a?sin|a?cos|sincos|a?tan2?|pow|exp2?|log(2|10)?|floor|ceil|round|fmod)f?$"
    r"|_Z(n[wa]|d[la]|T[VIS]|StL8__ioinit|NSt8ios_base4Init|N?K?S[ta](?!.*(stream|cout|cerr|clog|cin|locale)))"
)
_FIXED_ONCE_LOADED = (".got", ".data.rel.ro", ".init_array", ".fini_array")
_LOWEST_PERIPHERAL, _PERIPHERAL_WINDOW = 0x10000, 20


@lru_cache(maxsize=4)  # Several guards ask about each image.
def relocations(image: Image) -> dict[int, int | str]:
    """What the dynamic loader puts at each address: an address in the image, or that of a name from elsewhere."""
    if ".dynamic" not in image.sections:
        return {}
    elf, found = ELFFile(io.BytesIO(image.data)), dict[int, int | str]()
    names = [each.name for table in elf.iter_sections("SHT_DYNSYM") for each in table.iter_symbols()]  # type: ignore[attr-defined]
    for section in elf.iter_sections():
        for each in section.iter_relocations() if isinstance(section, RelocationSection) else ():
            if name := names[each["r_info_sym"]] if each["r_info_sym"] < len(names) else "":
                defined = image.named(name)
                found[each["r_offset"]] = defined[0].address + defined[0].is_thumb if defined else name
            elif each.is_RELA():
                found[each["r_offset"]] = each["r_addend"]
    return found


class Effects:
    def __init__(self, code: Code) -> None:
        self._code, self._image, self._relocated = code, code.image, relocations(code.image)
        self._is_hosted = ".dynamic" in self._image.sections or bool(self._image.named("__libc_start_main"))

    def of(self, function: Symbol) -> set[Effect]:
        """A call through a pointer is taken to reach every function whose address was met on the way."""
        found, met, seen = set[Effect](), set[int](), set[int]()
        waiting, calls_pointers = [function.address], False
        while waiting:
            address = waiting.pop()
            routine = self._code.routine_at(address)
            if routine and address not in seen and not _ORDER_FREE.match(routine.name):
                body = self._code.body(routine)
                waiting += [site.target for site in body.sites if site.target is not None]
                calls_pointers |= any(site.target is None for site in body.sites)
                found.update(self._touched({*body.constants, *body.accessed, *body.values}, met))
            seen.add(address)
            if calls_pointers and not waiting:
                waiting = [each.address for each in map(self._image.function_pointed_at, met) if each]
                waiting = [each for each in waiting if each not in seen]
        return found

    def _touched(self, addresses: set[int], met: set[int]) -> Iterator[Effect]:
        """By these addresses, and by the pointers that are stored there from the start. They are added to `met`."""
        image, waiting = self._image, list(addresses)
        for address in waiting:
            if address in met:
                continue
            met.add(address)
            section, variable = image.section_at(address), image.variable_at(address)
            if section is None:
                yield from [HARDWARE] if address >> _PERIPHERAL_WINDOW in self._peripherals else []
            elif variable and not _ORDER_FREE.match(variable.name):
                yield from [variable] if section.writable and not section.name.startswith(_FIXED_ONCE_LOADED) else []
                words = image.words(section.name, variable.address, variable.address + variable.size)
                stored = (self._relocated.get(at, word) for at, word in words)
                waiting += [each for each in stored if isinstance(each, int)]
            elif section.name.startswith(".got"):
                entry = self._relocated.get(address, image.word(section.name, address) or 0)
                if isinstance(entry, int):
                    waiting.append(entry)
                elif not _ORDER_FREE.match(entry):
                    yield OUTSIDE

    @cached_property
    def _peripherals(self) -> set[int]:
        """Each MiB of addresses that some code reads or writes outside the image."""
        functions = () if self._is_hosted else self._image.functions.values()
        accessed = {address for aliases in functions for address in self._code.body(aliases[0]).accessed}
        outside = (each for each in accessed if each >= _LOWEST_PERIPHERAL and not self._image.section_at(each))
        return {each >> _PERIPHERAL_WINDOW for each in outside}
