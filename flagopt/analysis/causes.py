"""Telling failures apart by their cause."""

import re
from enum import StrEnum
from signal import Signals
from typing import NamedTuple

from flagopt.model.trial import Status


class Kind(StrEnum):
    CONFLICT = "option-conflict"
    COMPILER_CRASH = "compiler-crash"
    COMPILER_HANG = "compiler-hang"
    BAD_ASSEMBLY = "bad-assembly"
    BUILD_ERROR = "build-error"
    UNEXPLAINED = "unexplained"
    WRONG_OUTPUT = "wrong-output"
    CRASH = "program-crash"
    HANG = "program-hang"
    OVERFLOW = "overflow"
    BROKEN = "broken-firmware"


MEANINGS = {
    Kind.CONFLICT: "the compiler refuses these options, which is no bug",
    Kind.COMPILER_CRASH: "a compiler bug: it crashes",
    Kind.COMPILER_HANG: "the compiler does not finish",
    Kind.BAD_ASSEMBLY: "a compiler bug: the assembler refuses its output",
    Kind.BUILD_ERROR: "the program does not build",
    Kind.UNEXPLAINED: "the build fails, and only its exit status is on record",
    Kind.WRONG_OUTPUT: "the program's output is wrong",
    Kind.CRASH: "the program crashes",
    Kind.HANG: "the program does not finish",
    Kind.OVERFLOW: "the firmware does not fit its regions, which is no bug",
    Kind.BROKEN: "a guard refuses the build",
}
_BY_STATUS = {
    Status.COMPILER_CRASH: Kind.COMPILER_CRASH,
    Status.COMPILE_TIMEOUT: Kind.COMPILER_HANG,
    Status.WRONG_OUTPUT: Kind.WRONG_OUTPUT,
    Status.CRASH: Kind.CRASH,
    Status.TIMEOUT: Kind.HANG,
    Status.OVERFLOW: Kind.OVERFLOW,
    Status.BROKEN: Kind.BROKEN,
}
MISBEHAVING = (Kind.WRONG_OUTPUT, Kind.CRASH, Kind.HANG)
_FROM_THE_ASSEMBLER = re.compile(r"(?:\.s|standard input\}):\d+: (?:Fatal e|E)rror: (.*)")
# The driver and its programs speak in their own name only of options. Of code, they name the file.
_OF_OPTIONS = re.compile(
    r"(?m)^(?:[\w+.-]*(?:gcc|g\+\+|cc1\w*|lto1|clang)[\w+.-]*|<command-line>): (?:error|sorry)[^:]*: (?!linker)(.*)"
)
_ONLY_A_STATUS = re.compile(r"(?:return code|exit status) (\d{1,3})(?: !=0)?")
_ANY_ERROR = re.compile(r"(?:error|sorry, unimplemented): (.*)|(undefined reference.*)")


class Cause(NamedTuple):
    kind: Kind
    message: str
    """Without what differs between two cases of one fault. Empty where only reducing can tell faults apart."""


def cause_of(status: Status, diagnostic: str) -> Cause:
    kind = _BY_STATUS.get(status, Kind.BUILD_ERROR)
    if kind is Kind.BROKEN:
        return Cause(kind, diagnostic.partition("\n")[0])
    if kind not in (Kind.COMPILER_CRASH, Kind.BUILD_ERROR):
        return Cause(kind, "")
    if status_alone := _ONLY_A_STATUS.fullmatch(diagnostic.strip()):
        code = int(status_alone[1])
        # A shell gives 128 and the signal's number for a program that a signal ended.
        ended_by = Signals(code - 128).name if code - 128 in range(1, 32) else ""
        return (
            Cause(Kind.COMPILER_CRASH, f"ended by {ended_by}")
            if ended_by
            else Cause(Kind.UNEXPLAINED, f"exit status {code}")
        )
    found = _ANY_ERROR.search(diagnostic)
    if kind is Kind.COMPILER_CRASH:
        found = re.search(r"internal compiler error: (.*)", diagnostic) or found
    elif special := _FROM_THE_ASSEMBLER.search(diagnostic):
        kind, found = Kind.BAD_ASSEMBLY, special
    elif special := _OF_OPTIONS.search(diagnostic) or re.search(r"error: (.*'-[fm-][\w-]+.*)", diagnostic):
        kind, found = Kind.CONFLICT, special
    message = (found[found.lastindex or 0] if found else diagnostic.partition("\n")[0])[:200]
    if kind is Kind.BAD_ASSEMBLY:
        message = re.sub(r"`.*'", "`...'", message)
    return Cause(kind, message if ", at " in message else re.sub(r"\b(0x[0-9a-f]+|\d+)\b", "N", message))
