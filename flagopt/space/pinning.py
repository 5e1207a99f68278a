"""The options that a project pins by giving a flag for its meaning, so that its choice holds in every spelling.

A project's flag can be undone in two ways. Another option may be a part of it, or hold it as a part: such options
are not searched. Or a level may set it anew: levels are searched, so the project's flag is given again after them.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from flagopt.model.candidate import Candidate, Flags, Variable
from flagopt.model.command_line import join_params
from flagopt.model.flags import Role, stem

# Options that set others, by stem, for GCC and Clang together. A test checks this against what GCC lists.
_PARTS: Mapping[str, str] = {
    "-ftree-vectorize": "-ftree-loop-vectorize -ftree-slp-vectorize",
    "-ftree-loop-vectorize": "-fvectorize",
    "-ftree-slp-vectorize": "-fslp-vectorize",
    "-funroll-all-loops": "-funroll-loops",
    "-fipa-icf": "-fipa-icf-functions -fipa-icf-variables",
    "-fmerge-all-constants": "-fmerge-constants",
    "-fnon-call-exceptions": "-fexceptions",
    "-fasynchronous-unwind-tables": "-funwind-tables",
    "-ffast-math": "-funsafe-math-optimizations -fmath-errno -ffinite-math-only -frounding-math -fsignaling-nans "
    "-fcx-limited-range -fexcess-precision -ffp-contract",
    "-funsafe-math-optimizations": "-fsigned-zeros -ftrapping-math -fassociative-math -freciprocal-math",
    "-fhardened": "-fstack-protector -fstack-clash-protection -fcf-protection -no-pie -Wl,-z,norelro",
}
# Options that do a part of another's work, though that does not set them.
_REFINEMENTS: Mapping[str, str] = {
    "-fvectorize": "-force-vector-width -force-vector-interleave -vectorizer-maximize-bandwidth",
    "-fslp-vectorize": "-slp-threshold",
    "-funroll-loops": "-unroll-threshold -unroll-partial-threshold -unroll-runtime -unroll-allow-partial "
    "-unroll-max-count",
    "-finline": "-finline-functions -finline-small-functions -finline-functions-called-once -fpartial-inlining "
    "-findirect-inlining -fearly-inlining -inline-threshold -inlinehint-threshold -enable-partial-inlining",
    "-fbuiltin": "-ftree-loop-distribute-patterns",
    "-fipa-cp": "-fipa-cp-clone",
    "-fgcse": "-fgcse-lm -fgcse-sm -fgcse-las -fgcse-after-reload",
    "-ftree-pre": "-ftree-partial-pre",
    "-fshrink-wrap": "-fshrink-wrap-separate",
    "-freorder-blocks": "-freorder-blocks-and-partition",
    "-funit-at-a-time": "-ftoplevel-reorder -fsection-anchors",
    "-fomit-frame-pointer": "-momit-leaf-frame-pointer",
}
# Flags of a project that say the same as one that the table knows.
_SAME_AS = {
    r"-mllvm -vectorize-loops=(false|0)": "-fno-vectorize",
    r"-mllvm -vectorize-slp=(false|0)": "-fno-slp-vectorize",
    r"-ffreestanding|-fno-hosted|-fno-builtin-(mem(cpy|set|move)|strlen)": "-fno-builtin",
    r"-fstack-protector-.*": "-fstack-protector",
    r"-ffp-model=(precise|strict)": "-fno-fast-math",
    r"-fsigned-zeros|-fhardened": r"\g<0>",
    r"-Wl,(.*,)?--no-gc-sections(,.*)?": "-Wl,--gc-sections",
    r"-Wl,(.*,)?-z,?relro(,.*)?": "-Wl,-z,norelro",
}
_CLANG_VECTORISES = ("-fvectorize", "-ftree-vectorize", "-fslp-vectorize", "-ftree-slp-vectorize")
_ONE_CHOICE = (
    {"-fwrapv", "-ftrapv", "-fstrict-overflow", "-fwrapv-pointer"},
    {"-fpic", "-fPIC", "-fpie", "-fPIE", "-pie", "-static-pie", "-no-pie"},
    {"-marm", "-mthumb"},
)


def pinned_by(flags: Iterable[str]) -> frozenset[str]:
    """The stems of the flags that would undo one of these."""
    stems = {stem(flag) for flag in Role.DELIBERATE.among(flags)}
    stems |= {"-march", "-mcpu", "-mfpu"} if stems & {"-march", "-mcpu"} else set()
    return frozenset(stems.union(*(group for group in _ONE_CHOICE if group & stems)))


def without_pinned(candidate: Candidate, pinned: frozenset[str]) -> Candidate:
    if not pinned:
        return candidate
    return candidate.with_build_settings(
        each for each in candidate.settings if not isinstance(each, Variable) and stem(each.text) not in pinned
    )


def implied_by(flags: Flags) -> frozenset[str]:
    """The stems of the options that would undo one of `flags`, other than by the same name."""
    flags = join_params(flags)
    own = {stem(flag) for flag in Role.DELIBERATE.among(flags)}
    given = own | {stem(same) for flag in flags for same in _synonyms(flag)}
    related = given.union(*map(_parts_of, given))
    related |= {each for name in related for each in _REFINEMENTS.get(name, "").split()}
    related |= {whole for whole in _PARTS if given & _parts_of(whole)}
    # LLVM's own options are spelled after -mllvm.
    return frozenset(f"-mllvm {name}" if _is_llvms(name) else name for name in related - own)


def vectorisers_off(flags: Flags) -> frozenset[str]:
    """Which of the two vectorisers `flags` turn off, as Clang names them."""
    off: set[str] = set()
    for flag in (same for each in join_params(flags) for same in (each, *_synonyms(each))):
        named = {stem(flag), *_parts_of(stem(flag))} & {"-fvectorize", "-fslp-vectorize"}
        off = off | named if flag.startswith("-fno-") else off - named
    return frozenset(off)


def undone_by(flags: Flags, compiler: str) -> Iterator[tuple[str, str]]:
    """Each of `flags` that a searched flag would undo, with how such flags begin."""
    last = {stem(flag): flag for flag in reversed(dict.fromkeys(reversed(flags))) if re.fullmatch(r"-f[\w=-]+", flag)}
    for name, flag in last.items():
        if compiler == "gcc":  # There a level gives only defaults, which any explicit flag overrides.
            if flag == "-fno-tree-vectorize":
                yield flag, "-fprofile-use"
        elif name in _CLANG_VECTORISES and flag.startswith("-fno-"):
            yield flag, "-O"
        elif flag == "-fno-strict-aliasing" or _limits_fast_math(flag):
            yield flag, "-Ofast"


def _limits_fast_math(flag: str) -> bool:
    return stem(flag) in {"-ffast-math", "-ffp-model", *_parts_of("-ffast-math")} and flag != "-ffast-math"


def _synonyms(flag: str) -> Iterable[str]:
    return (found.expand(same) for pattern, same in _SAME_AS.items() if (found := re.fullmatch(pattern, flag)))


def _parts_of(whole: str) -> set[str]:
    parts = _PARTS.get(whole, "").split()
    return set(parts).union(*map(_parts_of, parts))


def _is_llvms(name: str) -> bool:
    return name.startswith("-force-") or not name.startswith(("-f", "-m", "-Wl,", "-no-pie"))
