"""The manifest of a project with a build of its own. Only a build can tell what it makes, so one is run."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from flagopt.host import confinement
from flagopt.model.errors import InputError, unknown
from flagopt.model.events import Notify, Stage
from flagopt.model.units import format_some
from flagopt.workflows.init.choice import Choice, choose_product, named_product
from flagopt.workflows.init.draft import Draft, Selection
from flagopt.workflows.init.first_build import FirstBuild, first_build
from flagopt.workflows.init.products import Product
from flagopt.workflows.init.project_folder import ProjectFolder, project_names
from flagopt.workflows.init.roots import likely_roots
from flagopt.workflows.init.run_plans import plan_for_library, plan_for_program
from flagopt.workflows.init.runs import RunDrafter
from flagopt.workflows.init.systems import BuildSystem, Commands
from flagopt.workflows.init.versioned_names import lasting_name

_MOST_NAMED = 8


class Unusable(InputError):
    """One way to build the project gave nothing to tune. Another may."""


def draft_own_build(
    project: ProjectFolder, systems: Sequence[BuildSystem], found: Selection, artifact: str | None, notify: Notify
) -> Draft:
    """From the first of `systems` that works. `found` has the reason for trying the first one first."""
    failures: list[Unusable] = []
    for system in systems:
        for commands in system.attempts(project):
            failed = "; ".join(each.problem.partition("\n")[0].rstrip(":") for each in failures)
            selection, tried = replace(found, chosen=system.name, reason=failed or found.reason), len(failures)
            for top in [project.top] if project.top else likely_roots(project, str(commands)):
                try:
                    return _draft(replace(project, top=top), system, commands, selection, artifact, notify)
                except Unusable as failure:
                    failures[tried:] = [failure]
    others = [each.problem.partition("\n")[0].rstrip(":") for each in failures[1:]]
    raise InputError("\n".join([failures[0].problem, *(f"Likewise, {each}" for each in others)]), failures[0].fix)


def _draft(
    project: ProjectFolder,
    system: BuildSystem,
    commands: Commands,
    selection: Selection,
    artifact: str | None,
    notify: Notify,
) -> Draft:
    with first_build(project, commands, notify) as build:
        choice = _choose(project, build, commands, artifact)
        product, remarks, built_by = choice.product, list[str](), commands
        if build.narrowed:
            remarks.append(build.narrowed.note(commands.command))
            commands = replace(commands, command=build.narrowed.command)
        ran = sorted({each.name for each in build.started if each.runs(product)})
        if ran:
            only = _only_building(project, system, commands, product, notify)
            remarks.append(_remark_on_running(commands, only, ran[0]))
            if build.failure and not only:
                raise _failed(commands, build)
            commands = only or commands
        elif build.failure:
            raise _failed(commands, build)
        if overflow := build.overflow(product):
            remarks.append(f"{product.name} does not fit as it stands: {overflow}. A study looks for flags that fit.")

        remarks += _remarks_on_cross_files(system.cross_builds(project), commands)

        drafter = RunDrafter(project, build)
        tests = drafter.of_tests([*build.direct_runs(system.tests(build.tree)), *build.runs_of(product)])
        if product.is_program:
            plan = plan_for_program(product, tests, drafter, notify)
        else:
            plan = plan_for_library(product, build, tests, drafter, notify)
        compiler = product.compiler
        name = lasting_name(product.name, [each.name for each in build.products if each != product], build.tree)
        # A command that names this version would not build the next. A study narrows the first one again by itself.
        is_dated = name != product.name and build.narrowed and Path(product.name).name in commands.command
        command = built_by.command if is_dated else commands.command
        keys = {"configure": commands.configure, "command": command, "artifact": name}
        if project.top and project.top != project.root:
            keys["root"] = os.path.relpath(project.top, project.root)
            remarks.append(f"The build may read files above this folder, so flagopt copies {keys['root']} for it.")
        if product.is_program and (plugins := [each.from_manifest for each in build.plugins_of(product).values()]):
            remarks.append(f"These plug-ins are tuned with the program: {format_some(plugins, _MOST_NAMED)}.")
        products = Selection(product.name, choice.reason, {each.name: each.kind for each in build.products})
        draft = Draft(selection, products, keys | {"cc": build.cc_for(product)}, plan, compiler, remarks)
        notify(Stage("looking for the project's tests"))
        draft = replace(draft, test=build.passing_tests(system.test_commands, product))
        if commands == built_by:
            build.save_for_study()
        return draft


def _choose(project: ProjectFolder, build: FirstBuild, commands: Commands, artifact: str | None) -> Choice:
    if build.failure and not build.started:
        raise _failed(commands, build)
    if not build.products:
        raise Unusable(
            f"'{commands.command}' makes no program or library with GCC or Clang",
            "Give the command that builds it from clean: flagopt init --command 'make clean && make TARGET'",
        )
    if not artifact:
        return choose_product(build.products, project_names(project), build.started)
    if choice := named_product(build.products, artifact):
        return choice
    advice = unknown("artifact", artifact, [each.name for each in build.products]).fix
    raise Unusable(
        f"'{commands.command}' does not make {artifact}",
        f"{advice}\nIf another target makes it, add that: --command {shlex.quote(f'{commands.command} TARGET')}",
    )


def _only_building(
    project: ProjectFolder, system: BuildSystem, commands: Commands, product: Product, notify: Notify
) -> Commands | None:
    """Commands that make `product` without running it."""
    for command in system.commands_for(product.name):
        narrower = replace(commands, command=command)
        with first_build(project, narrower, notify) as build:
            made = next((each for each in build.products if each.name == product.name), None)
            if made and not (build.failure or build.narrowed) and not any(each.runs(made) for each in build.started):
                build.save_for_study()
                return narrower
    return None


def _remark_on_running(commands: Commands, only: Commands | None, program: str) -> str:
    if only:
        return f"'{commands.command}' also runs {program}, so the manifest has '{only.command}', which only builds."
    return (
        f"'{commands.command}' also runs {program}, which costs time and fails in a cross build. "
        "If there is a target that only builds, put it in command."
    )


def _remarks_on_cross_files(builds: Mapping[Path, Commands], used: Commands) -> list[str]:
    unused = [name for name, commands in builds.items() if commands.configure != used.configure]
    if not unused or "--preset" in (used.configure or ""):
        return []
    return [
        f"This build does not use {', '.join(map(str, unused[:_MOST_NAMED]))}. To build with {unused[0]}, "
        f"run init again with: --force {builds[unused[0]].options}"
    ]


def _failed(commands: Commands, build: FirstBuild) -> Unusable:
    if confinement.has_advice(build.failure or ""):
        return Unusable(f"'{commands}' fails:\n{build.failure}")
    return Unusable(
        f"'{commands}' fails:\n{build.failure}",
        "It ran in a clean copy of the project. Fix that, or give the commands that you build with:\n"
        "  flagopt init --configure '...' --command '...'\n"
        "If it reads files above this folder, name the folder that holds them all: --root ..",
    )
