"""Before a candidate is blamed for a failed build, flags that have built before must still build."""

import re
from collections.abc import Callable
from dataclasses import replace

from flagopt.compiler.built import BuildRequest, Built
from flagopt.model.candidate import Candidate
from flagopt.model.errors import FlagoptError
from flagopt.model.trial import OWN_BUILD, Failure, Status

_INCIDENTAL = re.compile(r"flagopt-scratch-\w+|\bcc\w{6}\b|\d+")
# A busy machine or one that is short of memory causes these, whatever it did a moment ago.
_FROM_OUTSIDE = re.compile(r"^stopped after|Killed|Terminated|out of memory|memory exhausted")


class ControlBuild:
    """For one workload. The first candidate that builds, which is the reference, is the control."""

    def __init__(self) -> None:
        self._proven: Candidate | None = None
        self._genuine: set[str] = set()
        """The messages that have been shown to be a candidate's own. Seeing one again costs no further build."""

    def checked(self, request: BuildRequest, build: Callable[[BuildRequest], Built | Failure]) -> Built | Failure:
        result = build(request)
        if isinstance(result, Built):
            self._proven = self._proven or request.candidate
            return result
        if self._proven is None or _gist(result) in self._genuine:
            return result
        if isinstance(again := build(BuildRequest(self._proven, request.timeout, afresh=True)), Failure):
            raise FlagoptError(
                f"the build with '{self._proven.description or OWN_BUILD}' passed before, and fails now:\n"
                + again.diagnostic,
                "No candidate is blamed for that. See to the compiler or the machine, then run the command again.",
            )
        # The tools may have been gone for only a moment. A hang is too dear to try twice.
        if result.status is not Status.COMPILE_TIMEOUT:
            result = build(replace(request, afresh=True))
        if isinstance(result, Failure) and not _FROM_OUTSIDE.search(result.diagnostic):
            self._genuine.add(_gist(result))
        return result


def _gist(failure: Failure) -> str:
    return _INCIDENTAL.sub("", failure.diagnostic)
