"""Copying a project so that it builds from clean, and never into the original."""

import os
import re
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from flagopt.host import confinement
from flagopt.host.elf import MAGIC
from flagopt.model.errors import InputError

MAX_BYTES = 4 * 2**30
LONG_AGO = 1
"""The date given to what an earlier build left. Whatever has a rule is made again, and a vendor's blob stays."""
EXPORT_MARK = b"# flagopt"
"""How an export for a build system begins."""
_SKIPPED_FOLDERS = {".git", ".hg", ".svn", "CMakeFiles", "__pycache__", "autom4te.cache"}
_MARKS_OF_A_BUILD_FOLDER = ("CMakeCache.txt", "meson-private", "pyvenv.cfg", "CACHEDIR.TAG")
# SCons and waf know by these, and not by dates, that an object is up to date.
_SKIPPED_FILES = re.compile(r"\.sconsign.*|\.wafpickle.*|\.git|CMakeCache\.txt|config\.cache|.*\.gcda|flagopt\.db.*")
_BESIDE_A_DATABASE = ("", "-wal", "-shm", "-journal", ".lock", ".locks", "-lock", "-locks")
_OUR_FOLDERS = ("flagopt-scratch-", "flagopt-runner-", "flagopt-profile-", "flagopt-bugs")
_CODE = re.compile(r"(?i).*\.(c|cc|cpp|cxx|c\+\+|cp|i|s|asm|h|hh|hpp|hxx|inc|inl|ipp|tcc|def|y|l|lds?|in|py|pl|sh)")
_RULES = re.compile(r"(?i)(gnu)?makefile.*|cmakelists\.txt|meson[._].*|configure(\.ac)?|.*\.(mk|mak|am|cmake)")
OTHER_RULES = re.compile(r"(?i)sconstruct|sconscript.*|wscript.*|platformio\.ini|cmake(user)?presets\.json")
_SCRIPTS = re.compile(r"[^.]+|.*\.(sh|bash|py|pl|rb|lua|ini|m4|inc|in)")
_GIT = re.compile(rb"(?im)^[^#\n]*?(?<![a-z])git(?![a-z])")
_PROSE = re.compile(r"(?i)readme.*|.*\.(md|rst|log)")
_FROM_AN_IMAGE = re.compile(r"(?i)\.(i?hex|bin|srec|s19|mot|uf2|dfu|img|eep|map|lst|lss|sym|dis|size)")
_STAMPS = (".lo", ".la")
_SETTINGS = re.compile(r"(?i).*config.*|.*\.(conf|cfg|env|make|d|dep|rsp|ninja|lds?|la|pc|txt)")
_FOR_OTHER_TOOLS = re.compile(r"(^|/)(\.vscode/|\.idea/|compile_commands\.json$|flagopt\.toml$)|\.(map|lst|html)$")
_MOST_LINKED_FILES, _MOST_LINKED_BYTES = 20_000, 2**29
_MOST_TEXT_BYTES = 2**22


def entries(root: Path, ours: tuple[Path, ...]) -> Iterator[Path]:
    """Each folder, file and link of the project, relative to `root`. `ours` are left out, with their lock files."""
    return (Path(name) for name, _ in _scanned(root, ours))


def folders(root: Path, ours: tuple[Path, ...]) -> Iterator[Path]:
    return (Path(name) for name, entry in _scanned(root, ours) if entry.is_dir(follow_symlinks=False))


