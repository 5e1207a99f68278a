"""`flagopt replay`: a stored point, built and measured again."""

import shlex
from dataclasses import dataclass, replace

from flagopt.analysis.causes import Kind, cause_of
from flagopt.analysis.front import beats
from flagopt.evaluation.confirmation import remeasured
from flagopt.formats.exports.base import comment
from flagopt.model.candidate import Flag
from flagopt.model.command_line import CommandLine
from flagopt.model.errors import InputError
from flagopt.model.flags import PROFILE_USE
from flagopt.model.goal import Metric
from flagopt.model.memory import STACK
from flagopt.model.run import PROGRAM
from flagopt.model.trial import Status, Trial
from flagopt.targets.folder import library_path
from flagopt.workflows.reopening import ReopenedStudy

EXACT_TOLERANCE, NOISY_TOLERANCE = 0.005, 0.05


@dataclass(frozen=True)
class Figure:
    was: Metric
    now: Metric
    before: float | None
    after: float | None
    verdict: str
    """`agrees`, `better`, `worse`, or `not comparable`."""


@dataclass(frozen=True)
class Replay:
    study: str
    before: Trial
    after: Trial
    same_binary: bool | None
    """`None` if the study has no hash to compare with."""
    figures: list[Figure]
    changes: list[str]
    compiler_needed: str = ""
    """The one that the study used."""
    unknown: tuple[str, ...] = ()
    """The point's flags that today's compiler refuses, if they kept it from building."""
    dropped: bool = False
    """Whether it was built again without them."""

    @property
    def was_refused(self) -> bool:
        return bool(self.unknown) and not self.dropped

    @property
    def fails_as_before(self) -> bool | None:
        """`None` if the record does not say why it failed."""
        then, now = (cause_of(each.status, each.diagnostic) for each in (self.before, self.after))
        if self.before.ok or self.after.ok:
            return False
        is_alike = then.kind is Kind.UNEXPLAINED and now.kind is not Kind.COMPILER_CRASH
        return None if is_alike and not self.dropped else then == now

    @property
    def regressed(self) -> bool:
        """The same binary cannot regress: then it is the machine that has changed."""
        if self.was_refused:
            return False
        worse = any(each.verdict == "worse" for each in self.figures) and not self.same_binary
        return self.before.ok and (worse or not self.after.ok)


def replay_point(opened: ReopenedStudy, before: Trial, tolerance: float | None, drop_unknown: bool = False) -> Replay:
    study, evaluator = opened.study, opened.evaluator()
    (after,) = remeasured(evaluator, [before])
    same_compiler = study.context.compiler_version == opened.harness.context().compiler_version
    # The compiler that first failed on a point may be failing for the very flag that it refuses.
    may_lack = after.status is Status.COMPILE_ERROR and (before.status is not after.status or not same_compiler)
    unknown = _unknown_flags(opened, before) if may_lack else []
    if dropped := bool(unknown and drop_unknown):
        rest = before.candidate.with_build_settings(s for s in before.candidate.build_settings if s not in unknown)
        (after,) = remeasured(evaluator, [replace(before, flags=rest.flags, files=rest.files, profile={})])
    needed = f"{study.context.compiler} {study.context.compiler_version}"
    # Of an import that names no sources, only the same compiler's figures say anything about today's.
    built_alike = not dropped and (same_compiler or bool(study.fingerprint or study.settings.workload))
    figures = []
    for was, now in zip(study.goal.objectives, opened.harness.goal.objectives, strict=True):
        old, new = (trial.values.get(was.name) if trial.ok else None for trial in (before, after))
        noisy = was.name in study.noisy_metrics or was.name in after.estimates
        room = tolerance if tolerance is not None else NOISY_TOLERANCE if noisy else EXACT_TOLERANCE
        measured_alike = opened.same_cycle_model if was.modelled else opened.same_machine or not was.needs_run
        # The same binary has another figure of its memory only if flagopt has since come to count that differently.
        is_memory = was.name == STACK or was in study.goal.region_metrics
        measured_alike &= not (is_memory and before.binary == after.binary and old != new)
        if old is None or new is None or was != now or not (measured_alike and built_alike):
            verdict = "not comparable"
        elif abs(new - old) <= room * abs(old):
            verdict = "agrees"
        else:
            verdict = "worse" if beats(before, after, was) else "better" if beats(after, before, was) else "agrees"
        figures.append(Figure(was, now, old, new, verdict))
    same = before.binary == after.binary if study.fingerprint and before.binary else None
    refused = tuple(dict.fromkeys(each.text for each in unknown))
    return Replay(study.name, before, after, same, figures, opened.changes, needed, refused, dropped)


def _unknown_flags(opened: ReopenedStudy, trial: Trial) -> list[Flag]:
    """The build has already checked that an import's flags are fit to reach a compiler."""
    toolchain = opened.harness.toolchain
    flags = [each for each in trial.candidate.build_settings if isinstance(each, Flag) and each.text != PROFILE_USE]
    objections = opened.harness.workers.each(lambda flag: toolchain.objection(flag.words, link=False), flags)
    return [flag for flag, objection in zip(flags, objections, strict=True) if objection]


def replay_script(opened: ReopenedStudy, trial: Trial) -> str:
    """It builds the program in the folder that it is given, or the current one, and runs it there."""
    harness, study = opened.harness, opened.study
    builder, target = harness.builder, harness.target
    builder.require_trusted(trial.candidate)
    if len(builder.builds) > 1 or harness.settings.build_on == "target":
        raise InputError(
            "--script is for one workload that is built on this machine", "Use: flagopt export --format make"
        )
    if target.runtime and CommandLine.parse(builder.first.recipe.ldflags).linker_scripts:
        raise InputError("--script cannot hold a firmware's driver", "Use: flagopt export --verify")
    lines = ['out=$(mkdir -p "${1:-.}" && cd "${1:-.}" && pwd)', *builder.first.script(trial.candidate)]
    runner = target.launcher()
    for run in (case.run for case in harness.cases if harness.goal.checks):
        work = f'"$out"/{shlex.quote(f"run/{run.cwd}")}'
        lines += [f"mkdir -p {work} && cd {work}"]
        for name, source in run.inputs.items():
            lines.append(
                f'mkdir -p "$(dirname -- {shlex.quote(name)})" && cp -f -- {shlex.join([str(source.absolute()), name])}'
            )
        variables = [f"{name}={value}" for name, value in {**run.env, **trial.variables}.items()]
        command = shlex.join(
            [
                "env",
                *variables,
                *([library_path(run)] if builder.own_rules else []),
                *runner,
                run.beside_folder(PROGRAM),
                *run.args,
            ]
        )
        command += f" <{shlex.quote(run.stdin)}" if run.stdin else ""
        here = runner or target.is_host
        lines.append(command if here else f"echo {shlex.quote(f'On the target, in a copy of this folder: {command}')}")
    header = comment(
        [f"Point {trial.uid} of the flagopt study {study.name}. Usage: sh THIS_FILE [FOLDER]", builder.toolchain.banner]
    )
    return f"#!/bin/sh\n{header}set -e\n" + "\n".join(lines) + "\n"
