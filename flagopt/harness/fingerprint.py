"""Everything that must stay the same for a study's old and new trials to compare."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from flagopt.compiler.toolchain import Toolchain
from flagopt.harness.harness import Harness
from flagopt.host.files import digest, file_digest, file_identity
from flagopt.host.site import HOST
from flagopt.model.command_line import SOURCE_SUFFIXES
from flagopt.model.errors import InputError
from flagopt.model.fingerprint import CONTENTS, differences, fact_key, in_words, key_of, kind_of
from flagopt.model.goal import Goal
from flagopt.model.instruction_set import implied_cpu
from flagopt.model.parameters import parameters_of
from flagopt.model.platform import NATIVE
from flagopt.model.redaction import Redactor
from flagopt.model.run import Case, Run
from flagopt.model.settings import Settings
from flagopt.model.study import Study
from flagopt.workload.recipe import OwnBuild
from flagopt.workload.workload import Workload

_READ_BY_COMPILERS = {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH"}
_READ_BY_BUILD_SYSTEMS = {"CC", "CXX", "AS", "AR", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "ASFLAGS", "LDFLAGS", "LDLIBS"}
_OF_THE_SHELL = re.compile(r"_|PATH|HOME|(OLD)?PWD|USER|LOGNAME|HOSTNAME|SHELL|SHLVL|TERM|LANG|LC_.*|TMPDIR|FLAGOPT_.*")
_SWITCH = re.compile(r"(?i)\d|y|n|yes|no|on|off|true|false")


class Fingerprint:
    """The keys of `entries` are stored: see `model/fingerprint.py`."""

    def __init__(self, harness: Harness) -> None:
        self._files: dict[str, Path] = {}
        self._cpu, self._manifest = harness.builder.named_cpu, harness.settings.workload
        builder, builds, variables = harness.builder, dict[str, str](), set(_READ_BY_COMPILERS)
        for workload in harness.workloads:
            owner = workload.name if len(harness.workloads) > 1 else ""
            sources = builder.executor.with_compiler(builder.builds[workload.name].inputs)
            self._files |= {key_of("source", name, owner): path for name, path in sources.items()}
            builds |= {key_of(kind, owner=owner): entry for kind, entry in _of_workload(workload).items()}
            variables |= _variables_named_in(workload.recipe.own, sources.values()) if workload.recipe.own else set()
        source_names = list(self._files)
        for case in harness.cases:
            owner = case.name if len(harness.cases) > 1 else ""
            self._files |= {key_of("dataset", name, owner): path for name, path in case.run.inputs.items()}
        self._seen = {path: _identity(path) for path in self._files.values()}
        self.entries = {
            **_of_request(harness.settings, harness.goal),
            "space": harness.definition.name,
            "space_file": CONTENTS + "".join(harness.definition.user_digests()),
            **run_entries(harness.cases),
            **_of_compiler(builder.toolchain),
            **builds,
            **{fact_key(name): fact for name, fact in harness.target.facts.items()},
            **{key_of("variable", name): _storable_value(name) for name in sorted(variables & os.environ.keys())},
            **{name: CONTENTS + file_digest(path) for name, path in self._files.items()},
        }
        # Not by name or path, which a program may share with another, or change.
        made_from = [self.entries[key] for key in (*source_names, *_of_compiler(builder.toolchain))]
        made_from += [entry for key, entry in builds.items() if not key.startswith("sources")]
        self.program = digest(ascii(sorted(filter(None, made_from))).encode())
        """Stands for the sources, the build's own flags and the compiler."""

    def changes(self, study: Study, with_build_inputs: bool = True) -> list[str]:
        """A change to a build's files or variables counts only if it changes a binary, which is tested elsewhere."""
        sides = self._with_cpu(study)
        if study.context.imported:  # An export has no absolute paths.
            then, now = Redactor.of(study.settings.workload), Redactor.of(self._manifest)
            sides = then.data(sides[0]), now.data(sides[1])
        left_out = () if with_build_inputs else ("source", "variable")
        return differences(*({k: entry for k, entry in side.items() if kind_of(k) not in left_out} for side in sides))

    def _with_cpu(self, study: Study) -> tuple[dict[str, str], dict[str, str]]:
        """The study's entries and today's. To name the CPU that it ran on anyway is no change, but to unname it is."""
        before, now = (study.settings.cpu or implied_cpu(study.context.guards)).lower(), self._cpu.lower()
        is_own = now in (NATIVE, self.entries.get(fact_key("CPU")), self.entries.get(fact_key("cpu")))
        same = {fact_key("CPU features"): ""} if now and is_own else {}  # A board's features follow its name.
        now = "" if is_own and not before else now
        return {**study.fingerprint, **same, "--cpu": before}, {**self.entries, **same, "--cpu": now}

    def require_untouched(self) -> None:
        """A trial that was built while a file was being edited must not be recorded."""
        for name, path in self._files.items():
            if (identity := _identity(path)) != self._seen[path]:
                if identity is None or CONTENTS + file_digest(path) != self.entries[name]:
                    raise InputError(
                        f"{in_words(name)} changed while the study was running",
                        "Put it back and resume, or start another study with --study NAME.",
                    )
                self._seen[path] = identity


