"""Fetching a distribution's source package without touching the system's apt settings."""

import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from flagopt.host import process
from flagopt.host.files import cache_folder
from flagopt.host.packages import install_command
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.events import Notice, Notify

_APT = Path("/etc/apt")


def cached_source(package: str, notify: Notify) -> Path:
    tree = cache_folder() / "sources" / package
    if not tree.exists():
        notify(Notice(f"Getting the distribution's source package of {package} into {tree}. Or give --source DIR."))
        tree.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=tree.parent) as folder, suppress(FileExistsError):
            fetched = fetch_source(package, Path(folder))
            if not tree.exists():
                fetched.rename(tree)
    return tree


def fetch_source(package: str, folder: Path) -> Path:
    """Unpack `package` below `folder`, and return its tree.

    FLAGOPT_APT_SOURCE may hold a `deb-src` line to use instead of the system's own archives.
    """
    if not shutil.which("apt-get"):
        raise InputError(
            f"cannot fetch the source of {package}: this system has no apt-get",
            "Use Debian or Ubuntu, in a container if need be.",
        )
    if not shutil.which("dpkg-source"):
        raise InputError(f"cannot unpack the source of {package}", f"Install dpkg-dev: {install_command(['dpkg-dev'])}")
    state = folder / "apt"
    for part in ("lists/partial", "cache", "sources", "download"):
        (state / part).mkdir(parents=True)
    _write_source_lists(state / "sources")
    settings = {
        "Dir::Etc::SourceList": os.devnull,
        "Dir::Etc::SourceParts": state / "sources",
        "Dir::State::Lists": state / "lists",
        "Dir::Cache": state / "cache",
    }
    apt = ["apt-get", "-q", *(f"-o{key}={value}" for key, value in settings.items())]
    limits = process.Limits(seconds=3600, confined=False)
    # Third-party archives often have no sources, so a failed update is not yet a failure.
    update = process.run([*apt, "update"], limits)
    listed = process.run(["apt-cache", *apt[1:], "showsrc", package], limits).output
    # A mirror may list a version before it has the files, so the others are tried after the newest.
    for wanted in (package, *(f"{package}={version}" for version in re.findall(r"(?m)^Version: (\S+)", listed))):
        if not (fetch := process.run([*apt, "source", wanted], limits, cwd=state / "download")).code:
            break
    tree = next((path for path in (state / "download").iterdir() if path.is_dir()), None)
    if fetch.code or tree is None:
        raise FlagoptError(
            f"cannot fetch the source of {package}:\n{update.error_text[-300:]}\n{fetch.error_text[-300:]}",
            "Check the network, or set FLAGOPT_APT_SOURCE to a 'deb-src' line for an archive that has it.",
        )
    return tree


def _write_source_lists(folder: Path) -> None:
    if line := os.environ.get("FLAGOPT_APT_SOURCE"):
        (folder / "chosen.list").write_text(f"{line}\n")
        return
    for index, path in enumerate([*_APT.glob("sources.list"), *sorted(_APT.glob("sources.list.d/*"))]):
        if path.suffix in (".list", ".sources") and os.access(path, os.R_OK):
            text = re.sub(r"(?m)^\s*deb\s", "deb-src ", path.read_text(errors="replace"))
            (folder / f"{index}{path.suffix}").write_text(re.sub(r"(?mi)^Types:.*", "Types: deb-src", text))
