"""Boots of real firmware: python -m benchmarks.boot {alarms,study} [NAME]...

`alarms` prints the code reached, every build that is refused, and how many planted faults are caught.
`study` prints the boots' share of a study's CPU time, the bytes that it saves, and the length of its export.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import flagopt
from benchmarks.boot.faults import planted
from benchmarks.boot.firmwares import FOLDER, GCC, PROJECTS, Project
from benchmarks.boot.flag_sets import FLAG_SETS
from benchmarks.common import cpu_seconds, report
from benchmarks.real_projects.export_lengths import count_lines
from flagopt.boot.bootable import Bootable, NotBootable
from flagopt.boot.boots import Boots, plan_boots
from flagopt.boot.differences import Wording
from flagopt.boot.emulator import Emulator
from flagopt.boot.twin import TWIN_FLAGS
from flagopt.compiler.toolchain import Compilers
from flagopt.firmware.image import Image
from flagopt.firmware.layout import Layout
from flagopt.guards.behaviour import Behaviour
from flagopt.host.packages import host_architecture

WORDING = Wording("arm-none-eabi-addr2line")


def planned(project: Project) -> Boots:
    emulator = Emulator.built(Compilers.for_arch(host_architecture()).build_for_host)
    own = project.image("")
    reference = Bootable.of(Layout(own.read_bytes(), own.with_suffix(".map").read_text()))
    twins = (Image(path.read_bytes()) for flags in TWIN_FLAGS if (path := project.image(" ".join(flags))))
    began = cpu_seconds()
    plan = plan_boots(emulator, reference, twins, WORDING)
    print(f"{project.name}: {len(plan.scenarios)} scenarios, found in {cpu_seconds() - began:.1f} CPU seconds")
    for each in plan.unset_writes:
        print(f"  finding: {WORDING.unset_write(reference, *each)}")
    return Boots(emulator, reference, plan)


def alarms(project: Project, flag_sets: int, faults: int) -> float:
    """Returns the share of the code that is reached."""
    try:
        boots = planned(project)
    except NotBootable as error:
        print(f"{project.name}: not booted, because {error}")
        return 0
    own = boots.compare(boots.reference.image)
    print(f"  its own build: {own.accesses:,} accesses, {own.reached:.1%} reached")
    for flags in FLAG_SETS[:flag_sets]:
        if not (path := project.image(flags)):
            print(f"  does not build: {flags}")
            continue
        began, found = cpu_seconds(), boots.compare(Image(path.read_bytes()))
        if found.divergence:
            print(f"  REFUSED {flags}: {WORDING.difference(found.divergence).what}", flush=True)
        else:
            print(f"  passed {flags}: {found.reached:.1%} reached, in {cpu_seconds() - began:.2f} s", flush=True)
    caught = sum(bool(boots.compare(image).divergence) for image in planted(boots.reference, faults))
    print(f"  planted faults: {caught} of {faults} caught", flush=True)
    return own.reached


def study(project: Project, trials: int) -> None:
    """With one job, so that all CPU time inside the guard is its own. That includes the builds that it asks for."""
    in_boots = []

    def timed(method):
        def wrapper(*arguments):
            began, result = cpu_seconds(), method(*arguments)
            result = list(result) if method.__name__ == "breaches" else result
            in_boots.append(cpu_seconds() - began)
            return result

        return patch.object(Behaviour, method.__name__, wrapper)

    with tempfile.TemporaryDirectory() as place, ExitStack() as stack:
        project.tree()
        root = Path(shutil.copytree(FOLDER / project.package, Path(place, "project"), symlinks=True))
        subprocess.run(project.clean, shell=True, cwd=root / project.folder, check=True)
        command, artifact = f"cd {project.folder} && {project.command}", f"{project.folder}/{project.artifact}"
        build = f'command = "{command}"\nartifact = "{artifact}"\ncc = "{GCC}"\n'
        (root / "flagopt.toml").write_text(f'target = "none"\n[build]\n{build}')
        for context in (timed(Behaviour.breaches), timed(Behaviour.record)):
            stack.enter_context(context)
        stack.enter_context(patch.dict(os.environ, FLAGOPT_CACHE=str(Path(place, "cache"))))
        began = cpu_seconds()
        result = flagopt.tune(root, "size", trials=trials, seed=1, jobs=1, db=Path(place, "study.db"))
        rest = cpu_seconds() - began - sum(in_boots)
        own, best = result.baselines[0].values["size"], result.pick()
        print(f"{project.name}: {own:,.0f} bytes, {own - best.values['size']:,.0f} saved by {' '.join(best.flags)}")
        figure = f"{sum(in_boots) / rest:.1%} ({sum(in_boots):.0f} s on {rest:.0f} s)"
        report(f"{project.name}, the CPU time that boots add", figure, "at most 25%", sum(in_boots) <= rest / 4)
        count_lines(project.name, result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("alarms", "study"))
    parser.add_argument("names", nargs="*", default=list(PROJECTS))
    parser.add_argument("--flag-sets", type=int, default=len(FLAG_SETS))
    parser.add_argument("--faults", type=int, default=40)
    parser.add_argument("--trials", type=int, default=30)
    given = parser.parse_args()
    projects = [PROJECTS[name] for name in given.names]
    if given.part == "study":
        for project in projects:
            study(project, given.trials)
        return
    median = statistics.median([alarms(project, given.flag_sets, given.faults) for project in projects])
    report("the median share of code reached", f"{median:.0%}", "50%", median >= 0.5)


if __name__ == "__main__":
    main()
