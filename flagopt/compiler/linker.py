"""One link of a candidate's firmware."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from flagopt.compiler.steps import Steps
from flagopt.compiler.toolchain import Toolchain
from flagopt.firmware.linking import LinkReport, errors_in, overflow_in
from flagopt.model.candidate import Flags

_STRIPPING = ("-s", "--strip-all", "-x", "--discard-all")


class FirmwareLinker:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._is_gnu_ld: dict[Flags, bool] = {}

    def link(self, argv: Sequence[str], cwd: Path, output: Path, steps: Steps) -> LinkReport:
        """`argv` has no `-o`. An image that overflows is written too, and any other error fails the step."""
        argv = [*_keeping_symbols(argv), "-o", str(output)]
        if not self._takes_our_options(argv, cwd, steps):
            steps.run(argv, cwd)
            return LinkReport(image=steps.site.read(output))
        map_file = output.with_suffix(".map")
        argv += ["-Wl,--print-memory-usage", "-Xlinker", f"-Map={map_file}"]
        # Linking strictly first would cost a second link for each overflow, and under LTO that is most of a build.
        finished = steps.run([*argv, "-Wl,--noinhibit-exec"], cwd)
        said = finished.error_text
        warnings_are_fatal = "warning" in said and any("fatal-warnings" in word for word in argv)
        if (errors_in(said) or warnings_are_fatal) and not overflow_in(said):
            finished = steps.run(argv, cwd)
        text = steps.site.read(map_file).decode(errors="replace")
        return LinkReport(finished.output, finished.error_text, text, steps.site.read(output))

    def _takes_our_options(self, argv: Sequence[str], cwd: Path, steps: Steps) -> bool:
        choice = linker_choice(argv)
        if choice not in self._is_gnu_ld:
            asked = [*self._toolchain.driver(), *choice, "-nostdlib", "-Wl,--version"]
            self._is_gnu_ld[choice] = steps.site.run(asked, cwd=cwd, env={"LC_ALL": "C"}).output.startswith("GNU ld")
        return self._is_gnu_ld[choice]


def linker_choice(words: Sequence[object]) -> Flags:
    """The words of a link that say which linker runs."""
    return tuple(word for word in map(str, words) if re.match(r"-fuse-ld=|--ld-path=|--target=|-B.", word))


def _keeping_symbols(argv: Sequence[str]) -> Iterator[str]:
    """The guards read the symbols, which take no room on the chip."""
    for word, following in zip(argv, [*argv[1:], ""], strict=True):
        if word.startswith("-Wl,"):
            if rest := [part for part in word.split(",")[1:] if part not in _STRIPPING]:
                yield ",".join(["-Wl", *rest])
        elif (following if word == "-Xlinker" else word) not in _STRIPPING[:2]:
            yield word
