"""The stack of a program whose frames flagopt cannot read from its code, by the call graphs that GCC writes."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable

from flagopt.firmware.call_graph import CallGraph
from flagopt.firmware.decoding.walk import Call

_NODE = re.compile(r'node: \{ title: "([^"]*)" label: "[^"]*?\\n(\d+) bytes')
_EDGE = re.compile(r'edge: \{ sourcename: "([^"]*)" targetname: "([^"]*)"')
_INDIRECT = "__indirect_call"


def deepest_stack(graphs: Iterable[bytes], present: Container[str]) -> int:
    """A prebuilt library's frames do not count. A pointer may lead to any function that nothing calls by name."""
    text = b"\n".join(graphs).decode(errors="replace")
    sizes = {name: int(size) for name, size in _NODE.findall(text)}
    sizes = {name: size for name, size in sizes.items() if name.rpartition(":")[2].partition(".")[0] in present}
    numbers = {name: number for number, name in enumerate(sizes)}
    calls, called = defaultdict(list), {"main"}
    for caller, callee in _EDGE.findall(text):
        if caller in sizes and (callee in sizes or callee == _INDIRECT):
            calls[numbers[caller]].append(Call(numbers.get(callee), sizes[caller]))
            called |= {callee} - {caller}
    graph = CallGraph(dict(enumerate(sizes.values())), calls)
    uncalled = {numbers[name] for name in sizes.keys() - called}
    # A chain begins at main(), or else at one of the others, as a thread's does.
    from_main = graph.depth(numbers["main"], graph.behind_pointers(uncalled)) if "main" in numbers else 0
    return max(from_main, graph.behind_pointers(uncalled), *(graph.depth(each, 0) for each in numbers.values()))
