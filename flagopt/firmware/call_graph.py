"""The deepest chain of stack frames in a call graph."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from graphlib import TopologicalSorter
from heapq import nlargest

import numpy as np

from flagopt.firmware.decoding.walk import Call

MOST_NESTED_POINTERS = 4


class CallGraph:
    """Functions are numbers, such as their addresses. Each function of a recursion counts once."""

    def __init__(self, frames: Mapping[int, int], calls: Mapping[int, Sequence[Call]]) -> None:
        self._frames = frames
        self._calls = {each: [c for c in calls.get(each, ()) if c.target in frames] for each in frames}
        self._direct: dict[int, int] = {}
        """The most that a function needs with its calls by name."""
        self._at_pointer: dict[int, int] = {}
        """The most that is in use when it, or what it calls, calls through a pointer."""
        for members in self._callees_first():
            self._solve(members, calls)

    def depth(self, function: int, behind_pointers: int) -> int:
        """`behind_pointers` is what a call through a pointer needs."""
        at_pointer = self._at_pointer.get(function)
        return max(self._direct[function], 0 if at_pointer is None else at_pointer + behind_pointers)

    def behind_pointers(self, targets: Collection[int], nested: int = MOST_NESTED_POINTERS) -> int:
        """The most that a call through a pointer needs, if it may reach any of `targets`, and each of those another.

        No chain is taken to hold a target twice, or more than `nested`: in real code that would add up all of them.
        """
        calling = [each for each in targets if each in self._at_pointer]
        deepest = nlargest(nested, calling, key=self._at_pointer.__getitem__)

        def ending_in(last: int) -> int:
            before = [each for each in deepest if each != last][: nested - 1]
            return sum(self._at_pointer[each] for each in before) + self._direct[last]

        return max(map(ending_in, targets), default=0) if nested else 0

    def chain(self, function: int) -> list[int]:
        """The deepest chain of calls by name."""
        found = [function]
        while calls := [(depth + self._direct[to], to) for to, depth in self._by_name(found[-1]) if to not in found]:
            found.append(max(calls)[1])
        return found

    def _by_name(self, function: int) -> list[tuple[int, int]]:
        return [(target, depth) for target, depth, _ in self._calls[function] if target is not None]

    def _solve(self, members: list[int], calls: Mapping[int, Sequence[Call]]) -> None:
        """`members` are one function, or all those of a recursion."""
        total = sum(self._frames[each] for each in members)
        direct, at_pointer = [total], []
        for member in members:
            others = total - self._frames[member]
            at_pointer += [others + depth for target, depth, _ in calls.get(member, ()) if target is None]
            for target, depth in self._by_name(member):
                direct += [others + depth + self._direct[target]] if target in self._direct else []
                at_pointer += [others + depth + self._at_pointer[target]] if target in self._at_pointer else []
        self._direct |= dict.fromkeys(members, max(direct))
        self._at_pointer |= dict.fromkeys(members, max(at_pointer)) if at_pointer else {}

    def _callees_first(self) -> list[list[int]]:
        """The strongly connected components."""
        from scipy.sparse import coo_array, csgraph  # Half a second to import, which only a stack's figure needs.

        index = {function: number for number, function in enumerate(self._frames)}
        edges = [(index[each], index[target]) for each in index for target, _ in self._by_name(each)]
        rows, columns = np.array(edges, dtype=np.int32).reshape(-1, 2).T
        matrix = coo_array((np.ones(len(edges)), (rows, columns)), shape=(len(index), len(index)))
        labels = csgraph.connected_components(matrix, connection="strong")[1].tolist()
        members, order = defaultdict(list), TopologicalSorter[int](dict.fromkeys(labels, ()))
        for function, label in zip(index, labels, strict=True):
            members[label].append(function)
        for caller, callee in edges:
            if labels[caller] != labels[callee]:
                order.add(labels[caller], labels[callee])
        return [members[label] for label in order.static_order()]
