"""Trying attributes in copies of the sources, where a breach says that one would cure it."""

import difflib
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

from flagopt.compiler.commands import Unit
from flagopt.compiler.toolchain import Toolchain, compiler_environment
from flagopt.evaluation.evaluator import Evaluator
from flagopt.guards.rejected import image_of
from flagopt.model.candidate import Candidate
from flagopt.model.remedy import LineEdit, line_edits
from flagopt.model.trial import Outcome

_MOST_ROUNDS = 4
_LOCATED = re.compile(r"(?m)^[0-9a-f]+ \w (\S+)\t(.+):(\d+)")
_BEFORE_A_DECLARATION = re.compile(rb'(\xef\xbb\xbf)?[ \t]*(extern\s*"C"\s*)?')


class Attributes:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._builder = evaluator, evaluator.builder
        self._units = {unit.name: unit for unit in self._builder.units if unit.tuned and not unit.is_assembler}

    def tried_on(self, candidate: Candidate) -> tuple[Candidate, Outcome]:
        """The candidate with patches that give each refused symbol its attribute, and what the guards make of that."""
        marks: dict[str, set[tuple[int, str]]] = {}
        outcome = self._evaluator.evaluate(candidate, insist=True)
        for _ in range(_MOST_ROUNDS):
            for breach in (each for each in outcome.breaches if each.attribute):
                for source, line in (place for name in breach.symbols for place in self._definitions.get(name, ())):
                    marks.setdefault(source, set()).add((line, breach.attribute))
            patches = {source: _marked(_text(self._units[source]), own) for source, own in marks.items()}
            if patches == candidate.patches:
                break
            candidate = replace(candidate, patches=patches)
            outcome = self._evaluator.evaluate(candidate, insist=True)
        return candidate, outcome

    def edits(self, patches: Mapping[str, bytes]) -> tuple[LineEdit, ...]:
        return tuple(line_edits({name: _text(self._units[name]) for name in patches}, patches))

    def diff(self, patches: Mapping[str, bytes]) -> str:
        """For `patch -p1` in the manifest's folder."""

        def lines(text: bytes) -> list[str]:
            return text.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n").split("\n")

        changes = (
            difflib.unified_diff(
                lines(_text(self._units[name])), lines(text), f"a/{name}", f"b/{name}", n=1, lineterm=""
            )
            for name, text in sorted(patches.items())
        )
        return "\n".join(line for change in changes for line in change)

    @cached_property
    def _definitions(self) -> dict[str, list[tuple[str, int]]]:
        """For each symbol of the reference, its source and line, by the debug information of one more build."""
        builder, found = self._builder, dict[str, list[tuple[str, int]]]()
        built = image_of(builder.build(builder.candidate((*builder.reference_flags, "-g")), inspect=True))
        sources = {os.path.realpath(unit.cwd / unit.source): name for name, unit in self._units.items()}
        for image in (image for program in (built.programs if built else ()) for image in program.files.values()):
            for symbol, path, line in _LOCATED.findall(builder.executor.with_compiler(partial(_symbol_lines, image))):
                if source := sources.get(os.path.realpath(path)):
                    found.setdefault(symbol, []).append((source, int(line)))
        return found


def _symbol_lines(image: bytes, toolchain: Toolchain) -> str:
    with toolchain.site.scratch() as folder:
        toolchain.site.write(folder / "image", image)
        argv = [toolchain.tool("nm") or "nm", "--defined-only", "--line-numbers", str(folder / "image")]
        return toolchain.site.run(argv, cwd=folder, env=compiler_environment()).stdout.decode(errors="replace")


def _text(unit: Unit) -> bytes:
    return (unit.cwd / unit.source).read_bytes()


def _marked(text: bytes, marks: set[tuple[int, str]]) -> bytes:
    lines = text.split(b"\n")
    for number, attribute in sorted(each for each in marks if 0 < each[0] <= len(lines)):
        added = f"__attribute__(({attribute})) ".encode()
        lines[number - 1] = _BEFORE_A_DECLARATION.sub(rb"\g<0>" + added, lines[number - 1], count=1)
    return b"\n".join(lines)
