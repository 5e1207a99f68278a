"""`flagopt doctor`: what is missing, how to get it, and how steady a target is."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from flagopt.compiler.toolchain import find_toolchain
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.host import confinement
from flagopt.host.packages import BARE_METAL_PACKAGES, as_root, compiler_packages, install_command
from flagopt.model.errors import BadTargetName, FlagoptError, InputError
from flagopt.model.events import Notice, Notify, ignore
from flagopt.model.redaction import public_target
from flagopt.model.settings import Resources, Settings
from flagopt.model.trial import Failure
from flagopt.preflight.calibration import Calibrator
from flagopt.preflight.reference import TIMING_REFERENCE
from flagopt.targets.base import Target
from flagopt.targets.findings import Finding, lacking
from flagopt.targets.pool import Pool
from flagopt.targets.registry import built_in_class, built_in_targets

_QUIET = 0.01
_FIRST_STUDYS_TARGET = "qemu-arm"


def examine(target: str | None) -> list[Finding]:
    """With no `target`, the tools of each; with one, its tools and then a real run on it."""
    findings = [*_tools(target), _confinement()]
    if target and _kind(target).runs_programs and all(each.ok or not each.needed for each in findings):
        findings += _try_out(target)
    return findings


def repair(target: str | None, notify: Notify) -> None:
    """Install what is missing, and then compile what the system's packages turn out to lack."""
    _install([name for finding in _tools(target) for name in finding.packages], notify)
    for build in dict.fromkeys(finding.build for finding in _tools(target) if finding.build):
        _install([name for name in build.packages if not _installed(name)], notify)
        build.run(notify)


def _kind(name: str) -> type[Target]:
    return built_in_class(name) or Target


def _tools(target: str | None) -> list[Finding]:
    compiler, wanted = cache(_compiler), target or _FIRST_STUDYS_TARGET
    findings = {each.subject: each for each in _kind(wanted).examine(wanted, compiler)}
    for name, kind in () if target else built_in_targets().items():
        for each in kind.examine(name, compiler):
            findings.setdefault(each.subject, replace(each, needed=False))
    return list(findings.values())


def _confinement() -> Finding:
    if confinement.is_available():
        return Finding("confinement", True, "Landlock keeps builds and runs in their own folders")
    fix = "Use Linux 5.19 or later with Landlock enabled. A container must allow its system calls."
    return Finding("confinement", False, "nothing keeps a build from writing outside its copy", fix, needed=False)


def _compiler(arch: str, cc: str | None = None) -> Finding:
    subject, packages = (cc, BARE_METAL_PACKAGES) if cc else (f"compiler for {arch}", compiler_packages(arch))
    try:
        toolchain = find_toolchain(arch, cc)
    except InputError:
        return lacking(subject, "not found", packages)
    if objection := toolchain.objection(("-O2",), link=True):
        return lacking(subject, f"cannot build a program: {objection.splitlines()[0]}", packages)
    if toolchain.bare_metal and "/" not in toolchain.ask("-print-file-name=libc.a"):
        return lacking(subject, "has no C library", packages)
    return Finding(subject, True, f"{toolchain.cc} ({toolchain.version})")


def _try_out(name: str) -> Iterator[Finding]:
    try:
        with open_harness(resolve(Settings("susan", ("time",), targets=(name,)), Resources(jobs=1))) as harness:
            target, builder = harness.target, harness.builder
            yield Finding(
                public_target(name), True, "; ".join(f"{key}: {value}" for key, value in target.facts.items() if value)
            )
            yield Finding("metrics", True, ", ".join(metric.label for metric in target.metrics))
            built = builder.build(builder.candidate(TIMING_REFERENCE))
            if isinstance(built, Failure):
                raise FlagoptError(f"cannot build a test program: {built.diagnostic}")
            pool = Pool([target], 1, ignore, retry_seconds=10)
            calibrator = Calibrator(pool, harness.goal, harness.cases, built, built)
            noise = calibrator.calibrate().calibration.noise.get("time", 0.0)
            if conditions := calibrator.samples and calibrator.samples[-1].conditions:
                yield Finding("conditions", True, "; ".join(f"{key}: {value}" for key, value in conditions.items()))
            detail = f"a sample varies by {noise:.1%}" if noise else "none: figures repeat exactly"
            advice = "\n".join(target.advice())
            yield Finding("noise", noise <= _QUIET, detail, advice, needed=False)
    except BadTargetName:
        raise
    except FlagoptError as error:
        yield Finding(public_target(name), False, error.problem, error.fix)


def _installed(package: str) -> bool:
    query = ["dpkg-query", "-W", "-f=${db:Status-Status}", package]
    return (
        bool(shutil.which(query[0])) and subprocess.run(query, capture_output=True, check=False).stdout == b"installed"
    )


def _install(packages: list[str], notify: Notify) -> None:
    if not packages:
        return
    packages = list(dict.fromkeys(packages))
    if not shutil.which("apt-get"):
        raise InputError("this system has no apt-get", f"Install its equivalents of: {' '.join(packages)}")
    notify(Notice(f"Installing system packages: {' '.join(packages)}"))
    apt = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q")
    # These keep the terminal, for sudo's password.
    subprocess.run(as_root(*apt, "update"), stdout=sys.stderr, check=False)
    if subprocess.run(
        as_root(*apt, "install", "-y", "--no-install-recommends", *packages), stdout=sys.stderr, check=False
    ).returncode:
        raise FlagoptError("the packages could not be installed", f"Try it yourself: {install_command(packages)}")
