"""What `flagopt init` prints once it has written a manifest."""

import textwrap
from collections import defaultdict
from pathlib import Path

from flagopt.cli.text import command, printable
from flagopt.workflows.init.draft import Draft, Selection
from flagopt.workflows.init.workflow import Initialized

_INDENT = 18
_WIDTH = 110
_MOST_LISTED, _MOST_TESTS = 40, 6
_PLURALS = {"program": "programs", "shared library": "shared libraries", "static library": "static libraries"}


def show_initialized(folder: Path, initialized: Initialized) -> None:
    draft = initialized.draft
    lines = [_row(label, text) for label, text in _findings(draft) if text]
    lines += [f"note: {note}" for note in draft.notes]
    choices = {"--build-system": draft.system.found, "--artifact": draft.artifact.found}
    if options := [f"{option} NAME" for option, found in choices.items() if len(found) > 1]:
        lines.append(f"To choose otherwise, run this again with --force and {' or '.join(options)}.")
    tune = command("tune", str(folder), *(["--objective", "size"] if draft.target == "none" else []))
    to_do = draft.plan.to_do or ("Check it" if draft.target == "none" else "Check the run that it describes")
    lines.append(f"\nWrote {' and '.join(map(str, initialized.written))}. {to_do}, then:\n  {tune}")
    print(printable("\n".join(lines)))


def _findings(draft: Draft) -> list[tuple[str, str]]:
    by_kind = defaultdict(list)
    for name, kind in draft.artifact.found.items():
        by_kind[_PLURALS[kind]].append(name)
    workload = draft.plan
    offered = [each.name for each in workload.alternatives]
    return [
        ("build systems", _listed([f"{name} ({mark})" for name, mark in draft.system.found.items()])),
        *((kind, _listed(names)) for kind, names in sorted(by_kind.items())),
        ("build with", _with_reason(draft.system)),
        ("artifact", _with_reason(draft.artifact)),
        ("compiler", draft.compiler.description if draft.compiler else ""),
        ("target", draft.target or ""),
        ("runs", _listed(list(workload.runs))),
        ("tested with", draft.test or ""),
        ("other tests", (offered and f"{_listed(offered, _MOST_TESTS)} (as comments in the manifest)") or ""),
    ]


def _with_reason(selection: Selection) -> str:
    return f"{selection.chosen}, because {selection.reason}"


def _listed(names: list[str], most: int = _MOST_LISTED) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _row(label: str, text: str) -> str:
    first, rest = label.ljust(_INDENT), " " * _INDENT
    return textwrap.fill(
        text, _WIDTH, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )
