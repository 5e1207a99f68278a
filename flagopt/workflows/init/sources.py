"""The `[build]` of a folder that holds only sources."""

import os
import re
from pathlib import Path

from flagopt.host import process
from flagopt.host.files import scratch_folder
from flagopt.model.command_line import CXX_SUFFIXES, HEADER_SUFFIXES, SOURCE_SUFFIXES
from flagopt.workflows.init.project_folder import ProjectFolder, base_name, is_auxiliary, project_names

_MAIN = re.compile(rb"\bmain\s*\([^;{]*\)[^{}/]*\{")
_LIBRARIES = {b"<math.h>": "-lm", b"<pthread.h>": "-pthread", b"<thread>": "-pthread", b"<dlfcn.h>": "-ldl"}


class Sources:
    def __init__(self, project: ProjectFolder) -> None:
        self._root = project.root
        self._texts = self._read(project, SOURCE_SUFFIXES)
        self._headers = self._read(project, HEADER_SUFFIXES)
        names = {"main", *project_names(project)}
        self.mains = sorted(
            (name for name, text in self._texts.items() if _MAIN.search(text)),
            key=lambda name: (base_name(name) not in names, is_auxiliary(name)),
        )
        """The sources that have a main function, the likeliest program first."""

    def _read(self, project: ProjectFolder, suffixes: tuple[str, ...]) -> dict[str, bytes]:
        return {str(name): (self._root / name).read_bytes() for name in project.files if name.name.endswith(suffixes)}

    def keys(self, main: str) -> dict[str, list[str]]:
        everything = b"".join((*self._texts.values(), *self._headers.values()))
        included = {os.fsdecode(name) for name in re.findall(rb'#\s*include\s*[<"]([^">]+)', everything)}
        folders = {
            f"/{header}".removesuffix(f"/{name}")[1:] or "."
            for header in self._headers
            for name in included
            if f"/{header}".endswith(f"/{name}")
        }
        others = set(self.mains) - {main}
        return {
            "sources": [name for name in self._texts if name not in others and Path(name).name not in included],
            "cflags": [f"-I{folder}" for folder in sorted(folders)],
            "ldflags": sorted({flag for header, flag in _LIBRARIES.items() if header in everything}),
        }

    def build_here(self, main: str) -> bool:
        """Whether this machine's compiler makes a program of them."""
        keys = self.keys(main)
        driver = "c++" if any(name.endswith(CXX_SUFFIXES) for name in keys["sources"]) else "cc"
        sources = [f"./{name}" for name in keys["sources"]]
        with scratch_folder() as folder:
            argv = [driver, *keys["cflags"], *sources, *keys["ldflags"], "-o", str(folder / "program")]
            return not process.run(argv, process.Limits(600, writable=(folder,)), cwd=self._root).code
