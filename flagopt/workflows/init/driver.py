"""A driver for a library: a source to fill in, and the flags that build it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from flagopt.host import process
from flagopt.host.files import scratch_folder
from flagopt.model.command_line import CXX_SUFFIXES, HEADER_SUFFIXES
from flagopt.project.invocations import Invocation
from flagopt.workflows.init.first_build import FirstBuild
from flagopt.workflows.init.products import Kind, Product
from flagopt.workflows.init.project_folder import DRIVER_FOLDER, base_name, is_auxiliary

_TEMPLATE = Path(__file__).with_name("templates") / "driver.c"
_SHAPE_THE_INTERFACE = ("-D", "-m", "-fshort-", "-fno-rtti", "-fno-exceptions", "-pthread", "--target")
_ONLY_FOR_THE_LIBRARY = re.compile(r"-D(\w*(EXPORT|BUILDING|BUILD_DLL)\w*|PIC|HAVE_CONFIG_H|PACKAGE\w*|NDEBUG)(=|$)")
_NEEDED_FOR = {b"pow": "-lm", b"sqrt": "-lm", b"sin": "-lm", b"log": "-lm", b"exp": "-lm", b"floor": "-lm"}


@dataclass(frozen=True)
class DriverTemplate:
    name: str
    text: str
    cflags: list[str]
    ldflags: list[str]


def driver_for(library: Product, build: FirstBuild) -> DriverTemplate:
    tree = build.top
    compiles = [each for each in library.made_by if each.sources] or [
        each for each in build.invocations if each.sources
    ]
    cxx = [each for each in compiles if any(source.endswith(CXX_SUFFIXES) for source in each.sources)]
    model, name = (cxx or compiles)[0], f"{DRIVER_FOLDER}/driver.{'cpp' if cxx else 'c'}"
    folders = _include_folders(model, tree)
    cflags = [
        word for each in model.line.arguments if _shapes_interface(each.text, tree, bool(cxx)) for word in each.words
    ]
    headers = _headers(library, [*folders, *(each.cwd / Path(s).parent for each in compiles for s in each.sources)])
    include = ""
    for folder, header in headers[:5]:
        searched = list(dict.fromkeys([*folders, Path(os.path.normpath(folder))]))
        if _compiles(model, header, [*cflags, *(f"-I{each}" for each in searched)], Path(name).suffix):
            include, folders = f'\n#include "{header}"\n', searched
            break
    text = Template(_TEMPLATE.read_text()).substitute(library=library.path.name, include=include)
    includes = [f"-I{os.path.relpath(each, build.tree) if each.is_relative_to(tree) else each}" for each in folders]
    return DriverTemplate(name, text, [*includes, *cflags], _ldflags(library, build.products))


def _shapes_interface(option: str, tree: Path, cxx: bool) -> bool:
    """An old C standard would only hinder whoever fills in the driver, but C++ headers need theirs."""
    wanted = option.startswith(_SHAPE_THE_INTERFACE) or (cxx and option.startswith("-std="))
    return wanted and not _ONLY_FOR_THE_LIBRARY.match(option) and str(tree) not in option


def _include_folders(invocation: Invocation, tree: Path) -> list[Path]:
    named = invocation.line.values("-I", "-isystem", "-iquote")
    folders = dict.fromkeys(Path(os.path.normpath(invocation.cwd / name)) for name in named)
    return [folder for folder in folders if not folder.is_relative_to(tree) or _has_headers(folder)]


def _has_headers(folder: Path) -> bool:
    return any(path.suffix in HEADER_SUFFIXES for path in folder.rglob("*.h*"))


def _headers(library: Product, folders: Sequence[Path]) -> list[tuple[Path, Path]]:
    """Each folder with a header in it, the likeliest to be the library's public one first."""
    wanted = base_name(library.name)
    found = {
        (folder, path.relative_to(folder)): None
        for folder in folders
        for path in sorted([*folder.glob("*.h*"), *folder.glob("*/*.h*")])
        if path.suffix in HEADER_SUFFIXES
    }

    def rank(entry: tuple[Path, Path]) -> tuple[bool, ...]:
        folder, name = entry[0], base_name(str(entry[1]))
        is_private = bool(re.search("priv|intern|config|impl", str(entry[1]))) or is_auxiliary(str(entry[1].parent))
        is_alike = name.startswith(wanted[:2]) or name in wanted
        return name != wanted, is_private, folder.name != "include", not is_alike, len(entry[1].parts) > 1

    return sorted(found, key=rank)


def _compiles(model: Invocation, header: Path, flags: Sequence[str], suffix: str) -> bool:
    with scratch_folder() as folder:
        source = folder / f"driver{suffix}"
        source.write_text(f'#include <stdio.h>\n#include "{header}"\n', errors="surrogateescape")
        return not process.run([model.compiler, *flags, "-fsyntax-only", source]).code


def _ldflags(library: Product, products: Sequence[Product]) -> list[str]:
    """A static library leaves the system's libraries to whoever links it."""
    if library.kind is Kind.SHARED:
        return []
    own = {f"-l{each.path.name.partition('.')[0].removeprefix('lib')}" for each in products if not each.is_program}
    links = [link for each in products for link in each.made_by if link.links]
    flags = [
        word for link in links for word in link.line.texts if word.startswith(("-l", "-pthread")) and word not in own
    ]
    flags += [flag for function, flag in _NEEDED_FOR.items() if re.search(b"\0%bf?\0" % function, library.image)]
    if library.compiler.bare_metal:
        flags += ["--specs=nosys.specs", "-Wl,--gc-sections"]
    return list(dict.fromkeys(flags))
