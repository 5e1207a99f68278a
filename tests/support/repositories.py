"""Git repositories for a test to commit to."""

import subprocess


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "protocol.file.allow=always"]
    return subprocess.check_output(["git", *identity, *map(str, words)], cwd=folder, text=True).strip()


def commit(folder):
    """Commits all that is there, on the branch main of a new repository if there is none."""
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "A change")
    return folder
