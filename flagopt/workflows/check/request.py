"""What to build and run for a check. The file is data: it names no command, path or host here."""

import os
import re
from dataclasses import replace

from flagopt.formats.flags_file import FlagsFile
from flagopt.harness.request import Request, resolve
from flagopt.model.errors import InputError
from flagopt.model.events import Notify
from flagopt.model.instruction_set import cpu_built_for
from flagopt.model.settings import Resources, Settings
from flagopt.space.imported_flags import require_harmless
from flagopt.targets.registry import built_in_targets
from flagopt.workload.manifest import FILE_NAME
from flagopt.workload.workload import bundled_names, read_manifest


def request_for(file: FlagsFile, given: Settings, resources: Resources, notify: Notify) -> Request:
    """`given` are the user's own options, which go before the file's."""
    require_harmless(file.point.candidate, file.point.variables, f"the point in {file.path}")
    cpu = (file.setup.cpu or cpu_built_for(file.study)).lower()
    return replace(resolve(_settings(file, given), resources, notify), imported=True, recorded_cpu=cpu)


def _settings(file: FlagsFile, given: Settings) -> Settings:
    workload, setup = given.workload or _workload_beside(file), file.setup
    return replace(
        given,
        workload=workload,
        objectives=tuple(metric.name for metric in file.study.goal.objectives),
        constraints=file.constraints,
        targets=given.targets or _targets(file, workload),
        cc=given.cc or setup.cc,
        allow=setup.allow,
        run=given.run or setup.run or _run_in_an_old_file(file, workload),
        link=given.link or setup.link,
        build_mode=given.build_mode or setup.build_mode,
    )


def _workload_beside(file: FlagsFile) -> str:
    manifest, name = file.path.absolute().with_name(FILE_NAME), file.study.context.workload
    if manifest.is_file():
        return str(manifest)
    # A folder of that name would go before the bundled workload.
    if name in bundled_names() and not os.path.lexists(name):
        return name
    raise InputError(f"there is no {FILE_NAME} beside {file.path}", "Name the program with --workload.")


def _targets(file: FlagsFile, workload: str) -> tuple[str, ...]:
    """Nothing, where the environment or the manifest is to choose."""
    theirs = file.study.context.target
    if os.environ.get("FLAGOPT_TARGET"):
        return ()
    if theirs in built_in_targets() and ":" not in theirs:
        return (theirs,)
    if read_manifest(workload)[1].target:
        return ()
    kind = re.split(r"\W", theirs)[0][:20]
    raise InputError(
        f"{file.path} was measured on a target of your own ({kind}), which a file is not trusted to name",
        "Give it with --target, or check under an emulator, as with --target qemu-arm.",
    )


def _run_in_an_old_file(file: FlagsFile, workload: str) -> str | None:
    names = [name.strip() for name in file.study.context.run.split(",")]
    return ",".join(names) if not file.setup.facts and set(names) <= set(read_manifest(workload)[1].runs) else None
