"""`flagopt init`: a manifest for whatever a folder holds."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from flagopt.host.files import write_whole
from flagopt.model.errors import InputError, unknown
from flagopt.model.events import Notify
from flagopt.project.tree import entries
from flagopt.workflows.init.cross_files import has_linker_script
from flagopt.workflows.init.draft import Draft, Selection
from flagopt.workflows.init.manifest import manifest_text
from flagopt.workflows.init.own_build import draft_own_build
from flagopt.workflows.init.project_folder import DRIVER_FOLDER, ProjectFolder
from flagopt.workflows.init.sources import Sources
from flagopt.workflows.init.systems import SYSTEMS, Commands, GivenCommands, other_build
from flagopt.workload.manifest import FILE_NAME

SOURCES = "sources"
_ANY_COMMAND = "--command '...'"
_OTHER_NAMES = {"autoconf": "autotools", "automake": "autotools", "configure": "autotools", "makefile": "make"}


@dataclass(frozen=True)
class InitRequest:
    folder: Path
    build_system: str | None = None
    artifact: str | None = None
    command: str | None = None
    configure: str | None = None
    force: bool = False
    root: Path | None = None


@dataclass(frozen=True)
class Initialized:
    draft: Draft
    written: list[Path]


def initialize(request: InitRequest, notify: Notify) -> Initialized:
    folder = request.folder
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder", "Name the folder that holds your project.")
    if (folder / FILE_NAME).exists() and not request.force:
        raise InputError(f"{folder / FILE_NAME} is there already", "Edit it, or add --force to replace it.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {folder / FILE_NAME}", "Make the folder writable, or work in a copy of it.")
    root = folder.resolve()
    files = [name for name in entries(root, (root / DRIVER_FOLDER,)) if (root / name).is_file()]
    draft = _draft(ProjectFolder(root, files, _given_root(request)), request, notify)

    texts = {folder / name: text for name, text in draft.plan.files.items() if not (folder / name).exists()}
    texts[folder / FILE_NAME] = manifest_text(root.name, draft)
    for path, text in texts.items():
        path.parent.mkdir(exist_ok=True)
        write_whole(path, text.encode(errors="replace"))
    return Initialized(draft, list(reversed(texts)))


def _given_root(request: InitRequest) -> Path | None:
    """It may be given as the shell sees it, or as the manifest will."""
    if request.root is None:
        return None
    folder = request.folder.resolve()
    meant = (each.resolve() for each in (folder / request.root, request.root))
    if root := next((each for each in meant if folder.is_relative_to(each) and each != folder), None):
        return root
    if folder in (request.root.resolve(), (folder / request.root).resolve()):
        return folder
    raise InputError(f"--root {request.root} is not a folder that holds {folder}", "Name one above it, as in --root ..")


def _draft(project: ProjectFolder, request: InitRequest, notify: Notify) -> Draft:
    artifact = request.artifact
    if artifact and Path(artifact).is_absolute():
        artifact = os.path.relpath(Path(artifact).resolve(), project.root)
    present = [system for system in SYSTEMS if system.mark_in(project)]
    found = {system.name: system.mark_in(project) or "" for system in present}

    if request.command is not None or request.configure is not None:
        given = _given_commands(request)
        return draft_own_build(project, [given], Selection(given.name, "--command gives it", found), artifact, notify)
    if request.build_system is not None:
        name = _system_name(request.build_system)
        selection = Selection(name, "--build-system names it", found)
        if name == SOURCES:
            return _draft_sources(project, Sources(project), selection, artifact)
        system = next(each for each in SYSTEMS if each.name == name)
        if system not in present:
            raise InputError(
                f"{project.root} has no {' or '.join(system.marks)} of its own, which {name} needs",
                f"It has {', '.join(found)}." if found else "Name the top folder of your project.",
            )
        return draft_own_build(project, [system], selection, artifact, notify)
    if present:
        first = present[0]
        reason = first.merit if present[1:] else f"the project has {found[first.name]}"
        return draft_own_build(project, present, Selection(first.name, reason, found), artifact, notify)
    return _draft_without_system(project, request.folder, artifact)


def _given_commands(request: InitRequest) -> GivenCommands:
    if request.build_system:
        raise InputError("--build-system and --command both say how to build", "Give one of them.")
    if not (request.command or "").strip():
        raise InputError("there is no --command to build with", "Give the one that you use, as in --command 'make app'")
    return GivenCommands(Commands(request.configure, request.command or ""))


def _system_name(written: str) -> str:
    name, known = _OTHER_NAMES.get(written.lower(), written.lower()), [*(each.name for each in SYSTEMS), SOURCES]
    if name not in known:
        error = unknown("build system", written, known)
        raise InputError(error.problem, f"{error.fix}\nFor any other build, give its command: --command 'scons'")
    return name


def _draft_without_system(project: ProjectFolder, folder: Path, artifact: str | None) -> Draft:
    sources, other = Sources(project), other_build(project)
    advice = f"flagopt init {shlex.quote(str(folder))} {other.commands.options if other else _ANY_COMMAND}"
    in_doubt = other or has_linker_script(project)
    if sources.mains and (not in_doubt or sources.build_here(sources.mains[0])):
        remarks = [f"{other.mark} and its flags are not used. For that build: {advice} --force"] if other else []
        selection = Selection(SOURCES, "there is no build system that init knows", {})
        return _draft_sources(project, sources, selection, artifact, *remarks)
    if other:
        problem = f"{project.root} builds with {other.mark}, which init does not run unasked"
    else:
        lack = "sources that do not build for this machine" if sources.mains else "no source with a main function"
        problem = f"{project.root} has no Makefile, CMakeLists.txt, meson.build or configure, and {lack}"
    raise InputError(
        problem,
        f"{'Give' if other else 'Name the top folder of your project, or give'} the command that builds it: {advice}",
    )


def _draft_sources(
    project: ProjectFolder, sources: Sources, selection: Selection, artifact: str | None, *remarks: str
) -> Draft:
    if not sources.mains:
        raise InputError(f"{project.root} has no source with a main function", "Leave out --build-system.")
    main, reason = sources.mains[0], "it has the likeliest main function" if sources.mains[1:] else "it has main"
    if artifact:
        named = (
            each for each in sources.mains if os.path.normpath(artifact) in (each, Path(each).name, Path(each).stem)
        )
        if not (main := next(named, "")):
            raise unknown("source with a main function", artifact, sources.mains, "for --artifact")
        reason = "--artifact names it"
    mains = Selection(main, reason, dict.fromkeys(sources.mains, "program"))
    return Draft(selection, mains, sources.keys(main), remarks=remarks)
