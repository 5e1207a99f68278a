"""Another commit of the user's repository, checked out in a scratch folder. The repository itself is only read."""

import os
import re
import shlex
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from flagopt.host import process
from flagopt.host.files import enclosing_scratch, require_room
from flagopt.model.errors import InputError
from flagopt.project.checkouts import CHECKOUT_SCRIPT, GIT_SECONDS, WITHOUT_GIT_VARIABLES
from flagopt.project.tree import LONG_AGO, entries, pointed_at_copy

_OF_ONE_BUILD = (".o", ".obj", ".d", ".dep", ".gch", ".pch")


@dataclass(frozen=True)
class Revision:
    ref: str
    commit: str
    top: Path
    """The user's checkout."""

    @property
    def commits_not_merged(self) -> int:
        """How many it has that the checkout lacks. A shallow clone cannot tell."""
        counted = _git(self.top, "rev-list", "--count", f"HEAD..{self.commit}").output
        return 0 if _is_shallow(self.top) else int(counted or 0)

    def checked_out(self, scratch: Path, ours: tuple[Path, ...]) -> Path:
        """Returns the folder that stands for `top`. `ours` are flagopt's own files."""
        copy = scratch / "tree" / self.top.name
        present = list(entries(self.top, ours))
        self._check_out(self.top, self.commit, copy, present, time.time())
        with suppress(OSError):  # A build may read an SDK that lies beside the repository.
            for sibling in (path for path in self.top.parent.iterdir() if path != self.top):
                (copy.parent / sibling.name).symlink_to(sibling)
        return copy

    def _check_out(self, original: Path, commit: str, copy: Path, present: list[Path], now: float) -> None:
        copy.mkdir(parents=True, exist_ok=True)
        argv = [*WITHOUT_GIT_VARIABLES, "/bin/sh", "-e", str(CHECKOUT_SCRIPT), str(original), str(copy), ".", commit]
        if (finished := process.run(argv, process.Limits(GIT_SECONDS), cwd=enclosing_scratch(copy)[0])).code:
            require_room(copy)
            raise InputError(
                f"cannot check out {self.ref} of {original}:\n{finished.error_text[-600:]}",
                f"Fetch what it lacks: {shlex.join(['git', '-C', str(original), 'fetch', 'origin', commit])}",
            )
        for row in _listed(copy, "ls-files", "--stage"):
            (mode, its_commit, _), name = row.partition("\t")[0].split(), row.partition("\t")[2]
            if mode == "160000" and (original / name / ".git").exists():
                inside = [each.relative_to(name) for each in present if each.is_relative_to(name)]
                self._check_out(original / name, its_commit, copy / name, inside, now)
            elif mode.startswith("100"):  # With one date for all, no generated file looks older than its source.
                with suppress(FileNotFoundError):
                    os.utime(copy / name, (now, now))
        _add_local_files(original, copy, present)


def _add_local_files(original: Path, copy: Path, present: list[Path]) -> None:
    """What git ignores, and clones inside the checkout, belong to this machine and so to both builds.

    They are dated long ago, so that whatever has a rule is made again.
    """
    others = ("ls-files", "--others", "--exclude-standard")
    clones = (name for name in _listed(original, *others) if name.endswith("/"))
    local = set(map(Path, (*clones, *_listed(original, *others, "--ignored", "--directory"))))
    for name in (each for each in present if local and not local.isdisjoint((each, *each.parents))):
        source, target = original / name, copy / name
        if os.path.lexists(target) or name.suffix in _OF_ONE_BUILD or not target.resolve().is_relative_to(copy):
            continue
        with suppress(NotADirectoryError, FileExistsError):
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir() and not source.is_symlink():
                target.mkdir()
            elif source.is_file() and not source.is_symlink() and (text := pointed_at_copy(source, original, copy)):
                target.write_bytes(text)
                shutil.copymode(source, target)
            else:
                shutil.copy(source, target, follow_symlinks=False)
            os.utime(target, (LONG_AGO, LONG_AGO), follow_symlinks=False)


def find_revision(folder: Path, ref: str) -> Revision:
    """A CI job's clone often knows a branch only as the remote's."""
    if not shutil.which("git"):
        raise InputError("--base needs git", "Install it. In a CI job, do that before the step that checks out.")
    if (found := _git(folder, "rev-parse", "--show-toplevel")).code:
        raise InputError(
            f"--base needs a git checkout, and git says of {folder}:\n{found.error_text[-600:]}",
            "Run it in a clone of the project. In a CI job, install git before the step that checks out.",
        )
    top = Path(os.fsdecode(found.stdout).removesuffix("\n"))
    remotes = sorted(_git(top, "remote").output.split(), key=lambda name: name != "origin")
    for name in (ref, *(f"{remote}/{ref}" for remote in remotes)) if ref else ():
        if commit := _git(top, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}").output:
            return Revision(ref, commit.strip(), top)
    raise _missing(top, ref, remotes)


def _missing(top: Path, ref: str, remotes: list[str]) -> InputError:
    shallow, name = _is_shallow(top), re.split("[~^]", ref)[0]
    problem = f"this {'shallow clone' if shallow else 'repository'} has no commit '{ref}'"
    if not (remotes and re.match(r"[\w@]", name)) or (name != ref and not shallow):
        return InputError(problem, "Give --base a branch, a tag or a commit, as in --base main.")
    remote = next((each for each in remotes if name.startswith(f"{each}/")), remotes[0])
    name = name.removeprefix(f"{remote}/")
    wanted = [name if re.fullmatch("[0-9a-f]{40,}", name) else f"{name}:refs/remotes/{remote}/{name}"]
    words = [*["--depth=1"] * shallow, remote, *wanted]
    if re.search("[~^]", ref) or re.fullmatch("[0-9a-f]{7,39}", name):
        words = [*["--unshallow"] * shallow, remote, f"+refs/heads/*:refs/remotes/{remote}/*"]
    in_ci = "\nOr clone the whole history: fetch-depth: 0 on GitHub, GIT_DEPTH: 0 on GitLab." * shallow
    return InputError(problem, f"If the name is right, fetch it: git fetch {shlex.join(words)}{in_ci}")


def _is_shallow(top: Path) -> bool:
    return _git(top, "rev-parse", "--is-shallow-repository").output.strip() == "true"


def _listed(folder: Path, *words: str) -> list[str]:
    return os.fsdecode(_git(folder, *words, "-z").stdout).split("\0")[:-1]


def _git(folder: Path, *words: str) -> process.Finished:
    argv = [*WITHOUT_GIT_VARIABLES, "git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", str(folder)]
    return process.run([*argv, *words], process.Limits(GIT_SECONDS))
