"""The workloads, targets and compilers that the operator registered, and requests put in their terms."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from flagopt.api.keywords import budget_from, settings_from
from flagopt.compiler.toolchain import find_toolchain
from flagopt.formats.document import View
from flagopt.model.candidate import Candidate
from flagopt.model.errors import InputError, unknown
from flagopt.model.flags import ALLOWABLE
from flagopt.model.goal import STANDARD_METRICS, parse_goal
from flagopt.model.redaction import public_target
from flagopt.model.settings import Settings
from flagopt.model.study import EXTERNAL, checked_name
from flagopt.service.bodies import NewStudy
from flagopt.space.definition import bundled_spaces
from flagopt.space.imported_flags import require_harmless
from flagopt.store.database import Database
from flagopt.store.submissions import OFFERED
from flagopt.strategies.registry import strategy_class
from flagopt.targets.cpus import known_cpus
from flagopt.web.wording import Wording
from flagopt.workload.readings import declared_metrics
from flagopt.workload.workload import bundled_names, read_manifest

USUAL_TARGETS = ("qemu-arm", "qemu-aarch64", "local")
T = TypeVar("T")


class Workload(View):
    name: str
    description: str | None
    runs: list[str]
    default_run: str


class Offer(View):
    workloads: list[Workload]
    targets: list[str]
    compilers: list[str]


class Catalogue:
    def __init__(self, workloads: Sequence[str], targets: Sequence[str], compilers: Sequence[str]) -> None:
        """Each is given as to `tune`, or as NAME=THAT. A name that is given to several targets makes a pool."""
        self.workloads = {}
        for name, given in map(_named, (*bundled_names(), *workloads)):
            path, manifest, _ = read_manifest(given)
            locator = given if given in bundled_names() and not Path(given).exists() else str(path.resolve())
            self.workloads[name or manifest.name or path.resolve().parent.name] = locator, manifest
        self.targets: dict[str, list[str]] = {}
        for name, given in map(_named, targets or USUAL_TARGETS):
            self.targets.setdefault(name or public_target(given), []).append(given)
        self.compilers = {name or Path(cc).name: find_toolchain(None, cc).cc for name, cc in map(_named, compilers)}

    def offer(self) -> Offer:
        workloads = [
            Workload(name=name, description=each.description, runs=list(each.runs), default_run=each.first_run)
            for name, (_, each) in self.workloads.items()
        ]
        return Offer(workloads=workloads, targets=[*self.targets, EXTERNAL], compilers=list(self.compilers))

    def wording(self, database: Database) -> Wording:
        """It puts the names that clients know in place of the paths and hosts behind them."""
        names = {each: name for name, pool in self.targets.items() for each in pool}
        names |= {public_target(each): name for each, name in names.items()}
        names |= {cc: name for name, cc in self.compilers.items()}
        for name, (locator, _) in self.workloads.items():
            names |= {locator: name, str(Path(locator).parent): name} if Path(locator).is_absolute() else {}
        return Wording(names | dict.fromkeys((database.name, database.location), "the server's database"))

    def arguments(self, body: NewStudy) -> dict[str, Any]:
        """For `flagopt.tune`. What can be checked without building is checked here."""
        locator, manifest = _chosen("workload", body.workload, self.workloads)
        name = checked_name(body.workload if body.name is None else body.name)
        if "/" in name or name in (".", ".."):
            raise InputError(f"{name!r} cannot be part of a URL", "Choose a name without slashes.")
        offered_as = {"workload": body.workload, "target": body.target or next(iter(self.targets))}
        target = _chosen("target", offered_as["target"], {**self.targets, EXTERNAL: [EXTERNAL]})
        options: dict[str, Any] = body.model_dump(exclude={"name", "workload"})
        settings = settings_from(locator, options)
        offered = [*STANDARD_METRICS.values(), *declared_metrics(manifest)]
        parse_goal(settings.objectives or ["size"], settings.constraints, offered, {})
        for flags in settings.baselines:
            require_harmless(Candidate.of(flags), whose="a baseline")
        runs = [run.strip() for run in settings.run.split(",")] if settings.run else []
        for kind, names, known in (
            ("run", runs, [*manifest.runs, "all"]),
            ("space", [settings.space], bundled_spaces()),
            ("CPU", [settings.cpu], known_cpus()),
            ("safety class", settings.allow, ALLOWABLE),
        ):
            for each in filter(None, names):
                _chosen(kind, each, dict.fromkeys(map(str, known)))
        strategy_class(settings.strategy)
        budget_from(options)
        cc = _chosen("compiler", body.cc, self.compilers) if body.cc else None
        return options | {"study": name, "workload": locator, "target": target, "cc": cc, OFFERED: offered_as}

    def on_offer(self, settings: Settings, names: Mapping[str, str], compiler: str = "") -> dict[str, Any]:
        """The workload and the target that a study has today, which the operator may have moved or withdrawn.

        `names` are those that it was chosen by. A study from the command line may use what clients were never given.
        """
        locators = {name: locator for name, (locator, _) in self.workloads.items()}
        workload, *more = map(_resolved, (settings.workload, *settings.more_workloads))
        if workload not in locators.values() and not Path(workload).exists():
            workload = locators.get(names.get("workload", ""), workload)
        targets = list(settings.targets)
        if not (targets and all(any(each in pool for pool in self.targets.values()) for each in targets)):
            targets = self.targets.get(names.get("target", ""), [])
        lacking = {
            "workload": not {workload, *more} <= {*locators.values()},
            "target": not targets,
            "compiler": settings.cc and not {settings.cc, compiler} & {*self.compilers.values()},
            "meter": settings.meter,
        }
        if kind := next((kind for kind, lacks in lacking.items() if lacks), None):
            raise InputError(
                f"this server does not offer the {kind} of the study",
                "Ask whoever runs the server to offer it, or resume the study from the command line.",
            )
        return {"workload": workload, "target": targets}


def _resolved(locator: str) -> str:
    return str(Path(locator).resolve()) if Path(locator).is_absolute() else locator


def _named(text: str) -> tuple[str | None, str]:
    match = re.fullmatch(r"([\w.-]+)=(.+)", text, re.DOTALL)
    return (match[1], match[2]) if match else (None, text)


def _chosen(kind: str, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        raise unknown(kind, name, known)
    return known[name]
