"""The general test that a study's figures are all of one program: its reference is built again.

A list of a build's inputs always misses some, so the fingerprint's list serves only to name what changed.
"""

import shlex
import time
from collections.abc import Sequence

from flagopt.analysis.reports import stored_report
from flagopt.compiler.built import Built
from flagopt.guards.rejected import image_of
from flagopt.harness.fingerprint import Fingerprint
from flagopt.harness.harness import Harness
from flagopt.model.errors import InputError
from flagopt.model.events import Notice
from flagopt.model.trial import Trial
from flagopt.store.records import StudyRecords

TRIALS_BETWEEN_CHECKS = 25
"""For each slot, since no trial is begun during a check."""
_MOST_SHOWN = 12
_UNLISTED = "Look for a change to a header, a library or a linker script outside the project, or for a new commit."
_UNREPEATABLE = "This build gives another binary each time, so only its size and its files show whether it has changed."


class ReferenceCheck:
    def __init__(self, records: StudyRecords, harness: Harness, fingerprint: Fingerprint) -> None:
        self._records, self._harness, self._fingerprint = records, harness, fingerprint
        self._reference = [trial for trial in records.baselines() if trial.binary][:1]
        self._checked = records.checkpoint()
        self._unchecked_trials = 0
        self._is_repeatable = True

    def require_resumable(self) -> None:
        """For a stored study. A refusal changes nothing that is stored."""
        study = self._records.study
        changes = self._fingerprint.changes(study)
        if self._fingerprint.changes(study, with_build_inputs=False):
            raise _refusal(study.name, changes)
        # An edit may lie in code that only some flags or defines bring in.
        points = stored_report(self._records).points if changes else ()
        if difference := self._changed_region() or self._other_binary([*self._reference, *points], bool(changes)):
            raise _refusal(study.name, [*changes, difference], "" if changes else _UNLISTED)

    def before_recording(self) -> None:
        """Called for each trial of the search, before it is stored."""
        self._fingerprint.require_untouched()
        if self._unchecked_trials >= TRIALS_BETWEEN_CHECKS * self._harness.workers.slots:
            self.require_unchanged()
        self._unchecked_trials += 1

    def require_unchanged(self) -> None:
        """If the program has changed, whatever was stored since the last check may be of the new one, and is undone."""
        if (now := self._records.checkpoint()) == self._checked:
            return
        try:
            self._fingerprint.require_untouched()
            if difference := self._other_binary(self._reference, has_changes=False):
                raise InputError(
                    f"the program changed while the study was running: {difference}",
                    f"{_UNLISTED} Put it back and resume, which makes the latest trials again, "
                    "or start another study with --study NAME.",
                )
        except InputError:
            self._records.return_to(self._checked)
            raise
        self._checked, self._unchecked_trials = now, 0

    def _changed_region(self) -> str | None:
        now = {region.name: region.length for region in self._harness.goal.regions}
        for region in self._records.study.goal.regions:
            if now.get(region.name, region.length) != region.length:
                return f"the region {region.name} had {region.length:,} bytes, and has {now[region.name]:,}"
        return None

    def _other_binary(self, trials: Sequence[Trial], has_changes: bool) -> str | None:
        """In words, how the first of `trials` that builds differently today does so."""
        for trial in trials:
            what = "the reference build" if trial in self._reference else f"the point {trial.uid[:8]}"
            if (built := self._rebuilt(trial)) is None:
                # With no known change, the fault is the tools', which the next build reports.
                return f"{what} fails now" if has_changes else None
            if built.binary.hash == trial.binary:
                continue
            if (size := self._records.size_of(trial.binary or "")) != built.binary.size:
                return f"{what} had {size:,} bytes, and has {built.binary.size:,}"
            if has_changes or self._builds_repeatably(trial, built):
                return f"{what} gives another binary"
        return None

    def _builds_repeatably(self, trial: Trial, built: Built) -> bool:
        """One that stamps the time into its binary does not."""
        if self._is_repeatable:
            time.sleep(1)
            again, builds = self._rebuilt(trial), self._harness.builder.builds.values()
            same = not again or again.binary.hash == built.binary.hash
            self._is_repeatable = same and all(build.has_repeatable_rules() for build in builds)
            if not self._is_repeatable:
                self._harness.notify(Notice(_UNREPEATABLE))
        return self._is_repeatable

    def _rebuilt(self, trial: Trial) -> Built | None:
        return image_of(self._harness.builder.build(trial.candidate, afresh=True))


def _refusal(study: str, changes: Sequence[str], hint: str = "") -> InputError:
    more = [f"and {len(changes) - _MOST_SHOWN} more"] if len(changes) > _MOST_SHOWN else []
    problem = f"the study '{study}' cannot go on, as it was begun with something else:"
    fix = f"Put that back, start another study with --study NAME, or drop this one: flagopt delete {shlex.quote(study)}"
    return InputError("\n  ".join([problem, *changes[:_MOST_SHOWN], *more]), f"{hint} {fix}".strip())
