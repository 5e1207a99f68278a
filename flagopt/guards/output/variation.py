"""Output that differs between two correct runs: which lines vary, and the `ignore-lines` that leave them out."""

import calendar
import json
import re
from collections import Counter
from dataclasses import dataclass

from flagopt.guards.output.comparison import differences, judge
from flagopt.model.errors import InputError
from flagopt.model.run import Execution, Run

MOST_PATTERNS = 12
_LONGEST_LINE = 400
_DATE_WORDS = "|".join(
    filter(None, (*calendar.day_name, *calendar.month_name, *calendar.day_abbr, *calendar.month_abbr))
)
_FIGURE = re.compile(
    rf"(\b0x[0-9a-fA-F]+|\b(?=[a-f]*\d)[0-9a-f]{{4,}}\b(?![.,]\d)|\d+(?:[.,]\d+)*(?:e[-+]\d+)?|\b(?:{_DATE_WORDS})\b)"
)
_SPECIAL = re.compile(r"[\\.^$*+?()\[\]{}|]")
_TIMING = re.compile(
    r"\d\s*([mnuµ]?s|[mnu]?secs?|(milli|micro|nano)?seconds?|ticks)\b|/s(ec)?\b|per sec|elapsed|\btook\b|\d:\d\d:\d\d"
    r"|\b(time|ticks|duration)\b[^\d]{0,12}\d",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class VaryingLine:
    line: str
    pattern: str

    @property
    def is_timing(self) -> bool:
        return bool(_TIMING.search(self.line))


def varying_lines(execution: Execution, reference: Execution, run: Run) -> list[VaryingLine]:
    """Empty unless ignoring a few lines would make the two runs agree."""
    if run.check or execution.code != reference.code or execution.timed_out:
        return []
    found = [patterns_for(each.expected, each.actual or b"") for each in differences(execution, reference, run)]
    return list({each.pattern: each for lines in found for each in lines}.values()) if all(found) else []


def only_figures_vary(execution: Execution, reference: Execution, run: Run) -> bool:
    pairs = differences(execution, reference, run)
    same_words = all(differ_in_figures_only(each.expected, each.actual or b"") for each in pairs)
    return same_words and bool(varying_lines(execution, reference, run))


def varying_output_error(seen: str, execution: Execution, reference: Execution, run: Run) -> InputError:
    """`seen` says which two runs differed."""
    failure, table = judge(execution, reference, run), f"[run.{run.name.partition('/')[0]}]"
    problem = f"{seen}: {failure.diagnostic}" if failure else seen
    why = "Outputs are compared to catch wrong code, so they must repeat."
    if not (lines := varying_lines(execution, reference, run)):
        return InputError(
            problem,
            f"{why} Fix the program's seeds, or leave out what varies with ignore-lines or compare under {table}, "
            "or judge the output with a check of your own.",
        )
    patterns = [*run.ignore, *(each.pattern for each in lines)]
    advice = [
        f"{why} {'These lines vary' if len(lines) > 1 else 'This line varies'}:",
        *(f"    {each.line}" for each in lines),
        f"If that is a time, an address or the like, put this under {table}:",
        f"    ignore-lines = [{', '.join(map(_in_toml, patterns))}]",
    ]
    said = reference.stdout.decode(errors="replace").splitlines()
    if not reference.files and not any(line and not any(re.search(p, line) for p in patterns) for line in said):
        advice.append(
            "Only the exit status would then be checked, so have the program print its result on another line."
        )
    return InputError(problem, "\n".join(advice))


def _in_toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if "'" in text or not text.isprintable() else f"'{text}'"


def patterns_for(first: bytes, second: bytes) -> list[VaryingLine]:
    """One line for each pattern. Empty if the outputs are not text, or differ too widely for a few patterns."""
    ours, theirs = (Counter(text.decode(errors="replace").splitlines()) for text in (first, second))
    steady = list(ours & theirs)
    found: list[VaryingLine] = []
    for line in (*(ours - theirs), *(theirs - ours)):
        if any(re.search(each.pattern, line) for each in found):
            continue
        is_text = line.expandtabs().isprintable() and "\ufffd" not in line and len(line) <= _LONGEST_LINE
        if not is_text or len(found) == MOST_PATTERNS:
            return []
        found.append(VaryingLine(line, _pattern(line, steady)))
    return found


def differ_in_figures_only(first: bytes, second: bytes) -> bool:
    ours, theirs = (_FIGURE.sub("0", text.decode(errors="replace")).split() for text in (first, second))
    return ours == theirs


def _pattern(line: str, steady: list[str]) -> str:
    """The words before the first figure, or the whole line's form if those begin other lines too."""
    literals = _FIGURE.split(line)[::2]
    start = f"^{_escaped(literals[0].rstrip())}"
    if sum(map(str.isalpha, literals[0])) >= 3 and not any(re.search(start, other) for other in steady):
        return start
    # A figure may be padded to a width, so the spaces before it vary with it.
    return (
        "^" + r"\s*[\w.,+-]+".join([*(_escaped(each.rstrip()) for each in literals[:-1]), _escaped(literals[-1])]) + "$"
    )


def _escaped(text: str) -> str:
    """`re.escape` also escapes spaces, which makes a pattern hard to read."""
    return re.sub(r"\s{2,}|\t", r"\\s+", _SPECIAL.sub(r"\\\g<0>", text))
