"""The project's own files that a build reads."""

import re
from pathlib import Path

from flagopt.compiler.toolchain import Toolchain, compiler_environment
from flagopt.host import process
from flagopt.workload.workload import Recipe


def build_inputs(toolchain: Toolchain, recipe: Recipe) -> dict[str, Path]:
    """Sources, the headers that they include, and files named in ldflags, by their names in the project."""
    argv = [toolchain.cc, *recipe.cflags, "-MM", "-MT", "_", *recipe.sources]
    rules = process.run(argv, cwd=recipe.folder, env=compiler_environment()).output
    words = re.findall(r"(?:\\[ #]|[^\s\\])+", rules)
    headers = [re.sub(r"\\(.)", r"\1", word).replace("$$", "$") for word in words]
    folders = [flag[2:] for flag in recipe.ldflags if flag.startswith("-L")]
    libraries = [f"{folder}/lib{flag[2:]}.a" for flag in recipe.ldflags if flag[:2] == "-l" for folder in folders]
    names = dict.fromkeys([*recipe.sources, *headers, *recipe.ldflags, *libraries])
    return {name: recipe.folder / name for name in names if len(name) < 256 and (recipe.folder / name).is_file()}
