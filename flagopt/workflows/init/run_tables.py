"""From a way in which the project runs a program, in a built copy, to a run that works from its sources."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile

from flagopt.model.command_line import SOURCE_SUFFIXES
from flagopt.workflows.init.products import Product
from flagopt.workflows.init.project_folder import ProjectFolder
from flagopt.workflows.init.project_tests import ProjectTest
from flagopt.workflows.init.sources import HEADER_SUFFIXES
from flagopt.workload.manifest import RunTable
from flagopt.workload.paths import from_cwd, is_inside

_MOST_FILES_OF_A_FOLDER = 4


class RunTables:
    def __init__(self, project: ProjectFolder, tree: Path) -> None:
        self._tree = tree
        self._files = {str(name) for name in project.files}
        self._folders = {str(parent) for name in project.files for parent in name.parents} - {"."}

    def table(self, test: ProjectTest, args: tuple[str, ...]) -> RunTable:
        """With the files that its arguments and variables name."""
        cwd = self._in_project(test.cwd, test) or "."
        cwd = cwd if cwd in self._folders else ""
        inputs: list[str] = []

        def moved(word: str) -> str:
            option, value = re.fullmatch(r"(?s)(-[\w-]+=|)(.*)", word).groups()  # type: ignore[union-attr]
            name = self._in_project(test.cwd / value, test) if value else None
            if name in self._files or name in self._folders:
                inputs.append(name)
                return option + from_cwd(name, cwd)
            if name and Path(value).is_absolute():
                return option + (from_cwd(name, cwd) if name == "." else Path(value).name)
            return word

        moved_args = tuple(map(moved, args))
        env = {name: moved(value) for name, value in test.env.items() if name.isidentifier() and name.isascii()}
        stdin = test.stdin and self._in_project(test.stdin, test)
        return RunTable(
            args=moved_args,
            inputs=tuple(dict.fromkeys(inputs)),
            stdin=stdin if stdin in self._files else None,
            env=env,
            cwd=cwd or None,
        )

    def guessed_inputs(self, program: Product, cwd: str | None) -> tuple[str, ...]:
        """The project's files and folders that the program's own texts name, as seen from `cwd`."""
        named = set()
        for text in _texts(program.image):
            name = os.path.normpath(Path(cwd or "", text.partition("%")[0].rpartition("/")[0] if "%" in text else text))
            is_data = name in self._files and not name.endswith((*SOURCE_SUFFIXES, *HEADER_SUFFIXES))
            if is_data or (name in self._folders and name != cwd and is_inside(name)):
                named.add(name)
            elif "/" in text and (parent := str(Path(name).parent)) in self._folders and name not in self._files:
                named.add(parent)  # It may write there.
        parents = [str(Path(name).parent) for name in named]
        named |= {each for each in parents if parents.count(each) > _MOST_FILES_OF_A_FOLDER and each != "."}
        return outermost(sorted(named))

    def _in_project(self, path: Path, test: ProjectTest) -> str | None:
        """A build folder mirrors the project, and the data in it was copied from there."""
        path = Path(os.path.normpath(path))
        top = next((each for each in (test.build_folder, self._tree) if each and path.is_relative_to(each)), None)
        return str(path.relative_to(top)) if top else None


def outermost(names: Sequence[str]) -> tuple[str, ...]:
    """Without those that lie in a folder which is listed too."""
    listed = dict.fromkeys(names)
    return tuple(name for name in listed if not listed.keys() & map(str, Path(name).parents))


def _texts(image: bytes) -> Iterator[str]:
    for section in ELFFile(io.BytesIO(image)).iter_sections():
        if section.name.startswith((".rodata", ".data")) and section["sh_type"] == "SHT_PROGBITS":
            yield from (text.decode() for text in re.findall(rb"(?<![ -~])([ -~]{3,200})\0", section.data()))
