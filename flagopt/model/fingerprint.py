"""A fingerprint's keys, and how two fingerprints differ.

A key is stored, so it never changes: `kind`, `kind:name`, or with several workloads or runs `kind[owner]:name`. The
words that a user reads are made from it here, and may change freely.
"""

import re
from collections.abc import Mapping

CONTENTS = "contents:"
"""Begins an entry that is a digest."""
UNKNOWN = "(not recorded)"
"""A stored entry that allows any value today. Under a kind's bare name, it stands for every key of that kind."""

_KEY = re.compile(r"(?P<kind>[^:\[]*)(?:\[(?P<owner>.*?)\])?(?::(?P<name>.*))?", re.DOTALL)
_WORDS = {
    "warm_start": "warm start",
    "space_file": "the space file",
    "run_settings": "the manifest's run",
    "compiler_program": "the compiler's program",
    "compiler_flags": "the compiler's own flags",
    "knobs": "defines and variables",
    "source": "the source",
    "dataset": "the dataset",
    "variable": "the environment variable",
    "target": "",
}


def key_of(kind: str, name: str = "", owner: str = "") -> str:
    return kind + (f"[{owner}]" if owner else "") + (f":{name}" if name else "")


def fact_key(name: str) -> str:
    """For one of `Target.facts`."""
    return key_of("target", name)


def kind_of(key: str) -> str:
    return re.split(r"[:\[]", key)[0]


def in_words(key: str) -> str:
    if not (parts := _KEY.fullmatch(key)):
        return key
    kind = _WORDS.get(parts["kind"], parts["kind"].replace("_", "-"))
    return " ".join(filter(None, (kind, parts["name"], parts["owner"] and f"of {parts['owner']}")))


def allows(recorded: str, now: str) -> bool:
    return recorded in (now, UNKNOWN)


def differences(recorded: Mapping[str, str], entries: Mapping[str, str]) -> list[str]:
    """In words. An empty entry equals a missing one, so a flagopt with more entries still knows an old study."""
    changes = []
    for key in {**recorded, **entries}:
        before, now = recorded.get(key, ""), entries.get(key, "")
        if allows(before, now) or recorded.get(kind_of(key)) == UNKNOWN:
            continue
        if CONTENTS in before + now:
            changes.append(f"{in_words(key)} {'has changed' if before and now else 'is new' if now else 'is gone'}")
        else:
            changes.append(f"{in_words(key)}: was {before or 'not set'}, is now {now or 'not set'}")
    return changes
