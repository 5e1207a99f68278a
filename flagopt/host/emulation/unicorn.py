"""Finding the Unicorn library, and compiling a C program of flagopt's against it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from flagopt.host.files import digest
from flagopt.model.errors import InputError

BuildForHost = Callable[[Path, Sequence[str]], Path]
_SHARED = Path(__file__).parent
_LIBRARY = "lib/libunicorn.so.2"


@dataclass(frozen=True)
class Unicorn:
    folder: Path
    version: str

    def build_machine(self, sources: Path, build: BuildForHost, more_flags: Sequence[str] = ()) -> Path:
        """`sources` is a folder with a main.c. Its headers may also lie elsewhere in the folder above it."""
        main, library = sources / "main.c", self.folder / _LIBRARY
        others = sorted({*sources.glob("*.c"), *_SHARED.glob("*.c")} - {main})
        # The cache knows a tool by its flags and its main source.
        inputs = [*others, *sorted([*sources.parent.rglob("*.h"), *_SHARED.glob("*.h")])]
        contents = digest(b"".join([self.version.encode(), *map(Path.read_bytes, inputs)]))
        flags = ["-O2", f"-DCONTENTS={contents}", f"-I{self.folder / 'include'}", f"-I{_SHARED}", *map(str, others)]
        linking = ["-Wl,--no-as-needed", str(library), "-Xlinker", f"-rpath={library.parent}"]
        return build(main, [*flags, *more_flags, *linking])


def find_unicorn() -> Unicorn:
    """Python never loads it: a callback into Python for each block of code would be a hundred times too slow."""
    spec = find_spec("unicorn")
    folder = Path(spec.origin).parent if spec and spec.origin else None
    if not (folder and (folder / _LIBRARY).is_file() and (folder / "include/unicorn/unicorn.h").is_file()):
        raise InputError(
            "the Unicorn emulator is not installed with its library and headers",
            "Install it beside flagopt: pip install --force-reinstall 'unicorn>=2.1.4,<3'",
        )
    return Unicorn(folder, version("unicorn"))
