"""Building each candidate by the project's own command, where its recorded commands cannot stand in for that."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue

from flagopt.compiler.builder import Builder
from flagopt.compiler.built import BuildRequest
from flagopt.compiler.commands import Archive, BuildCommands, Link, Unit
from flagopt.compiler.steps import StepFailed, Steps
from flagopt.compiler.toolchain import Toolchain
from flagopt.model.trial import Failure, Status
from flagopt.project.private_copy import PrivateCopy
from flagopt.project.size_checks import TooBig


class FullBuilder(Builder):
    """Runs that command in a private copy. Its own `commands` only collect the files that this makes."""

    def __init__(
        self,
        toolchain: Toolchain,
        commands: BuildCommands,
        metrics: Collection[str],
        keys: Mapping[Unit | Link, str],
        new_copy: Callable[[], PrivateCopy],
    ) -> None:
        super().__init__(toolchain, commands, {*metrics, "compile-time"})  # Nothing can be remembered by its inputs.
        self._keys, self._new_copy = keys, new_copy
        self._idle = SimpleQueue[PrivateCopy]()

    @property
    def parts(self) -> list[Unit | Link]:
        return list(self._keys)

    @contextmanager
    def _prepared(self, request: BuildRequest, steps: Steps) -> Iterator[BuildCommands]:
        try:
            copy = self._idle.get_nowait()
        except Empty:
            copy = self._new_copy()

        def here(text: object) -> str:
            return str(text).replace(str(self.commands.tree), str(copy.tree))

        def word(item: str | Unit | Archive) -> str | Unit | Archive:
            if isinstance(item, Unit):
                return replace(item, cwd=Path(here(item.cwd)))
            return here(item) if isinstance(item, str) else item

        try:
            copy.reset()
            with suppress(TooBig):  # The link's report says so.
                copy.build(steps, {here(key): each.added(request.candidate) for each, key in self._keys.items()})
            links = tuple(
                replace(link, ready=link.ready and Path(here(link.ready)), after=tuple(map(word, link.after)))
                for link in self.commands.links
            )
            if missing := next((link.ready for link in links if link.ready and not link.ready.is_file()), None):
                raise StepFailed(Failure(Status.COMPILE_ERROR, f"the build did not make {missing.name}"))
            yield replace(self.commands, links=links, tree=copy.tree)
        finally:
            self._idle.put(copy)
