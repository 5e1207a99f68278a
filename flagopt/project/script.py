"""A project's build with a point's flags, as shell lines that need no flagopt."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from flagopt.model.candidate import Flags
from flagopt.project.private_copy import PrivateCopy, flags_script
from flagopt.project.tree import entries, is_compiled
from flagopt.project.wrapper import INTERPOSER, INTERPOSER_FLAGS, INTERPOSER_SOURCES, host_toolchain
from flagopt.workload.recipe import OwnBuild

_TOOL_FOLDERS = ("bin", "linker")


def project_lines(
    copy: PrivateCopy, own: OwnBuild, ours: tuple[Path, ...], flags: Mapping[str, Flags], made: Mapping[str, Path]
) -> list[str]:
    def word(text: object) -> str:
        """Quoted, with this copy's path replaced by the script's own."""
        return '"$slot"'.join(map(shlex.quote, str(text).split(str(copy.folder))))

    def write(path: Path, text: str) -> str:
        return f"printf %s {word(text)} >{word(path)} && chmod +x {word(path)}"

    names = list(entries(own.root, ours))
    stale = [str(name) for name in names if (own.root / name).is_file() and is_compiled(own.root / name)]
    template = re.sub(r".{8}$", "XXXXXXXX", str(copy.folder))  # As long as ours, since paths get into binaries.
    installed = [path for path in sorted(copy.folder.iterdir()) if path.name != "flags.sh"]
    folders = [path for path in installed if path.name in _TOOL_FOLDERS]
    files = [*(path for path in installed if path.is_file()), *(path for each in folders for path in each.iterdir())]
    tree = word(copy.tree)
    lines = [
        f"slot=$(mktemp -d {shlex.quote(template)}) && trap 'rm -rf \"$slot\"' EXIT",
        f'mkdir -p {tree} {" ".join(map(word, folders))} "$slot/lib" "$slot/link-reports" "$out/lib"',
        f"printf '%s\\0' {shlex.join(map(str, names))} |",
        f"    tar -C {word(own.root)} --null --no-recursion -cT - | tar -C {tree} -x",
        *([f"(cd {tree} && touch -d @1 -- {shlex.join(stale)})"] if stale else []),
        *(write(path, path.read_text(errors="surrogateescape")) for path in sorted(files)),
        *(" ".join(map(word, argv)) for argv in copy.git_commands),
    ]
    if (library := copy.folder / INTERPOSER).exists():
        lines += [write(library.with_name(path.name), path.read_text()) for path in INTERPOSER_SOURCES]
        source = library.with_name(INTERPOSER_SOURCES[0].name)
        lines.append(" ".join(map(word, (host_toolchain().cc, *INTERPOSER_FLAGS, source, "-o", library))))
    lines += [
        "(",
        *(f"export {name}={word(value)}" for name, value in {**copy.env, "SOURCE_DATE_EPOCH": "0"}.items()),
        f"cd {word(copy.cwd)}",
        *([f"sh -ec {word(copy.redirected(own.configure))}"] if own.configure else []),
        write(copy.folder / "flags.sh", flags_script(flags)),
        f"sh -ec {word(copy.redirected(own.command))}",
        ") >&2",
    ]
    return [*lines, *(f'cp {word(path)} "$out"/{shlex.quote(name)}' for name, path in made.items())]
