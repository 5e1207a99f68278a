"""Finding a workload, and resolving its manifest against the files on disk."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from flagopt.host.files import data_folder
from flagopt.model.errors import InputError, unknown
from flagopt.model.run import STDERR, STDOUT, Run
from flagopt.model.trial import Flags
from flagopt.workload.manifest import FILE_NAME, Manifest, RunTable
from flagopt.workload.readings import declared_readings

_CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".CPP")
_SOURCE_SUFFIXES = (".c", ".i", ".s", ".S", *_CXX_SUFFIXES)


@dataclass(frozen=True)
class Recipe:
    """What the compiler needs besides a candidate's flags."""

    folder: Path
    sources: tuple[str, ...]
    """Relative to `folder`, as the user would type them there."""
    cflags: Flags = ()
    ldflags: Flags = ()

    @property
    def has_cxx(self) -> bool:
        return any(source.endswith(_CXX_SUFFIXES) for source in self.sources)


@dataclass(frozen=True)
class Workload:
    name: str
    path: Path
    manifest: Manifest
    recipe: Recipe
    bundled: bool

    @property
    def locator(self) -> str:
        """Finds this workload again from any folder, and after flagopt is reinstalled."""
        return self.path.parent.name if self.bundled else str(self.path)

    def run(self, name: str | None = None) -> Run:
        tables = self.manifest.run or {"default": RunTable()}
        name = name or self.manifest.default_run or ("default" if "default" in tables else next(iter(tables)))
        if name not in tables:
            raise unknown("run", name, tables, f"in {self.path}")
        table = tables[name]
        inputs = self._inputs([*table.inputs, *filter(None, [table.stdin])])
        stdin = _name_in_run(table.stdin) if table.stdin else None
        if stdin and stdin not in inputs:
            raise InputError(f"stdin '{table.stdin}' in {self.path} is not one file", "Name a single file.")
        readings = declared_readings(self.manifest, self.path)
        outputs = [*table.outputs, *(each.source for each in readings if each.source not in (STDOUT, STDERR))]
        for output in outputs:
            if _name_in_run(output) != os.path.normpath(output):
                raise InputError(
                    f"the output '{output}' in {self.path} lies outside the run's folder",
                    "Have the program write to a relative path, without '..'.",
                )
        return Run(
            name=name,
            args=table.args,
            inputs=inputs,
            outputs=tuple(dict.fromkeys(map(_name_in_run, outputs))),
            stdin=stdin,
            env=table.env,
            timeout=table.timeout,
            tolerance=table.tolerance,
            exit_status=table.exit_status,
            repeat=table.repeat,
            pin=table.pin,
            readings=readings,
        )

    def _inputs(self, patterns: list[str]) -> dict[str, Path]:
        placed: dict[str, Path] = {}
        for match in _expand(self.path, patterns, "input"):
            top = self.path.parent / match
            for file in sorted(filter(Path.is_file, top.rglob("*"))) if top.is_dir() else [top]:
                name = str(PurePosixPath(_name_in_run(match), file.relative_to(top)))
                if placed.setdefault(name, file).resolve() != file.resolve():
                    raise InputError(
                        f"two inputs in {self.path} would both be '{name}' in the run's folder", "Rename one."
                    )
        return placed


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in data_folder("studies").glob(f"*/{FILE_NAME}"))


def load_workload(name: str) -> Workload:
    """Load a manifest, a folder that holds one, or a bundled workload."""
    path = _locate(name).absolute()
    manifest = Manifest.read(path)
    sources = _expand(path, list(manifest.build.sources), "source")
    for source in sources:
        if not source.endswith(_SOURCE_SUFFIXES):
            raise InputError(
                f"'{source}' in the sources of {path} is not a C, C++ or assembler file",
                "Headers are found through #include; libraries and objects go in ldflags.",
            )
    # A leading dash or @ would make the compiler read a file's name as an option.
    sources = [f"./{source}" if source[0] in "-@" else source for source in sources]
    recipe = Recipe(path.parent, tuple(sources), manifest.build.cflags, manifest.build.ldflags)
    bundled = path.resolve().parent.parent == data_folder("studies").resolve() and path.name == FILE_NAME
    return Workload(manifest.name or path.resolve().parent.name, path, manifest, recipe, bundled)


def _locate(name: str) -> Path:
    path = Path(name).expanduser()
    if (path / FILE_NAME).is_file():
        return path / FILE_NAME
    if path.is_file() and path.suffix.lower() == ".toml":
        return path
    if name.lower() in bundled_names():
        return data_folder("studies") / name.lower() / FILE_NAME
    if path.is_file() and not name.endswith(_SOURCE_SUFFIXES):
        return path
    if path.exists():
        raise InputError(
            f"{path} has no {FILE_NAME}" if path.is_dir() else f"{path} is a source file, not a manifest",
            f'Write a {FILE_NAME} beside the sources. The least it needs is:\n  [build]\n  sources = ["main.c"]',
        )
    nearby = [str(manifest.parent) for manifest in path.parent.glob(f"*/{FILE_NAME}")]
    raise unknown("workload", name, [*bundled_names(), *nearby])


def _expand(manifest: Path, patterns: list[str], kind: str) -> list[str]:
    folder = manifest.parent
    found: list[str] = []
    for pattern in patterns:
        # A name is taken as it stands first, since it may hold brackets.
        if (folder / pattern).exists():
            found.append(pattern)
        elif matches := glob.glob(pattern, root_dir=folder, recursive=True):  # noqa: PTH207 (absolute too)
            found += sorted(matches)
        else:
            parent = PurePosixPath(pattern).parent
            nearby = [str(parent / path.name) for path in (folder / parent).glob("*")]
            raise InputError(
                f"the {kind} '{pattern}' in {manifest} matches no file",
                f"Paths are relative to the manifest. {unknown(kind, pattern, nearby).fix}",
            )
    return list(dict.fromkeys(map(os.path.normpath, found)))


def _name_in_run(written: str) -> str:
    """A file keeps its relative path in the run's folder; one from outside keeps only its name."""
    path = PurePosixPath(os.path.normpath(written))
    return path.name if path.is_absolute() or ".." in path.parts else str(path)
