"""A project's build as it ships, with any export that it has merged. Recording it is the only build that is made."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace

from flagopt.compiler.builder import Builder
from flagopt.compiler.runtime.driver import Driver
from flagopt.project.project import Project
from flagopt.project.provenance import link_of
from flagopt.project.recording import Copies, Recording


class ShippedBuild(Project):
    """Its `builder` only collects what the recorded build made, so it takes no candidate's flags."""

    def __init__(self, copies: Copies, recording: Recording, stack: ExitStack) -> None:
        recipe = copies.recipe
        is_driven = recipe.runtime and not recipe.sources
        super().__init__(
            replace(copies, recipe=replace(recipe, runtime=None)) if is_driven else copies, recording, (), stack
        )
        if is_driven:
            toolchain, commands = self.tools.toolchain, self.builder.commands
            call = link_of(self.copy.made(self.own.artifact).read_bytes(), self.invocations)
            driver = Driver(recipe, toolchain, self._traced.commands.links[0] if call else None, self.copy.cwd)
            assert call
            link = replace(commands.links[0], before=call.replayed.words, cxx=call.cxx)
            self.builder = Builder(toolchain, replace(commands, links=(link,)), driver=driver)

    def _replays_with_other_flags(self, traced: object) -> bool:
        return True

    def _replaying_builder(self, metrics: Collection[str]) -> Builder:
        return Builder(self.tools.toolchain, self.collecting(self.copy, self._traced.commands))