def _scanned(root: Path, ours: tuple[Path, ...]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """An SDK has tens of thousands of files, so this makes no `Path` and asks the kernel once for each."""
    skipped = {f"{path.resolve()}{suffix}" for path in ours for suffix in _BESIDE_A_DATABASE}
    total, waiting = 0, [""]
    while waiting:
        prefix, found = waiting.pop(), []
        with suppress(OSError), os.scandir(root / prefix) as listing:
            found = sorted(listing, key=lambda each: (not each.is_dir(), each.name))
        found = [each for each in found if not (each.path in skipped or _is_skipped(each))]
        for each in found:
            if (total := total + each.stat(follow_symlinks=False).st_size) > MAX_BYTES:
                raise InputError(
                    f"{root} holds more than {MAX_BYTES >> 30} GiB, too much to copy for a build",
                    "Put the manifest in the project's own folder, and keep large data outside it.",
                )
            if each.is_symlink() or each.is_file() or each.is_dir():
                yield prefix + each.name, each
        waiting += [f"{prefix}{each.name}/" for each in reversed(found) if each.is_dir(follow_symlinks=False)]


def _is_skipped(entry: os.DirEntry[str]) -> bool:
    def holds(name: str) -> bool:
        return os.access(f"{entry.path}/{name}", os.F_OK)

    if not entry.is_dir():
        return bool(_SKIPPED_FILES.fullmatch(entry.name))
    if entry.name in _SKIPPED_FOLDERS or entry.name.startswith(_OUR_FOLDERS) or _SKIPPED_FILES.fullmatch(entry.name):
        return True
    return any(map(holds, _MARKS_OF_A_BUILD_FOLDER)) and not holds("CMakeLists.txt")


def copy_project(root: Path, copy: Path, ours: tuple[Path, ...], outputs: Collection[Path] = ()) -> None:
    """What would lead a build out of the copy is made to stay in it. `outputs` are files that the build makes."""
    _copy_folder(root, copy, ours, outputs, root, copy)
    if not confinement.is_available():
        _require_no_way_back(root, copy)


def _copy_folder(
    folder: Path, into: Path, ours: tuple[Path, ...], outputs: Collection[Path], root: Path, copy: Path
) -> None:
    into.mkdir(parents=True)
    for name, entry in _scanned(folder, ours):
        source, target = Path(entry.path), into / name
        if entry.is_symlink():
            real = Path(os.path.realpath(source))
            if real.is_relative_to(root):
                target.symlink_to(os.path.relpath(copy / real.relative_to(root), target.parent))
            elif folder == root and not root.is_relative_to(real) and _is_for_outputs(real, outputs):
                _copy_folder(real, target, ours, (), root, copy)
            else:
                target.symlink_to(real)
        elif entry.is_dir():
            target.mkdir()
        else:
            shutil.copyfile(entry, target)
            target.chmod(stat.S_IMODE(entry.stat().st_mode) | 0o200)
            date = entry.stat().st_mtime_ns
            if name.endswith(_STAMPS) or is_compiled(target):
                date = LONG_AGO * 10**9
            elif text := pointed_at_copy(source, root, copy):
                target.write_bytes(text)
            os.utime(target, ns=(date, date))


def _is_for_outputs(folder: Path, outputs: Collection[Path]) -> bool:
    """Of a folder outside the project. One with only sources stays a link, since they may include from above it."""
    if any(output.resolve().is_relative_to(folder) for output in outputs):
        return folder.is_dir()
    files = list(islice((Path(top, name) for top, _, names in os.walk(folder) for name in names), _MOST_LINKED_FILES))
    if len(files) == _MOST_LINKED_FILES or sum(path.lstat().st_size for path in files) > _MOST_LINKED_BYTES:
        return False
    has_code = any(_CODE.fullmatch(path.name) or is_rules(path) for path in files)
    is_sdk = any((folder / name).is_dir() for name in ("include", "libexec")) and (folder / "lib").is_dir()
    return folder.is_dir() and not is_sdk and (not has_code or any(path.suffix == ".o" for path in files))


def _mention_of(root: Path) -> re.Pattern[bytes]:
    """Where a path begins, or follows an option such as -I."""
    return re.compile(rb"(?:(?<![\w./-])|(?<=-[A-Za-z]))%b(?![\w.+-])" % re.escape(os.fsencode(root)))


def text_of(path: Path) -> bytes:
    text = path.read_bytes() if path.stat().st_size <= _MOST_TEXT_BYTES else b""
    return b"" if b"\0" in text else text


def may_steer(path: Path) -> bool:
    """Whether its name is that of a rule, a script or a setting."""
    return bool(is_rules(path) or _SCRIPTS.fullmatch(path.name) or _SETTINGS.fullmatch(path.name))


def pointed_at_copy(path: Path, root: Path, copy: Path) -> bytes | None:
    """The text for the copy, if the file is a rule or a setting that names the project by its absolute path."""
    if may_steer(path) and len(root.parts) > 1 and os.fsencode(root) in (text := text_of(path)):
        return _mention_of(root).sub(lambda _: os.fsencode(copy), text)
    return None


def _require_no_way_back(root: Path, copy: Path) -> None:
    """Without confinement, nothing else would stop a build from following it."""
    mention = _mention_of(root)
    for path in copy.rglob("*"):
        name = path.relative_to(copy)
        if path.is_symlink():
            leads_back = root.is_relative_to(path.resolve())
        else:
            unread = _PROSE.fullmatch(path.name) or _FOR_OTHER_TOOLS.search(str(name))
            leads_back = path.is_file() and not unread and bool(mention.search(text_of(path)))
        if leads_back:
            raise InputError(
                f"{name} leads back into {root}, and this kernel cannot keep a build from writing there",
                "Make that path relative, and keep it inside the project. Or use Linux 5.19 or later, with Landlock.",
            )


def is_compiled(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8).startswith((MAGIC, b"!<arch>\n", b"!<thin>\n", b"BC\xc0\xde"))


def is_rules(path: Path) -> bool:
    return bool(_RULES.fullmatch(path.name) or OTHER_RULES.fullmatch(path.name))


def mentions_git(root: Path, ours: tuple[Path, ...]) -> bool:
    """Whether a build rule or a script may call it."""
    for path in (root / name for name in entries(root, ours)):
        may_run = is_rules(path) or _SCRIPTS.fullmatch(path.name)
        if may_run and path.is_file() and not is_compiled(path) and _GIT.search(path.read_bytes()):
            return True
    return False


def build_inputs(root: Path, ours: tuple[Path, ...], commands: str, artifact: str, built: Path) -> list[Path]:
    """Code, build rules, and other files that the rules name. Notes, logs and outputs may change as they like.

    `built` is a copy of `root` in which the build has run.
    """

    def is_output(path: Path) -> bool:
        if _FROM_AN_IMAGE.fullmatch(path.suffix) and fnmatchcase(path.stem, Path(artifact).stem):
            return True
        made = built / path.relative_to(root)
        return made.is_file() and made.stat().st_mtime_ns > max(path.stat().st_mtime_ns, LONG_AGO * 10**9)

    files = [path for name in entries(root, ours) if (path := root / name).is_file()]
    texts = {path: path.read_text(errors="replace") for path in files if _RULES.fullmatch(path.name)}
    rules = {path: text for path, text in texts.items() if not text.startswith(EXPORT_MARK.decode())}
    named = set(re.findall(r"[\w+-]+\.[\w.+-]+", " ".join([commands, *rules.values()])))
    data = {path for path in files if path.name in named and not (_PROSE.fullmatch(path.name) or is_compiled(path))}
    wanted = {*rules, *(path for path in data - set(texts) if not is_output(path))}
    return [path for path in files if path in wanted or _CODE.fullmatch(path.name) or OTHER_RULES.fullmatch(path.name)]
