"""From a workload's recipe to its `Build`."""

from collections.abc import Collection
from contextlib import ExitStack

from flagopt.compiler.base import Build
from flagopt.compiler.sources import SourceBuild
from flagopt.compiler.toolchain import Toolchain
from flagopt.project.project import Project
from flagopt.project.recording import Copies, DefaultCompiler, record
from flagopt.workload.recipe import Recipe

FIRST_BUILD_SECONDS = 1800.0
"""The limit on a build until the baselines have shown how long one takes."""


def open_build(
    recipe: Recipe, toolchain: Toolchain, metrics: Collection[str], stack: ExitStack, as_if_in: str = ""
) -> Build:
    """For a study whose compiler is settled. `metrics` are those that it needs."""
    if not recipe.own:
        return SourceBuild(recipe, toolchain, metrics)
    copies = Copies(recipe, (), FIRST_BUILD_SECONDS, as_if_in=as_if_in)
    return Project(copies, record(copies, DefaultCompiler(toolchain, required=True), stack), metrics, stack)
