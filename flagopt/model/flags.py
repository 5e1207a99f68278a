"""What each flag of GCC and Clang is. Other code asks here, and does not match spellings itself.

A flag is given as one word, as `command_line.join_params` spells it: `--param=k=v`, or `-mllvm -x=1`.
"""

import re
from collections.abc import Iterable
from enum import Enum, StrEnum
from fnmatch import translate
from functools import lru_cache

LEVEL = "-O"
PARAM = "--param="
LTO, NO_LTO = "-flto", "-fno-lto"
PROFILE_USE, PROFILE_GENERATE = "-fprofile-use", "-fprofile-generate"
NO_FUSING = "-ffp-contract=off"
GC_SECTIONS = "-Wl,--gc-sections"
KEEP_SYMBOL = "-Wl,-u,"
"""Followed by a name, which the linker and LTO then keep."""
OWN_SECTIONS = ("-ffunction-sections", "-fdata-sections")
SMALLER_CODE = {"avr": ("-mcall-prologues", "-mrelax"), "riscv": ("-msave-restore",)}
"""By the start of an architecture's name, the options that its users add to -Os."""
DEFINING_BEHAVIOUR = ("-fwrapv", "-fno-strict-aliasing", "-fno-delete-null-pointer-checks")
"""Each gives a meaning to code that C leaves undefined, and changes that of no other code."""
DEBUG_LEVELS = ("-O0", "-Og")
SIZE_LEVELS = ("-Os", "-Oz")
NEAREST_LEVEL = {"-Ofast": "-O3", "-Oz": "-Os"}
"""For a level that adds to another, that other."""

_LTO = r"-f(no-)?lto.*|--param=lto-.*|-fwhole-program"
_INSTRUCTION_SET = r"-m(cpu|arch|fpu)(=.*)?"


class Role(Enum):
    """Each is the pattern of the flags that have it. A flag may have several."""

    LEVEL = r"-O([0-3sgz]|fast)"
    LTO = _LTO
    INSTRUCTION_SET = _INSTRUCTION_SET
    MACHINE = r"-m(?!llvm).*|--(target|specs|sysroot)=.*"
    """Says which machine and which C library the code is for."""
    LIBRARY_INTERFACE = r"--config.*|-isystem.*|-f(no-)?short-.*"
    """Besides those of `MACHINE`, code that calls the C library must agree with the project on these."""
    LINKER_CHOICE = r"-fuse-ld=.*|--ld-path=.*|--target=.*|-B.+"
    LINK_ONLY = r"-Wl,.*|-Xlinker .*|-no-pie|-s|-static|-[lLT].+|-[uze] .*"
    COMPILE_ONLY = (
        r"--param=.*|-O[0-3sgz]|-D.*|-m(tune|llvm).*"
        r"|-f(?!(no-)?(lto|use-|profile|pi[ce]|PI[CE]|sanitize|open)|.*(math|parallel)).*"
    )
    """Without LTO, it cannot change what the linker makes of given objects."""
    WHOLE_PROGRAM = (
        rf"{_LTO}|{_INSTRUCTION_SET}|-fno-pie|-f(function|data)-sections|-ftree-parallelize-loops.*|-fprofile-use.*"
        r"|--specs.*|-fuse-ld.*|-ffp-contract=off|-mrelax"
    )
    """One file cannot have it alone."""
    OVERRIDING = r"-[OfmgD].*|--(param|specs)=.*|-Wl,--[\w-]*(gc-|sort-|icf)[\w=-]+|-no-pie|-s|-static"
    """It replaces an earlier setting of its option, so giving it twice adds nothing."""
    DEBUG = r"-g\d?|-fopt-info[a-z-]*"
    """Reports on a build, and changes no code."""
    STOPS_FUSING = r"-O[01g]|-fno-expensive-optimizations"
    """With it, GCC does not fuse a multiply and an add."""
    STANDARD = r"-std=.*|-ansi"
    ISO_C = r"-std=(c|iso)\d.*|-ansi"
    """For such a standard, GCC fuses nothing unless it is told to."""
    FORTIFIES = r"(-D|-Wp,(.*,)?-D)_FORTIFY_SOURCE(=[1-9].*|,.*)?|-fhardened"
    DROPS_FORTIFY = r"-O[0g]|-fno-inline|-fno-builtin"
    """With it, some or all of the checks of _FORTIFY_SOURCE are silently left out."""
    DELIBERATE = (
        r"-fno-.*|-m(?!llvm).*|-(static-)?pie"
        r"|-f(wrapv|trapv|stack-|cf-protection|pi[ce]|PI[CE]|fp-contract|float-store|excess-precision).*"
        r"|-f(.*exceptions|.*unwind-tables|.*-math|rtti|signaling-nans|short-|pack-struct|common|keep-).*"
    )
    """A project gives it for its meaning: it turns off a pass that breaks something, or names its machine."""

    def matches(self, flag: str) -> bool:
        return bool(re.fullmatch(self.value, flag, re.DOTALL))

    def among(self, flags: Iterable[str]) -> tuple[str, ...]:
        return tuple(filter(self.matches, flags))


