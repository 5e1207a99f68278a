"""The project's own files that a build reads."""

import re
from pathlib import Path

from flagopt.compiler.toolchain import Toolchain, compiler_environment
from flagopt.model.command_line import CommandLine
from flagopt.workload.recipe import Recipe

_INCLUDABLE = {".h", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tcc", ".def", ".c"}


def build_inputs(toolchain: Toolchain, recipe: Recipe) -> dict[str, Path]:
    """Sources, the headers that they include, and files named in ldflags, by their names in the project."""
    argv = [*toolchain.driver(), *recipe.cflags, "-MM", "-MT", "_", *recipe.sources]
    project = toolchain.site.mirror(recipe.folder, lambda: project_files(recipe))
    rules = toolchain.site.run(argv, cwd=project, env=compiler_environment()).output
    words = re.findall(r"(?:\\[ #]|[^\s\\])+", rules)
    headers = [re.sub(r"\\(.)", r"\1", word).replace("$$", "$") for word in words]
    return _existing(recipe, [*recipe.sources, *headers, *_linked(recipe)])


def project_files(recipe: Recipe) -> list[Path]:
    """What a build elsewhere may need. Only a compiler could say exactly, and this machine may have none."""
    named = CommandLine.parse(recipe.cflags).values("-I", "-iquote", "-isystem", "-include", "-imacros")
    relative = [recipe.folder / name for name in named if name and not Path(name).is_absolute()]
    folders = {recipe.folder, *((recipe.folder / source).parent for source in recipe.sources), *relative}
    headers = [path for folder in folders for path in folder.rglob("*") if path.suffix.lower() in _INCLUDABLE]
    listed = _existing(recipe, [*recipe.sources, *named, *_linked(recipe)]).values()
    return sorted({*listed, *filter(Path.is_file, headers)})


def _linked(recipe: Recipe) -> list[str]:
    line = CommandLine.parse(recipe.ldflags)
    libraries = [f"{folder}/lib{name}.a" for name in line.values("-l") for folder in line.values("-L")]
    return [*recipe.ldflags, *libraries, *line.linker_scripts]


def _existing(recipe: Recipe, names: list[str]) -> dict[str, Path]:
    return {name: recipe.folder / name for name in names if len(name) < 256 and (recipe.folder / name).is_file()}
