"""Giving a private copy the git state of the user's checkout, so that a build gets the same version from git."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from flagopt.host import process
from flagopt.host.files import require_room
from flagopt.model.errors import FlagoptError
from flagopt.project.tree import folders, mentions_git
from flagopt.workload.recipe import OwnBuild

# Git's hooks set these, and they would lead a build's git to the user's own repository.
WITHOUT_GIT_VARIABLES = ("env", "-uGIT_DIR", "-uGIT_WORK_TREE", "-uGIT_INDEX_FILE", "-uGIT_COMMON_DIR")
CHECKOUT_SCRIPT = Path(__file__).with_name("checkout.sh")
GIT_SECONDS = 600
_HIDE = """if [ -e "$1" ]; then git diff --quiet HEAD -- "$1" && git update-index --assume-unchanged -- "$1"
else mkdir -p .git/info && printf '/%s\\n' "$1" >>.git/info/exclude; fi"""


@dataclass(frozen=True)
class Checkouts:
    top: Path
    """The folder that the copy's `tree` stands for: the project's root, or the repository that holds it."""
    prefix: Path
    """From `top` to the project's root."""
    folders: tuple[Path, ...]
    """Each checkout, relative to `top`. A submodule comes before the checkout that holds it."""

    def commands(self, folder: Path) -> list[list[str]]:
        script = [*WITHOUT_GIT_VARIABLES, "/bin/sh", "-e", str(folder / CHECKOUT_SCRIPT.name)]
        return [
            [*script, str(self.top / each), str(folder / "tree" / each), "." if each.parts else str(self.prefix)]
            for each in self.folders
        ]

    def copy(self, folder: Path) -> None:
        if self.folders:
            shutil.copy(CHECKOUT_SCRIPT, folder)
        for checkout, argv in zip(self.folders, self.commands(folder), strict=True):
            finished = process.run(argv, process.Limits(GIT_SECONDS), cwd=folder)
            if finished.code:
                require_room(folder)
                raise FlagoptError(
                    f"cannot copy the git state of {self.top / checkout}:\n{finished.error_text[-600:]}",
                    "See whether 'git status' works there.",
                )


def hide_from_git(folder: Path, name: Path) -> None:
    """Before a file of the copy in `folder` is written, so that a version from git does not become dirty by that."""
    if top := next((folder / each for each in name.parents if (folder / each / ".git").exists()), None):
        argv = [*WITHOUT_GIT_VARIABLES, "/bin/sh", "-c", _HIDE, "sh", str((folder / name).relative_to(top))]
        process.run(argv, process.Limits(GIT_SECONDS), cwd=top)


def find_checkouts(own: OwnBuild, ours: tuple[Path, ...]) -> Checkouts:
    root = own.root
    if not shutil.which("git"):
        return Checkouts(root, Path(), ())
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    # A repository around the project makes the copy's paths longer, so it is there only for a build that may ask.
    if top != root and "git" not in f"{own.configure} {own.command}" and not mentions_git(root, ours):
        top = root
    inside = [root / name for name in folders(root, ours)]
    found = [folder for folder in dict.fromkeys((top, root, *inside)) if (folder / ".git").exists()]
    return Checkouts(top, root.relative_to(top), tuple(folder.relative_to(top) for folder in reversed(found)))
