"""Everything that must stay the same for a study's old and new trials to compare."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from flagopt.compiler.toolchain import Toolchain
from flagopt.formats.setup import CONTENTS
from flagopt.harness.earlier_facts import means_the_same
from flagopt.harness.harness import Harness
from flagopt.host.files import digest, file_digest, file_identity
from flagopt.host.site import HOST
from flagopt.model.errors import InputError
from flagopt.model.goal import Goal
from flagopt.model.parameters import parameters_of
from flagopt.model.run import Case, Run
from flagopt.model.settings import Settings
from flagopt.model.study import Study
from flagopt.workload.workload import Workload

_MOST_SHOWN = 12


class Fingerprint:
    """An entry that is empty equals one that is missing, so a later flagopt with more entries knows an old study."""

    def __init__(self, harness: Harness) -> None:
        self._files: dict[str, Path] = {}
        self._settings = harness.settings
        builder, builds = harness.builder, dict[str, str]()
        for workload in harness.workloads:
            of = f" of {workload.name}" if len(harness.workloads) > 1 else ""
            sources = builder.executor.with_compiler(builder.builds[workload.name].inputs)
            self._files |= {f"the source {name}{of}": path for name, path in sources.items()}
            builds |= {f"{key}{of}": entry for key, entry in _of_workload(workload).items()}
        source_names = list(self._files)
        for case in harness.cases:
            of = f" of {case.name}" if len(harness.cases) > 1 else ""
            self._files |= {f"the dataset {name}{of}": path for name, path in case.run.inputs.items()}
        self._seen = {path: _identity(path) for path in self._files.values()}
        self.entries = {
            **_of_request(harness.settings, harness.goal),
            "space": harness.definition.name,
            "the space file": CONTENTS + "".join(harness.definition.user_digests()),
            **_of_runs(harness.cases),
            **_of_compiler(builder.toolchain),
            **builds,
            **harness.target.facts,
            **{name: CONTENTS + file_digest(path) for name, path in self._files.items()},
        }
        # Not by name or path, which a program may share with another, or change.
        made_from = [self.entries[key] for key in (*source_names, *_of_compiler(builder.toolchain))]
        made_from += [entry for key, entry in builds.items() if not key.startswith("sources")]
        self.program = digest(ascii(sorted(filter(None, made_from))).encode())
        """Stands for the sources, the build's own flags and the compiler."""

    def changes(self, study: Study) -> list[str]:
        return differences(_with_cpu(study.fingerprint, study.settings), _with_cpu(self.entries, self._settings))

    def require_same(self, study: Study) -> None:
        if changes := self.changes(study):
            more = [f"and {len(changes) - _MOST_SHOWN} more"] if len(changes) > _MOST_SHOWN else []
            problem = f"the study '{study.name}' cannot go on, as it was begun with something else:"
            raise InputError(
                "\n  ".join([problem, *changes[:_MOST_SHOWN], *more]),
                "Put that back, start another study with --study NAME, "
                f"or drop this one: flagopt delete {shlex.quote(study.name)}",
            )

    def require_untouched(self) -> None:
        """A trial that was built while a file was being edited must not be recorded."""
        for name, path in self._files.items():
            if (identity := _identity(path)) != self._seen[path]:
                if identity is None or CONTENTS + file_digest(path) != self.entries[name]:
                    raise InputError(
                        f"{name} changed while the study was running",
                        "Put it back and resume, or start another study with --study NAME.",
                    )
                self._seen[path] = identity


def differences(recorded: Mapping[str, str], entries: Mapping[str, str]) -> list[str]:
    changes = []
    for key in {**recorded, **entries}:
        before, now = recorded.get(key, ""), entries.get(key, "")
        if means_the_same(key, before, now):
            continue
        if CONTENTS in before + now:
            changes.append(f"{key} {'has changed' if before and now else 'is new' if now else 'is gone'}")
        else:
            changes.append(f"{key}: was {before or 'not set'}, is now {now or 'not set'}")
    return changes


def _with_cpu(entries: Mapping[str, str], settings: Settings) -> dict[str, str]:
    """A board's facts name its own core, but --cpu may have its code built for another."""
    chosen = (settings.cpu or "").lower()
    return {**entries, "--cpu": "" if chosen in (entries.get("CPU"), entries.get("cpu")) else chosen}


def _of_request(settings: Settings, goal: Goal) -> dict[str, str]:
    given = ((each, getattr(settings, each.field)) for each in parameters_of(Settings).values() if each.compared)
    return {
        "objectives": ",".join(metric.name for metric in goal.objectives),
        "constraints": " ".join(sorted(map(str, goal.limits))),
        "strategy": settings.strategy.lower(),
        "seed": str(settings.seed),
        "warm start": ", ".join(settings.warm_start),
        "meter": "yes" if settings.meter else "",
        **{each.keyword.replace("_", "-"): each.kind.show(value) for each, value in given if value != each.default},
    }


def _of_workload(workload: Workload) -> dict[str, str]:
    recipe, own, manifest = workload.recipe, workload.recipe.own, workload.manifest
    knobs = [
        each.model_dump(exclude_defaults=True) for each in (*manifest.define.values(), *manifest.variable.values())
    ]
    return {
        "cflags": shlex.join(recipe.cflags),
        "ldflags": shlex.join(recipe.ldflags),
        "sources": shlex.join(recipe.sources),
        "build": "; ".join(filter(None, (own.configure, own.command, own.artifact))) if own else recipe.mode,
        "keep": " ".join(recipe.keep),
        "pin": shlex.join(f"{name} {level}".strip() for name, level in manifest.build.pin.items()),
        "release": shlex.join(manifest.build.release),
        "defines and variables": ascii([*manifest.define, *manifest.variable, *knobs]) if knobs else "",
    }


def _of_runs(cases: Sequence[Case]) -> dict[str, str]:
    """Of each run, only what differs from the defaults, so that a run's new setting changes no old fingerprint."""
    defaults = vars(Run(""))
    runs = [vars(replace(case.run, inputs={}, timeout=None, hot=())) for case in cases]
    given = [sorted((name, value) for name, value in run.items() if value != defaults[name]) for run in runs]
    return {
        "run": ", ".join(case.name for case in cases),
        "the manifest's run": CONTENTS + digest(ascii(given).encode()),
    }


def _of_compiler(toolchain: Toolchain) -> dict[str, str]:
    return {
        "compiler": f"{toolchain.banner} for {toolchain.triple}",
        "the compiler's program": CONTENTS + (file_digest(Path(toolchain.cc)) if toolchain.site is HOST else ""),
        "the compiler's own flags": shlex.join(toolchain.prefix),
    }


def _identity(path: Path) -> object:
    return file_identity(path) if path.exists() else None
