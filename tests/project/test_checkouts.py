"""git gives a build the same answers in the private copy as in the user's checkout."""

import pytest

from flagopt.project.observation import observe
from tests.support.projects import commit_all, contents, git, project
from tests.support.tools import output_of

pytestmark = pytest.mark.slow
QUESTIONS = (
    "git describe --tags --dirty; git rev-parse HEAD; git rev-parse --abbrev-ref HEAD; git rev-list --count HEAD; "
    "git log -1 --format=%cd; git status --porcelain; git submodule status; git diff-index --quiet HEAD || echo changed"
)


def clean(folder):
    return folder


def edited(folder):
    (folder / "work.c").write_text("int changed;")
    (folder / "new.c").write_text("")
    return folder


def with_a_tracked_build_folder(folder):
    (folder / "old").mkdir()
    (folder / "old/CMakeCache.txt").write_text("")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Add it")
    return folder


def linked_worktree(folder):
    git(folder, "worktree", "add", "-b", "side", "../side")
    return folder.parent / "side"


def shallow_clone(folder):
    git(folder.parent, "clone", "--depth=1", folder.as_uri(), "shallow")
    return folder.parent / "shallow"


def with_a_submodule(folder):
    commit_all(project(folder="library"), "v7")
    git(folder, "submodule", "add", "../library", "vendor")
    git(folder, "commit", "-m", "Add it")
    return folder


def inside_a_larger_repository(folder):
    inner = project(folder=folder / "firmware")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Add it")
    (folder / "work.c").write_text("int changed;")
    return inner


@pytest.mark.parametrize(
    "state",
    [
        clean,
        edited,
        with_a_tracked_build_folder,
        linked_worktree,
        shallow_clone,
        with_a_submodule,
        inside_a_larger_repository,
    ],
)
def test_git_answers_as_in_the_checkout(state):
    commit_all(folder := project(), "v1.2")
    folder = state(folder)
    expected = output_of("sh", "-ec", QUESTIONS, cwd=folder)
    with observe(folder, None, f'({QUESTIONS}) >"$TMPDIR/answers"') as seen:
        assert seen.failure is None
        assert (seen.copy.folder / "answers").read_text() == expected


@pytest.mark.quick
def test_what_a_build_does_with_git_stays_in_the_copy(monkeypatch):
    commit_all(folder := project(), "v1.2")
    before = contents(folder)
    monkeypatch.setenv("GIT_DIR", str(folder / ".git"))
    with observe(folder, None, "echo >new; git add new; git tag nightly; git checkout -q -b other") as seen:
        assert seen.failure is None
    assert contents(folder) == before
