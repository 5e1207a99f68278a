"""The deepest chain of stack frames, from the call graphs that GCC writes."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable

_NODE = re.compile(r'node: \{ title: "([^"]*)" label: "[^"]*?\\n(\d+) bytes')
_EDGE = re.compile(r'edge: \{ sourcename: "([^"]*)" targetname: "([^"]*)"')
_INDIRECT = "__indirect_call"


def deepest_stack(graphs: Iterable[bytes], present: Container[str]) -> int:
    """A recursion counts once, and a prebuilt library's frames not at all.

    A call through a pointer is taken to reach the deepest function that nothing calls by name.
    """
    text = b"\n".join(graphs).decode(errors="replace")
    frames = {name: int(size) for name, size in _NODE.findall(text)}
    frames = {name: size for name, size in frames.items() if name.rpartition(":")[2].partition(".")[0] in present}
    calls: dict[str, list[str]] = defaultdict(list)
    for caller, callee in _EDGE.findall(text):
        calls[caller] += [callee] if caller in frames else []
    uncalled = [name for name in frames if not any(name in callees for callees in calls.values())]
    direct = _depths(frames, calls)
    calls[_INDIRECT] = [name for name in uncalled if not direct[name][1] and name != "main"]
    return max((depth for depth, _ in _depths(frames, calls).values()), default=0)


def _depths(frames: dict[str, int], calls: dict[str, list[str]]) -> dict[str, tuple[int, bool]]:
    """For each function: its depth, and whether it leads to a call through a pointer."""
    found: dict[str, tuple[int, bool]] = {}
    entered = set()
    waiting = [(name, False) for name in frames]
    while waiting:
        name, returning = waiting.pop()
        if returning:
            below = [found[callee] for callee in calls[name] if callee in found]
            depth = frames.get(name, 0) + max((depth for depth, _ in below), default=0)
            found[name] = depth, name == _INDIRECT or any(indirect for _, indirect in below)
        elif name not in entered:
            entered.add(name)
            waiting += [(name, True), *((callee, False) for callee in calls[name])]
    return found
