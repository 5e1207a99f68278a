"""Everything that a run writes is as the reference wrote it, but for what the reference itself does not repeat."""

import json
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from flagopt.guards.output.comparison import abnormal_end, agree, by_command, first_difference, stderr_tail, texts_of
from flagopt.guards.output.masks import MASKED, Mask, masked, masks_for
from flagopt.model.errors import InputError
from flagopt.model.guards import GuardRecord
from flagopt.model.run import STDERR, STDOUT, Execution, Run
from flagopt.model.trial import Failure, Status

_MOST_STAMP_BYTES = 64
_MOST_VARYING_LINES = 200
_WHY = "Outputs are compared to catch wrong code, so they must repeat."


class OutputGuard:
    """For one run. Its results are stdout and the declared outputs, in which only timings may vary unasked.

    From stderr and the other files that it writes, whatever varies between runs of the reference is left out.
    """

    def __init__(self, run: Run, reference: Execution, reads_clock: bool = False) -> None:
        self._run, self._reference, self._reads_clock = run, reference, reads_clock
        self._results = (STDOUT, *reference.files) if run.compared is None else run.compared
        self._sees_all = run.compared is None and reference.written is not None
        self._masks: dict[str, list[Mask]] = defaultdict(list)
        self._forms: dict[str, set[bytes]] = defaultdict(set)
        """Of lines that come and go, with each figure taken out."""
        self._offsets: dict[str, set[int]] = defaultdict(set)
        self._left_out: set[str] = set()
        self._names_vary = False
        self._lock = threading.RLock()

    def judge(self, execution: Execution, tolerance: float | None = None) -> Failure | None:
        if failure := abnormal_end(execution):
            return failure
        if execution.code != self._reference.code:
            said = f"exit status {execution.code}, not {self._reference.code}{stderr_tail(execution)}"
            return Failure(Status.WRONG_OUTPUT, said)
        if self._run.check:
            return by_command(execution, self._reference, self._run)
        for name, actual, expected in self._differences(execution, tolerance):
            if actual is None or expected is None:
                return Failure(Status.WRONG_OUTPUT, f"{name} was {'not written' if actual is None else 'written too'}")
            return Failure(Status.WRONG_OUTPUT, f"{name} differs {first_difference(actual, expected)}")
        return None

    def learn(self, again: Execution, seen: str) -> None:
        """From another run of the reference. If its results vary, the error begins with `seen`."""
        if self._run.check or again.code != self._reference.code or abnormal_end(again):
            return
        with self._lock:
            for name, _, _ in list(self._differences(again)):
                first, second = (self._wanted(each, name) for each in (self._reference, again))
                masks = masks_for(first, second) if first and second else []
                if name not in self._results:
                    self._leave_out(name, first, second, masks)
                elif self._reads_clock and masks and all(each.is_timing for each in masks):
                    self._masks[name] += masks
                else:
                    raise self.varying(seen, again)

    def allow_timings(self, wrong: Execution) -> None:
        """A coarse timing may be the same in every run of the reference, and another for a faster candidate."""
        if not self._reads_clock or self._run.check or wrong.code != self._reference.code:
            return
        with self._lock:
            pairs = {name: self._masks_between(name, wrong) for name, _, _ in self._differences(wrong)}
            if not all(masks and all(each.is_timing for each in masks) for masks in pairs.values()):
                return
            if pairs.keys() & set(self._results):
                raise self.varying("the program seems to print the time", wrong)
            for name, masks in pairs.items():
                self._masks[name] += masks

    def varying(self, seen: str, again: Execution) -> InputError:
        failure, table = self.judge(again), f"[run.{self._run.name.partition('/')[0]}]"
        problem = f"{seen}: {failure.diagnostic}" if failure else seen
        if not (masks := self.masks_against(again)):
            fixes = f"leave out what varies with mask, ignore-lines or compare under {table}"
            return InputError(
                problem, f"{_WHY} Fix the program's seeds, or {fixes}, or judge it with a check of your own."
            )
        patterns = (*self._run.mask, *(each.pattern for each in masks))
        advice = [
            f"{_WHY} This varies, where the dots are:",
            *(f"    {each.line}" for each in masks),
            f"If that is a time, an address or the like, and no result, put this under {table}:",
            f"    mask = [{', '.join(map(_in_toml, patterns))}]",
        ]
        return InputError(problem, "\n".join(advice))

    def masks_against(self, again: Execution) -> list[Mask]:
        """Those that would make the results of two runs agree, if any would."""
        names = (name for name, _, _ in self._differences(again) if name in self._results)
        found = [self._masks_between(name, again) for name in names]
        is_sound = all(found) and again.code == self._reference.code and not self._run.check
        return list({each.pattern: each for masks in found for each in masks}.values()) if is_sound else []

    def differs_in_results(self, again: Execution) -> bool:
        return any(name in self._results for name, _, _ in self._differences(again))

    def compared(self, results: bool = True) -> list[bytes]:
        """What the reference wrote that candidates are held to, with its `results` or without."""
        names = (name for name in self._names(self._reference) if results or name not in self._results)
        return [] if self._run.check else [text for name in names if (text := self._steady(self._reference, name))]

    @property
    def compares_anything(self) -> bool:
        """The words round a masked figure are no result."""
        lines = (line for text in self.compared() for line in text.splitlines())
        return bool(self._run.check) or any(re.search(rb"\d" if MASKED in line else rb"\S", line) for line in lines)

    @property
    def left_out(self) -> list[str]:
        """In words."""
        with self._lock:
            return [
                *(f"'{each.line.strip()}' in {name}" for name, masks in self._masks.items() for each in masks),
                *(f"lines of {name} that come and go" for name, forms in self._forms.items() if forms),
                *(f"{len(offsets)} bytes of {name}" for name, offsets in self._offsets.items() if offsets),
                *sorted(self._left_out),
            ]

    def _leave_out(self, name: str, first: bytes | None, second: bytes | None, masks: list[Mask]) -> None:
        """As little as will do."""
        if first is None or second is None:
            self._names_vary = True
            self._left_out |= {name} if first is not None else set()
        elif masks:
            self._masks[name] += masks
        elif b"\0" in first and len(first) == len(second):
            offsets = {at for at, pair in enumerate(zip(first, second, strict=True)) if pair[0] != pair[1]}
            self._offsets[name] |= offsets if len(offsets) <= _MOST_STAMP_BYTES else set()
        elif b"\0" not in first:
            ours, theirs = Counter(first.splitlines()), Counter(second.splitlines())
            forms = set(map(_form, (*(ours - theirs), *(theirs - ours))))
            self._forms[name] |= forms if len(forms) <= _MOST_VARYING_LINES else set()
        if first is not None and second is not None and self._normal(first, name) != self._normal(second, name):
            self._left_out.add(name)

    def _masks_between(self, name: str, execution: Execution) -> list[Mask]:
        """Beyond those that it has."""
        first, second = (self._wanted(each, name) or b"" for each in (self._reference, execution))
        return [each for each in masks_for(first, second) if each.pattern not in self._patterns(name)]

    def _patterns(self, name: str) -> list[str]:
        return [*self._run.mask, *(each.pattern for each in self._masks[name])]

    def _names(self, execution: Execution) -> list[str]:
        if not self._sees_all:
            return list(self._results)
        others = (STDERR, *(self._reference.written or ()), *(() if self._names_vary else execution.written or ()))
        return [name for name in dict.fromkeys((*self._results, *others)) if name not in self._left_out]

    def _differences(
        self, execution: Execution, tolerance: float | None = None
    ) -> Iterator[tuple[str, bytes | None, bytes | None]]:
        for name in self._names(execution):
            with self._lock:
                actual, expected = self._steady(execution, name), self._steady(self._reference, name)
            if actual is None or expected is None or not agree(actual, expected, tolerance or self._run.tolerance):
                yield name, actual, expected

    def _wanted(self, execution: Execution, name: str) -> bytes | None:
        """Without the lines that the manifest ignores."""
        text, patterns = texts_of(execution).get(name), [re.compile(each.encode()) for each in self._run.ignore]
        if not (text and patterns):
            return text
        lines = text.splitlines(True)
        return b"".join(line for line in lines if not any(each.search(line.rstrip(b"\r\n")) for each in patterns))

    def _steady(self, execution: Execution, name: str) -> bytes | None:
        text = self._wanted(execution, name)
        return text and self._normal(text, name)

    def _normal(self, text: bytes, name: str) -> bytes:
        if offsets := self._offsets[name]:
            blanked = bytearray(text)
            for at in (at for at in offsets if at < len(text)):
                blanked[at] = 0
            return bytes(blanked)
        if forms := self._forms[name]:
            text = b"\n".join(line for line in text.splitlines() if _form(line) not in forms)
        return text if b"\0" in text else masked(text, self._patterns(name))


def output_record(guards: Sequence[OutputGuard]) -> GuardRecord:
    """For all of a study's runs."""
    count = sum(each.compares_anything for each in guards)
    runs = f"{count} runs" if count > 1 else "its run"
    coverage = f"Gives your build's output in {runs}." if count else "No output was compared, only the exit status."
    left_out = ", ".join(dict.fromkeys(name for each in guards for name in each.left_out))
    findings = (f"Not compared, as it varies between runs of your build: {left_out}.",) if left_out else ()
    return GuardRecord(coverage, findings, {"compared": bool(count)})


def _form(line: bytes) -> bytes:
    return re.sub(rb"\d+", b"0", line)


def _in_toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if "'" in text or not text.isprintable() else f"'{text}'"
