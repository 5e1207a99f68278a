"""A link that fails only with a candidate's flags. LTO drops what only assembly or the C library refers to."""

import re

from flagopt.guards.base import NO_LIBRARY_CALLS
from flagopt.model.guards import Breach

_UNDEFINED = re.compile(r"undefined reference to `([^\n']+)'")


def undefined_in(diagnostic: str) -> list[str]:
    return list(dict.fromkeys(_UNDEFINED.findall(diagnostic)))


def undefined_breaches(diagnostic: str) -> tuple[Breach, ...]:
    return tuple(map(_breach, undefined_in(diagnostic)))


def _breach(name: str) -> Breach:
    breach = Breach(f"leaves {name} undefined", "Mark it used.", symbols=(name,), attribute="used", guard="link")
    if name.startswith(("mem", "str", "__aeabi_mem")):
        return breach._replace(remedy="Define it, and mark it used.", cures=(NO_LIBRARY_CALLS,))
    return breach
