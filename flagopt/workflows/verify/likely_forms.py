"""The forms that may serve for a project, read from its recorded build, the plainest first."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

from flagopt.compiler.commands import Archive, Link, Unit
from flagopt.formats.for_builds.forms import PLAIN_WORD
from flagopt.model.command_line import CXX_SUFFIXES
from flagopt.model.export_form import ExportForm, MakeUse, Method
from flagopt.project.invocations import Invocation
from flagopt.project.project import Project
from flagopt.project.tree import LONG_AGO
from flagopt.workflows.verify import makefiles
from flagopt.workflows.verify.images import OtherImages, outputs

_CMAKE_OBJECT = re.compile(r"CMakeFiles/([^/]+)\.dir/")


class LikelyForms:
    def __init__(self, project: Project, system: str, images: OtherImages) -> None:
        self._project, self._copy, self._images = project, project.copy, images
        by_key = {each.key: each for each in project.invocations}
        self._parts = {part: by_key[key] for part, key in project.parts().items() if key in by_key}
        self._units = {part: call for part, call in self._parts.items() if isinstance(part, Unit) and call.compiles}
        self._links = [call for part, call in self._parts.items() if isinstance(part, Link)]
        self.launcher = ExportForm(
            system,
            Method.LAUNCHER,
            build_files=self._build_files(system),
            root=os.path.relpath(self._copy.tree, self._copy.cwd),
            left_alone=tuple(sorted(set(self._left_alone()))),
        )

    def plain(self) -> list[ExportForm]:
        by_system = {"make": self._for_make, "cmake": self._for_cmake, "meson": self._for_meson}
        forms = by_system[self.launcher.system]() if self.launcher.system in by_system else ()
        return [form for form in forms if _has_plain_names(form)]

    def _for_make(self) -> Iterator[ExportForm]:
        rules, calls = makefiles.rules_of(self._copy.tree), self._parts.values()
        languages = {part.source.endswith(CXX_SUFFIXES) for part in self._parts if isinstance(part, Unit)}
        variables = tuple("CXXFLAGS" if is_cxx else "CFLAGS" for is_cxx in sorted(languages))
        # Without `override`, `make CFLAGS=...` drops the flags. With it, a later line for the same target is dropped.
        is_given = bool(re.search(r"\b(C|CXX|LD)FLAGS\+?=", self._copy.command))
        usual = MakeUse(
            variables,
            override=is_given or not makefiles.sets_flags_for_targets(rules),
            recursive=any(call.in_a_sub_make for call in calls),
            reads_makefile_list="MAKEFILE_LIST" in rules,
        )
        if usual.recursive and " " in str(self._project.own.root):
            return
        compiling, linking = makefiles.last_variables(rules)
        own = replace(
            usual,
            compile_variables=compiling or (*variables, "CPPFLAGS"),
            link_variables=linking or usual.link_variables,
            override=True,
        )
        uses = list(dict.fromkeys([usual, own]))
        linked = {self._unversioned(makefiles.target_of(call.output(), call.cwd)): call.cwd for call in self._links}
        objects = self._objects(lambda call, source: makefiles.target_of(call.output(source), call.cwd))
        form = replace(self.launcher, method=Method.FILES, targets=tuple(linked), objects=objects)
        # An object takes its variables from whichever target asks for it first, and only within one make.
        tops = linked | dict(self._archives())
        shared = (word for link in self._images.sharing.values() for word in (*link.before, *link.after))
        is_shared = any(isinstance(word, Unit) and word.key in self._images.tuned for word in shared)
        if not is_shared and {call.cwd for call in calls} <= set(tops.values()):
            apart = (use for use in uses if set(use.compile_variables).isdisjoint(use.link_variables))
            yield from (replace(form, method=Method.TARGETS, targets=tuple(tops), make=use) for use in apart)
        yield from (replace(form, make=use) for use in uses)

    def _archives(self) -> Iterator[tuple[str, Path]]:
        """The targets that gather tuned objects, each with the folder of its make."""
        calls = {call.key: call for call in self._units.values()}
        for path in sorted(self._copy.tree.rglob("*.a")):
            if path.is_file() and path.stat().st_mtime > LONG_AGO:
                (held,) = self._images.tracer.archive(path)
                keys = [unit.key for unit in held.members] if isinstance(held, Archive) else []
                if keys and all(key in calls for key in keys):
                    yield makefiles.target_of(path, calls[keys[0]].cwd), calls[keys[0]].cwd

    def _unversioned(self, target: str) -> str:
        """So that the flags outlast a commit that renames it."""
        pattern = Path(self._project.own.artifact).name
        if "*" in pattern and fnmatchcase(Path(target).name, pattern):
            return str(Path(target).with_name(re.sub(r"\*(.*\*)?", "%", pattern)))
        return re.sub(r"\.so\.[\d.]+$", ".so.%", target)

    def _for_cmake(self) -> Iterator[ExportForm]:
        """A source that no target compiles, as an external project's, is left as it is. It may keep its own level."""
        found = {unit: _CMAKE_OBJECT.search(str(call.output(unit.source))) for unit, call in self._units.items()}
        targets = tuple(sorted({*(each[1] for each in found.values() if each), *self._linked_by_cmake()}))
        if (home := self._cmake_home()) and targets:
            sources: dict[str, tuple[str, ...]] = {unit.name: () for unit in found}
            sources |= {unit.name: (os.path.relpath(unit.cwd / unit.source, home),) for unit in found if found[unit]}
            for method in (Method.TARGETS, Method.FILES):
                yield replace(self.launcher, method=method, targets=targets, objects=sources)

    def _linked_by_cmake(self) -> Iterator[str]:
        """A target whose objects all come from object libraries compiles nothing."""
        known = {each.stem for each in self._copy.tree.glob("**/CMakeFiles/*.dir")}
        for name in (call.output().name for call in self._links):
            stem = name.partition(".")[0]
            yield from [each for each in (name, stem, stem.removeprefix("lib")) if each in known][:1]

    def _for_meson(self) -> Iterator[ExportForm]:
        objects = self._objects(lambda call, source: os.path.relpath(call.output(source), call.cwd))
        if all(".p/" in name for name in chain(*objects.values())):
            targets = tuple(self._unversioned(os.path.relpath(call.output(), call.cwd)) for call in self._links)
            form = replace(self.launcher, method=Method.TARGETS, targets=targets, objects=objects)
            if declared := self._declared_to_meson():
                yield replace(form, build_files=tuple(declared), declared=declared)
            yield form

    def _declared_to_meson(self) -> dict[str, dict[str, tuple[str, ...]]]:
        """The top meson.build comes first."""
        folders = {call.cwd / "meson-info" for call in self._parts.values()}
        if len(folders) > 1 or not (info := folders.pop()).is_dir():
            return {}
        top = Path(json.loads((info / "meson-info.json").read_bytes())["directories"]["source"], "meson.build")
        made = {str(path).partition(".p/")[0] for call in self._parts.values() for path in outputs(call)}
        declared: dict[Path, dict[str, tuple[str, ...]]] = {top: {}}
        for target in json.loads((info / "intro-targets.json").read_bytes()):
            if made.intersection(target["filename"]):
                languages = {each.get("language") for each in target["target_sources"]} & {"c", "cpp"}
                declared.setdefault(Path(target["defined_in"]), {})[target["name"]] = tuple(sorted(languages or "c"))
        is_inside = all(path.is_relative_to(self._copy.tree) for path in declared)
        return {os.path.relpath(path, self._copy.cwd): own for path, own in declared.items() if is_inside}

    def _objects(self, name_of: Callable[[Invocation, str], str]) -> dict[str, tuple[str, ...]]:
        objects: dict[str, tuple[str, ...]] = {}
        for unit, call in sorted(self._units.items(), key=lambda each: each[0].name):
            if len(call.sources) == 1:
                objects[unit.name] = (*objects.get(unit.name, ()), name_of(call, unit.source))
        return objects

    def _cmake_home(self) -> Path | None:
        caches = sorted(self._copy.tree.rglob("CMakeCache.txt"), key=lambda path: len(path.parts))
        text = caches[0].read_text(errors="surrogateescape") if caches else ""
        home = re.search(r"(?m)^CMAKE_HOME_DIRECTORY:\w+=(.+)", text)
        return Path(home[1]) if home else None

    def _build_files(self, system: str) -> tuple[str, ...]:
        paths: Sequence[Path] = []
        if system == "make":
            paths = makefiles.started_by(self._copy.command, self._copy.cwd, [c.cwd for c in self._parts.values()])
        elif system == "cmake" and (home := self._cmake_home()):
            paths = [home / "CMakeLists.txt"]
        names = (os.path.relpath(path, self._copy.cwd) for path in paths if path.is_relative_to(self._copy.tree))
        if system == "make":
            names = (makefiles.lasting(name, self._project.recipe.folder) for name in names)
        return tuple(dict.fromkeys(names))

    def _left_alone(self) -> Iterator[str]:
        """An image that shares a tuned object is not among them, since its link may need LTO's flags."""
        tuned = [str(path) for call in self._parts.values() for path in outputs(call)]
        for call in (each for each in self._images.others if each not in self._images.sharing):
            for path in outputs(call):
                inside = path.relative_to(self._copy.tree).parts if path.is_relative_to(self._copy.tree) else ()
                endings = ("/" + "/".join(inside[-length:]) for length in range(1, len(inside) + 1))
                yield from [each for each in endings if not any(name.endswith(each) for name in tuned)][:1]


def _has_plain_names(form: ExportForm) -> bool:
    names = (name.replace("%", "_") for name in form.targets)
    return all(map(PLAIN_WORD.fullmatch, chain(names, *form.objects.values())))
