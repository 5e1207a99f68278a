"""Flags from someone else's study are data. Only those that can do nothing but shape code are passed on."""

import re
from collections.abc import Container
from functools import cache

from flagopt.model.candidate import Candidate
from flagopt.model.command_line import join_params
from flagopt.model.errors import InputError
from flagopt.model.flags import stem
from flagopt.space.definition import load_definition

_SHAPES_CODE = re.compile(
    r"-O\w*|-g\d?|-s|-static|-(no-)?pie|-pipe|--param=[\w-]+=[\w-]+|-[fm][\w+-]+(=[\w+,:-]+(\.\d[\w+-]*)?)?"
    r"|-D\w+(=[\w.+-]*)?|-Wno-[\w-]+|-Wl,(--gc-sections|--as-needed|-O\d|-z,norelro)"
    r"|-Wl,(--sort-section=alignment|--sort-common|--icf=(safe|all))|-Wl,-u,[A-Za-z_][\w.$]*|--specs=nano\.specs",
    re.ASCII,
)
# Of that form, but they load or start other code, or read or write other files.
_REACHES_OUT = re.compile(
    r"-f(?!(no-)?use-linker-plugin$).*plugin|-fuse-ld(?!=(bfd|gold|lld)$)|-f(dump|opt-info|compare-debug|module|offload"
    r"|self-test|crash|deps|diagnostics|save-|time-|proc-stat|record|embed|thinlto|sanitize.*list|xray|ltrans|wpa="
    r"|resolution|.*profile[\w-]*=(?!\d)|.*(file|path|dir|output)[\w-]*=)|-m(llvm|odule|link)"
)


def require_harmless(candidate: Candidate, variables: Container[str] = (), whose: str = "the imported point") -> None:
    """`variables` are those that the workload's own manifest declares."""
    # By the words that a compiler would get, since an imported space may group them as it likes.
    flags = (flag for each in (candidate.flags, *candidate.files.values()) for flag in join_params(each))
    refused = [flag for flag in flags if not _is_harmless(flag)] + [
        n for n in candidate.variables if n not in variables
    ]
    if refused:
        raise InputError(
            f"{whose} has {refused[0][:80]!r}, which could load or run other code, so it is not passed on",
            "If you trust it, give its flags to 'flagopt measure --flags' yourself.",
        )


def _is_harmless(flag: str) -> bool:
    if flag.startswith("-mllvm "):
        return stem(flag) in _llvm_options() and bool(re.fullmatch(r"-mllvm -[\w-]+=[\w-]+", flag))
    return bool(_SHAPES_CODE.fullmatch(flag)) and not _REACHES_OUT.match(flag)


@cache
def _llvm_options() -> set[str]:
    return set(load_definition("clang").layers[0][1].options)
