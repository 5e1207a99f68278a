"""One link of a candidate's firmware."""

from collections.abc import Sequence
from pathlib import Path

from flagopt.compiler.steps import Steps
from flagopt.compiler.toolchain import Toolchain
from flagopt.firmware.linking import LinkReport, errors_in, overflow_in
from flagopt.model.candidate import Flags
from flagopt.model.command_line import LINKER, CommandLine, join_params
from flagopt.model.flags import Role

_DISCARDING_SYMBOLS = ("x", "discard-all")


class FirmwareLinker:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._is_gnu_ld: dict[Flags, bool] = {}

    def link(self, argv: Sequence[str], cwd: Path, output: Path, steps: Steps) -> LinkReport:
        """`argv` has no `-o`. An image that overflows is written too, and any other error fails the step."""
        # The guards read the symbols, which take no room on the chip.
        line = CommandLine.parse(argv).keeping_symbols().without(_DISCARDING_SYMBOLS, LINKER)
        argv = [*line.words, "-o", str(output)]
        if not self._takes_our_options(argv, cwd, steps):
            steps.run(argv, cwd)
            return LinkReport(image=steps.site.read(output))
        map_file = output.with_suffix(".map")
        argv += ["-Wl,--print-memory-usage", "-Xlinker", f"-Map={map_file}"]
        # Linking strictly first would cost a second link for each overflow, and under LTO that is most of a build.
        finished = steps.run([*argv, "-Wl,--noinhibit-exec"], cwd)
        said = finished.error_text
        warnings_are_fatal = "warning" in said and line.linker_values("fatal-warnings")
        if (errors_in(said) or warnings_are_fatal) and not overflow_in(said):
            finished = steps.run(argv, cwd)
        text = steps.site.read(map_file).decode(errors="replace")
        return LinkReport(finished.output, finished.error_text, text, steps.site.read(output))

    def _takes_our_options(self, argv: Sequence[str], cwd: Path, steps: Steps) -> bool:
        choice = Role.LINKER_CHOICE.among(join_params(argv))
        if choice not in self._is_gnu_ld:
            asked = [*self._toolchain.driver(), *choice, "-nostdlib", "-Wl,--version"]
            self._is_gnu_ld[choice] = steps.site.run(asked, cwd=cwd, env={"LC_ALL": "C"}).output.startswith("GNU ld")
        return self._is_gnu_ld[choice]
