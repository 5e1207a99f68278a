"""Building each candidate by the project's own command, where its recorded commands cannot stand in for that."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue

from flagopt.compiler.blueprint import Archive, Blueprint, Link, Unit
from flagopt.compiler.builder import Builder
from flagopt.compiler.built import Order
from flagopt.compiler.project.slot import Slot
from flagopt.compiler.steps import StepFailed, Steps
from flagopt.compiler.toolchain import Toolchain
from flagopt.model.trial import Failure, Status


class FullBuilder(Builder):
    """Its blueprint only collects what the project's build has made."""

    def __init__(
        self,
        toolchain: Toolchain,
        blueprint: Blueprint,
        metrics: Collection[str],
        keys: Mapping[Unit | Link, str],
        new_slot: Callable[[], Slot],
    ) -> None:
        super().__init__(toolchain, blueprint, {*metrics, "compile-time"})  # Nothing can be remembered by its inputs.
        self._keys, self._new_slot = keys, new_slot
        self._idle = SimpleQueue[Slot]()

    @property
    def parts(self) -> list[Unit | Link]:
        return list(self._keys)

    @contextmanager
    def _prepared(self, order: Order, steps: Steps) -> Iterator[Blueprint]:
        try:
            slot = self._idle.get_nowait()
        except Empty:
            slot = self._new_slot()

        def here(text: object) -> str:
            return str(text).replace(str(self.blueprint.tree), str(slot.tree))

        def word(item: str | Unit | Archive) -> str | Unit | Archive:
            if isinstance(item, Unit):
                return replace(item, cwd=Path(here(item.cwd)))
            return here(item) if isinstance(item, str) else item

        try:
            slot.reset()
            slot.build(steps, {here(key): each.added(order.plan) for each, key in self._keys.items()})
            links = tuple(
                replace(link, ready=link.ready and Path(here(link.ready)), after=tuple(map(word, link.after)))
                for link in self.blueprint.links
            )
            if missing := next((link.ready for link in links if link.ready and not link.ready.is_file()), None):
                raise StepFailed(Failure(Status.COMPILE_ERROR, f"the build did not make {missing.name}"))
            yield replace(self.blueprint, links=links, tree=slot.tree)
        finally:
            self._idle.put(slot)
