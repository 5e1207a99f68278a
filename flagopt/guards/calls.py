"""Following a call of the reference into a build that has inlined, cloned or split its functions."""

from functools import cached_property

from flagopt.firmware.code import Code
from flagopt.firmware.image import Symbol


class OwnCalls:
    def __init__(self, own: Code) -> None:
        self._own = own

    def holders(self, function: Symbol, build: Code) -> tuple[list[Symbol], bool]:
        """The functions that now hold the code of `function`, and whether one that is gone was called by pointer."""
        holders: list[Symbol] = []
        seen, waiting, from_a_table = {function}, [function], False
        while waiting:
            each = waiting.pop()
            if found := [symbol for symbol in build.image.named(each.name) if symbol.is_function]:
                holders += found
                continue
            from_a_table |= each.address in self._own.in_tables
            callers = set(self._own.callers.get(each.address, ())) - seen
            seen |= callers
            waiting += callers
        return holders, from_a_table

    def still_calls(self, caller: Symbol, wanted: set[int], build: Code) -> bool:
        """One of the `wanted` addresses: directly, or through functions that the reference had inlined into it."""
        seen, waiting = {caller}, [caller]
        while waiting and wanted:
            each = waiting.pop()
            for callee in build.reaches(each):
                if callee.address in wanted:
                    return True
                if callee not in seen and (each.name, callee.name) not in self._by_name:
                    seen.add(callee)
                    waiting.append(callee)
        return False

    @cached_property
    def _by_name(self) -> set[tuple[str, str]]:
        return {
            (caller.name, alias.name)
            for address, callers in self._own.callers.items()
            for caller in callers
            for alias in self._own.image.functions[address]
        }
