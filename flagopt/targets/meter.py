"""Energy from a meter outside the target, read by a command on the host."""

import math
import shlex

from flagopt.host import process
from flagopt.host.commands import portable_command
from flagopt.model.errors import InputError, TargetDown
from flagopt.model.redaction import Redactor


class Meter:
    def __init__(self, command: str) -> None:
        self._argv = portable_command(command, "the --meter command")
        self.command = shlex.join(self._argv)
        self._redactor = Redactor([self.command])
        try:
            self.joules()
        except TargetDown as down:
            raise InputError(down.problem, "It must print one number: the joules used so far.") from None

    def joules(self) -> float:
        finished = process.run(self._argv, process.Limits(confined=False))
        try:
            reading = math.nan if finished.code else float(finished.output)
        except ValueError:
            reading = math.nan
        if not math.isfinite(reading):
            said = self._redactor.without_secrets(finished.error_text or finished.output.strip())
            raise TargetDown(f"the meter gave no reading: {said[-200:]!r}")
        return reading
