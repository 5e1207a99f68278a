"""A core that runs instructions as their inputs arrive. Code takes as long as its tightest bound allows."""

from collections import Counter
from collections.abc import Sequence

from flagopt.measure.cycles.core import Core, Timed
from flagopt.measure.cycles.operations import Operation

_SETTLING_PASSES = 3
_MEASURED_PASSES = 6  # A whole number of rounds of a chain that takes one, two or three passes to close.
_Value = tuple[object, int]


class OutOfOrder(Core):
    def once(self, block: Sequence[Operation]) -> float:
        timed = [self._timed(operation) for operation in block]
        return max(self._throughput(timed), self._window(timed))

    def repeated(self, loop: Sequence[Operation]) -> float:
        timed = [self._timed(operation) for operation in loop]
        for load, store in _forwarded_stores(loop).items():
            place = f"stored by {store}"
            timed[store] = timed[store]._replace(writes=(place,))
            timed[load] = timed[load]._replace(reads=(*timed[load].reads, (place, 0)))
        return max(self._throughput(timed), self._window(timed), _carried_chain(timed))

    def _throughput(self, timed: Sequence[Timed]) -> float:
        """The bound by width, and by each set of pipelines with the work that can go nowhere else."""
        work: Counter[frozenset[str]] = Counter()
        for each in timed:
            if each.pipelines:
                work[frozenset(each.pipelines)] += each.busy
            if each.advances:
                work[frozenset(self._table.units["integer"])] += 1
        by_unit = [sum(work[part] for part in work if part <= unit) / len(unit) for unit in work]
        return max([len(timed) / self._table.width, *by_unit])

    def _window(self, timed: Sequence[Timed]) -> float:
        """The longest chain of one pass, shared among as many passes as can be under way together."""
        longest = _follow_chains(timed, {})
        return longest * len(timed) / (len(timed) + self._table.window)


def _carried_chain(timed: Sequence[Timed]) -> float:
    """How much later each pass's results come than the last one's, on a core with no other limit."""
    ready: dict[str, int] = {}
    for _ in range(_SETTLING_PASSES):
        _follow_chains(timed, ready)
    settled = dict(ready)
    for _ in range(_MEASURED_PASSES):
        _follow_chains(timed, ready)
    return max((ready[register] - settled[register] for register in ready), default=0) / _MEASURED_PASSES


def _follow_chains(timed: Sequence[Timed], ready: dict[str, int]) -> int:
    """Bring `ready` up to date with one pass, and return the time of its last result."""
    last = 0
    for reads, writes, advances, latency, _, _, _, _ in timed:
        start = 0
        for register, early in reads:
            if (needed := ready.get(register, 0) + early) > start:
                start = needed
        if advances:
            ready[advances] = ready.get(advances, 0) + 1
        for register in writes:
            ready[register] = start + latency
        if start + latency > last:
            last = start + latency
    return last


def _forwarded_stores(loop: Sequence[Operation]) -> dict[int, int]:
    """For each load that reads what a store of this pass or the last one wrote, the index of that store.

    Without this, a variable that is kept in memory would have no dependency chain, and spilling it would look faster.
    Addresses are compared by value numbering: a value is an unknown plus a constant.
    """
    if not any(operation.group.startswith("store") for operation in loop):
        return {}
    values: dict[str, _Value] = {}
    numbers: dict[object, int] = {}
    stored: dict[object, tuple[int, object]] = {}
    found: dict[int, int] = {}

    def value(register: str) -> _Value:
        return values.get(register, (register, 0))

    def result(*how: object) -> _Value:
        return numbers.setdefault(how, len(numbers)), 0

    for _ in range(2):
        found.clear()
        for index, operation in enumerate(loop):
            inputs: object = tuple(value(register) for register, _ in operation.reads)
            if (access := operation.access) and access.registers:
                (base, offset), *indices = map(value, access.registers)
                place = (base, offset + access.displacement, *indices)
                if operation.group.startswith("store"):
                    stored[place] = index, inputs
                elif place in stored:
                    found[index], inputs = stored[place]
                if operation.advances:
                    moved = result(operation.text, place) if access.step is None else (base, offset + access.step)
                    values[operation.advances] = moved
            if operation.adds is not None and operation.writes and len(operation.reads) == 1:
                base, offset = value(operation.reads[0][0])
                values[operation.writes[0]] = base, offset + operation.adds
            else:
                for register in operation.writes:
                    values[register] = result(operation.text, register, inputs)
    return found
