"""A folder for each fault, ready to attach to a bug report."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flagopt.analysis.causes import MEANINGS
from flagopt.compiler.built import Built
from flagopt.compiler.command_lines import compile_lines
from flagopt.compiler.commands import Unit
from flagopt.compiler.toolchain import Toolchain, compiler_environment
from flagopt.guards.rejected import unshipped
from flagopt.harness.building import CandidateBuilder
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.host import process
from flagopt.host.files import scratch_folder, write_files
from flagopt.model.candidate import Flags
from flagopt.model.command_line import CXX_SUFFIXES
from flagopt.model.errors import FlagoptError
from flagopt.model.redaction import Redactor
from flagopt.model.run import PROGRAM, Case, Run
from flagopt.model.settings import Resources, Settings
from flagopt.targets.base import RunJob
from flagopt.targets.folder import lay_out
from flagopt.workflows.fuzz.fuzzer import Fault
from flagopt.workload.paths import from_cwd

_SANITIZED = ("-O1", "-g", "-fsanitize=address,undefined")
_FINDING = re.compile(r".*runtime error: .*|AddressSanitizer: (?!failed).*")


def sanitizer_verdict(settings: Settings, ours: tuple[Path, ...]) -> str:
    """From a build for this machine, as AddressSanitizer does not run under QEMU or on most boards."""
    here = replace(settings, targets=("local",), cc=None, cpu=None, space=None, build_on="host")
    try:
        with open_harness(resolve(here, Resources(jobs=1), ours=ours)) as native:
            built = unshipped(native.builder.build(native.builder.candidate(_SANITIZED)))
    except FlagoptError as error:
        return f"No sanitizer build could be made: {error.problem.splitlines()[0]}"
    if not isinstance(built, Built):
        return f"No sanitizer build could be made: {built.diagnostic.splitlines()[0]}"
    for case in native.cases:
        with scratch_folder() as folder:
            run = case.run
            work = lay_out(folder, RunJob.of(built.programs[case.workload], run, 0))
            env = {**os.environ, **run.env, "LD_LIBRARY_PATH": "../lib", "ASAN_OPTIONS": "detect_leaks=0"}
            stdin = work / run.stdin if run.stdin else None
            ended = process.run(
                [folder / PROGRAM, *run.args], process.Limits(run.timeout or 300), cwd=work, env=env, stdin=stdin
            )
        if finding := _FINDING.search(ended.error_text):
            return f"A sanitizer build blames the program itself: {finding[0][:300]}"
    return "A sanitizer build finds no fault in the program. It cannot see broken aliasing rules or unset variables."


def write_report(fault: Fault, builder: CandidateBuilder, cases: Sequence[Case], launcher: list[str]) -> None:
    toolchain, units, files, commands = builder.toolchain, builder.units, dict[str, bytes](), list[str]()
    objects = []
    for index, unit in enumerate(units):
        suffix = ".ii" if unit.cxx or unit.source.endswith(CXX_SUFFIXES) else ".s" if unit.source[-1] in "sS" else ".i"
        name = f"{f'{index}-' if len(units) > 1 else ''}{re.sub(r'^[-@]', '_', Path(unit.source).stem)}{suffix}"
        flags, output = unit.arguments(fault.candidate), Path(name).with_suffix(".o")
        # The candidate's flags may be the very thing that the compiler refuses.
        files[name] = _preprocessed(toolchain, unit, flags) or _preprocessed(toolchain, unit, unit.flags)
        commands += map(shlex.join, compile_lines(toolchain, "objects", replace(unit, source=name), flags, output))
        objects.append(str(output))
    if len(builder.builds) == 1 and (link := builder.first.link_for_report(fault.candidate, objects)):
        commands.append(shlex.join(link))
    runs = [case.run for case in cases if fault.sanitizer]
    files |= {run.in_folder(name): path.read_bytes() for run in runs for name, path in run.inputs.items()}
    version = toolchain.site.run([*toolchain.driver(), "-v"], env=compiler_environment()).stderr
    summary = [
        f"{fault.cause.kind}: {MEANINGS[fault.cause.kind]}" + ("" if fault.repeats else " (but not every time)"),
        f"Compiler: {toolchain.banner}, for {toolchain.triple}",
        f"Flags: {fault.candidate.description}",
        "To reproduce, in this folder: sh command.sh",
        *(f"Then run: {_run_line(run, launcher)}" for run in runs),
        *filter(None, [fault.sanitizer]),
        f"\n{Redactor().text(fault.diagnostic)}\n",
    ]
    texts_of_ours = {"README.txt": "\n".join(summary), "command.sh": "\n".join(["#!/bin/sh", "set -e", *commands, ""])}
    write_files(
        Path(fault.folder),
        {**files, "compiler-version.txt": version, **{n: t.encode(errors="replace") for n, t in texts_of_ours.items()}},
    )


def _run_line(run: Run, launcher: list[str]) -> str:
    if not run.cwd:
        return shlex.join([*launcher, f"./{PROGRAM}", *run.args])
    folder, program = shlex.quote(f"./{run.cwd}"), from_cwd(PROGRAM, run.cwd)
    return f"mkdir -p {folder} && cd {folder} && {shlex.join([*launcher, program, *run.args])}"


def _preprocessed(toolchain: Toolchain, unit: Unit, flags: Flags) -> bytes:
    argv, cwd = [*toolchain.driver(unit.cxx), *flags, "-E", unit.source], toolchain.site.mirror(unit.cwd, tuple)
    text, redactor = os.fsdecode(toolchain.site.run(argv, cwd=cwd, env=compiler_environment()).stdout), Redactor()
    return os.fsencode(re.sub(r'(?m)^# \d+ ".*', lambda marker: redactor.text(marker[0]), text))