class Safety(StrEnum):
    SAFE = "safe"
    FAST_MATH = "fast-math"
    SEMANTICS = "semantics"
    UNWIND = "unwind"
    HARDENING = "hardening"
    THREADS = "threads"
    ABI = "abi"
    EXCLUDED = "excluded"


ALLOWABLE = (Safety.FAST_MATH, Safety.SEMANTICS, Safety.UNWIND, Safety.HARDENING, Safety.THREADS)

# Shell patterns for a flag or its stem. The first class that matches counts, and any other flag is safe.
_CLASSES = {
    Safety.ABI: """
        -fshort-* -fpack-struct -f*-struct-return -fcommon -fstrict-volatile-bitfields --param=*-interference-size
        -f*signed-char -f*signed-bitfields -fvisibility* -fabi-* -fleading-underscore -ffixed-* -fcall-used-*
        -fcall-saved-* -fsso-struct -mabi -mfloat-abi -msoft-float -mhard-float -m*-endian
        -mstructure-size-boundary -mfp16-format -m16 -m32 -m64 -mx32 -malign-double -m*long-double* -mregparm -mrtd
        -mms-bitfields -mint8 -mdouble -mabsdata -mshort-calls -mpreferred-stack-boundary""",
    Safety.FAST_MATH: """
        -Ofast -f*-math -f*-math-* -fmath-errno -fcx-* -fcomplex-arithmetic -fsigned-zeros -fsignaling-nans
        -ffloat-store -ffp-* -fexcess-precision -fsingle-precision-constant -fapprox-func -fhonor-* -fprotect-parens
        -mlow-precision-* -mrecip -mfpmath -mpc32 -mpc64 -mdaz-ftz -mieee-fp -mfused-madd -mllvm?-force-vector-width
        -mllvm?*fp-math -mllvm?-fp-contract --param=*-recp-precision --param=*fma* --param=max-pow-sqrt-depth
        --param=vect-induction-float -mfract-convert-truncate""",
    Safety.SEMANTICS: """
        -fwrapv* -ftrapv -fstrict-overflow -fstrict-enums -fstrict-vtable-pointers -fexceptions -f*-call-exceptions
        -f*-dead-exceptions -fcxx-exceptions -frtti -fthreadsafe-statics -fnothrow-opt -ffinite-loops *data-races
        -fmerge-all-constants -fsemantic-interposition -funsafe-* -fassume-* -fwhole-program -ffreestanding
        -ftree-loop-if-convert-stores -fuse-cxa-atexit -Wl,--icf=all -Wl,-Bsymbolic* --specs=nano.specs
        -mtiny-stack -mno-interrupts -malign-data""",
    Safety.UNWIND: "-f*unwind-tables -Wl,--no-eh-frame-hdr",
    Safety.HARDENING: """
        -fstack-protector -fstack-clash-protection -fcf-protection -mbranch-protection -fpi[ce] -fPI[CE] -no-pie
        -Wl,-z,norelro -Wl,-z,lazy -Wl,-z,execstack -[DU]_FORTIFY_SOURCE* -[DU]_GLIBCXX_ASSERTIONS*""",
    Safety.THREADS: "-f*parallelize* --param=parloops-*",
    # Debugging, instrumentation, profile feedback, other languages, and the compiler's own housekeeping.
    Safety.EXCLUDED: """
        -fharden* -fhardcfr* -fstack-protector* -fstack-check -ftrivial-auto-var-init -funreachable-traps -fsanitize*
        -fvar-tracking* -fopt-info -fsave-optimization-record -flive-patching -fpatchable-* -fkeep-gc-roots-live
        -f*profile-* -fbranch-probabilities -fvpt -fopen* -fsimd-cost-model -funconstrained-commons -ffat-lto-objects
        -fuse-linker-plugin -ffold-simple-inlines -fdelayed-branch -fipa-reorder-for-locality -fcheck-*
        -fhandle-exceptions
        --param=*san-* --param=memtag-* --param=hardcfr-* --param=use-after-scope-* --param=ssp-* --param=stack-clash-*
        --param=analyzer-* --param=uninit-* --param=cxx-* --param=*debug* --param=*vartrack* --param=min-pagesize
        --param=ggc-* --param=file-cache-* --param=hash-table-* --param=integer-share-limit --param=use-canonical-types
        --param=lazy-modules --param=gimple-fe-* --param=openacc-* --param=tm-* --param=graphite-allow-*
        --param=*profile* --param=*-feedback --param=*-bb-count-ws-* --param=hot-bb-count-* --param=max-delay-slot-*
        --param=lto-max-streaming-parallelism --param=*locality*""",
}
_PATTERNS = {safety: re.compile("|".join(map(translate, text.split()))) for safety, text in _CLASSES.items()}


