"""Points of an older study that a search no longer proposes. They stay in the record, and are not offered.

Their flags tell, so nothing has to be built. What only a build can tell, the guards find when a point is exported.
"""

import shlex
from contextlib import suppress
from functools import cached_property

from flagopt.model.candidate import Flag
from flagopt.model.errors import InputError
from flagopt.model.flags import NO_FUSING, is_unasked, safety_of
from flagopt.model.instruction_set import cpu_built_for, names_a_board, raising_flags
from flagopt.model.platform import NATIVE
from flagopt.model.trial import Origin, Trial
from flagopt.space.space import load_space
from flagopt.store.records import StudyRecords
from flagopt.workload.workload import read_manifest


class Withheld:
    def __init__(self, records: StudyRecords) -> None:
        self._records, self._study = records, records.study
        context = self._study.context
        self._is_ours = not (context.imported or self._study.is_external)

    def reason(self, trial: Trial) -> str | None:
        if not self._is_ours:
            return None
        study = self._study
        if not trial.guarded and raising_flags(study.context, trial) and not self._names_its_cpu:
            cpu = study.context.cpu if study.context.target.startswith("qemu-") else NATIVE
            return (
                "Points that choose an instruction set are not offered, as they may not run where the project's own "
                f"build does. If the program only has to run on the CPU that it was tuned on: "
                f"flagopt resume {shlex.quote(study.name)} --cpu {cpu}"
            )
        allowed = [name.lower() for name in study.settings.allow]
        flags = (each.text for each in trial.candidate.settings if isinstance(each, Flag) and each.text != NO_FUSING)
        unasked = (flag for flag in flags if is_unasked(flag, allowed) and flag not in study.context.caveats)
        if trial.origin is not Origin.BASELINE and (flag := next((f for f in unasked if f in self._searched), None)):
            return f"Points with a flag of the class {safety_of(flag)}, which was searched as safe, are not offered."
        return None

    @cached_property
    def _names_its_cpu(self) -> bool:
        """The manifest may have come to name it since."""
        context = self._study.context
        if cpu_built_for(self._study) or names_a_board(context.target):
            return True
        with suppress(InputError):
            named = (read_manifest(self._study.settings.workload)[1].cpu or "").lower()
            return (bool(named) and named == context.cpu) or (named, context.target) == (NATIVE, "local")
        return False

    @cached_property
    def _searched(self) -> set[str]:
        """Not those that the user pinned."""
        text = self._records.space()
        options = load_space(text).options if text else ()
        return {flag for each in options if not (each.required and len(each.flags) == 1) for flag in each.flags}