def _of_request(settings: Settings, goal: Goal) -> dict[str, str]:
    given = ((each, getattr(settings, each.field)) for each in parameters_of(Settings).values() if each.compared)
    return {
        "objectives": ",".join(metric.name for metric in goal.objectives),
        "constraints": " ".join(sorted(map(str, goal.limits))),
        "strategy": settings.strategy.lower(),
        "seed": str(settings.seed),
        "warm_start": ", ".join(settings.warm_start),
        "meter": "yes" if settings.meter else "",
        **{each.keyword: each.kind.show(value) for each, value in given if value != each.default},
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
        "knobs": ascii([*manifest.define, *manifest.variable, *knobs]) if knobs else "",
    }


def _variables_named_in(own: OwnBuild, inputs: Iterable[Path]) -> set[str]:
    """Those that a project's build may read from the environment."""
    rules = (path.read_text(errors="replace") for path in inputs if not path.name.endswith((*SOURCE_SUFFIXES, ".h")))
    words = {word for text in (f"{own.configure} {own.command}", *rules) for word in re.findall(r"\w+", text)}
    return {name for name in words & os.environ.keys() if not _OF_THE_SHELL.fullmatch(name)} | _READ_BY_BUILD_SYSTEMS


def _storable_value(name: str) -> str:
    """A value may be a secret, and exports are committed. A digest this short shows a change, and hardly more."""
    value = os.environ[name]
    is_flags = name in _READ_BY_BUILD_SYSTEMS and not re.search(r"-D\s*\w+=", value)
    is_plain = value.isprintable() and (is_flags or not value or _SWITCH.fullmatch(value))
    return value if is_plain else CONTENTS + digest(os.fsencode(value))[:3]


def run_entries(cases: Sequence[Case]) -> dict[str, str]:
    """Of each run, only what differs from the defaults, so that a run's new setting changes no old fingerprint."""
    defaults = _run_settings(Run(""))
    given = (sorted(_run_settings(case.run).items() - defaults.items()) for case in cases)
    runs = (", ".join(f"('{key}', {text})" for key, text in settings) for settings in given)
    text = f"[{', '.join(f'[{run}]' for run in runs)}]"
    return {"run": ", ".join(case.name for case in cases), "run_settings": CONTENTS + digest(text.encode())}


def _run_settings(run: Run) -> dict[str, str]:
    """Those that decide a figure. The keys and spellings go into a stored digest, so they stay when `Run` changes."""
    readings = [
        f"Reading(metric={each.metric!a}, pattern={each.pattern!a}, source={each.source!a}, scale={each.scale!a})"
        for each in run.readings
    ]
    plain = {
        "name": run.name,
        "args": run.args,
        "outputs": run.outputs,
        "stdin": run.stdin,
        "env": run.env,
        "tolerance": run.tolerance,
        "exit_status": run.exit_status,
        "repeat": run.repeat,
        "pin": run.pin,
        "ignore": run.ignore,
        "mask": run.mask,
        "check": run.check,
        "compared": run.compared,
        "weight": run.weight,
        "fixed_work": run.fixed_work,
        "cwd": run.cwd,
    }
    listed = f"({', '.join(readings)}{',' if len(readings) == 1 else ''})"
    return {key: ascii(value) for key, value in plain.items()} | {"readings": listed}


def _of_compiler(toolchain: Toolchain) -> dict[str, str]:
    return {
        "compiler": f"{toolchain.banner} for {toolchain.triple}",
        "compiler_program": CONTENTS + (file_digest(Path(toolchain.cc)) if toolchain.site is HOST else ""),
        "compiler_flags": shlex.join(toolchain.prefix),
    }


def _identity(path: Path) -> object:
    return file_identity(path) if path.exists() else None