@lru_cache(maxsize=8192)
def safety_of(flag: str) -> Safety:
    """The class of a flag or of an option's name, in every space."""
    names = [flag, stem(flag)]
    if flag.startswith("-Wl,"):
        names += [f"-Wl,{option}" for option in re.findall(r"-z,[^,]*|[^,]+", flag.removeprefix("-Wl,"))]
    return next((safety for safety, pattern in _PATTERNS.items() if any(map(pattern.match, names))), Safety.SAFE)


def is_unasked(flag: str, allowed: Iterable[str]) -> bool:
    """Whether it changes a program's meaning or ABI in a way that `--allow` has not named."""
    return safety_of(flag) not in (Safety.SAFE, Safety.EXCLUDED, *allowed)


def stem(flag: str) -> str:
    """What a flag has in common with every flag that overrides it."""
    if flag.startswith(LEVEL):
        return LEVEL
    if flag.startswith(PARAM):
        return PARAM + flag.removeprefix(PARAM).partition("=")[0]
    if flag.startswith(("-f", "-m")):
        return flag[:2] + flag[2:].removeprefix("no-").partition("=")[0]
    return flag


def negation(switch: str) -> str:
    return f"{switch[:2]}no-{switch[2:]}"


def last_of(option: str, flags: Iterable[str]) -> str | None:
    """The flag that decides `option`, which is a stem."""
    return next((flag for flag in reversed(list(flags)) if stem(flag) == option), None)


def uses_lto(flags: Iterable[str]) -> bool:
    return last_of(LTO, flags) not in (None, NO_LTO)


def levels_in(flags: Iterable[str]) -> tuple[str, ...]:
    """In order, so the last one counts. Compilers read `-O` as `-O1`, and `-O4` and above as `-O3`."""
    spelled = (re.sub(r"^-O([4-9]|\d\d+)$", "-O3", "-O1" if flag == LEVEL else flag) for flag in flags)
    return Role.LEVEL.among(spelled)


def named_cpu(flags: Iterable[str], options: Iterable[str] = ("-mcpu", "-mtune", "-march")) -> str:
    """What the first of `options` that is given names, without extensions such as `+crc`."""
    flags = tuple(flags)
    named = next(filter(None, (last_of(option, flags) for option in options)), "")
    return named.partition("=")[2].partition("+")[0].lower()
