"""Patterns for the figures that differ between two right runs. They match a whole line, and mask only their groups."""

import calendar
import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

MASKED = b"\x1a"
_MOST_PATTERNS = 12
_LONGEST_LINE = 2000
_DAY, _MONTH = (f"(?:{'|'.join(filter(None, names))})[a-z]*" for names in (calendar.day_abbr, calendar.month_abbr))
_TIME_OF_DAY = r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?"
_DAY_OF_YEAR = rf"{_MONTH} +\d+ |\d+ {_MONTH} \d+ |\d+[-/]\d+[-/]\d+[T ]"
_DATE = rf"(?:{_DAY},? )?(?:{_DAY_OF_YEAR})?{_TIME_OF_DAY}(?:(?: [A-Z]+)? 20\d\d\b)?"
_UNIT = r" ?(?:[mnuµ]?s(?:ecs?)?|(?:milli|micro|nano)?seconds?)\b"
_NUMBER = r"\d+(?:[.,]\d+)*(?:e[-+]\d+)?"
_HEX = r"\b0x[0-9a-fA-F]+|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{4,}\b(?![.,]\d)"
_FIGURE = re.compile(rf"({_DATE}|{_HEX}|{_NUMBER}(?:{_UNIT})?)")
_BEFORE_A_TIMING = re.compile(r"(?i)(\b(time|elapsed|took|ticks|duration|secs?|seconds|[mnuµ]s)|/s(ec)?)\b\D{0,12}$")
_AFTER_A_TIMING = re.compile(r"(?i)\s*(ticks\b|\S*/s(ec)?\b|\S+ per sec)")
_SPECIAL = re.compile(r"[\\.^$*+?()\[\]{}|]")


@dataclass(frozen=True)
class Mask:
    pattern: str
    line: str
    """An example, with an ellipsis for what is masked."""
    is_timing: bool = False
    """Whether all that it masks is a date, a duration or a rate."""
    is_figures: bool = True


def masks_for(first: bytes, second: bytes) -> list[Mask]:
    """Empty if the outputs are not text, or differ too widely for a few patterns that hide nothing steady."""
    ours, theirs = (text.decode(errors="replace").splitlines() for text in (first, second))
    if len(ours) != len(theirs):
        return []
    steady = {one for one, other in zip(ours, theirs, strict=True) if one == other}
    found: list[Mask] = []
    for one, other in zip(ours, theirs, strict=True):
        patterns = [each.pattern for each in found]
        if one == other or masked(one.encode(), patterns) == masked(other.encode(), patterns):
            continue
        is_text = all(each.replace("\t", "").isprintable() and "\ufffd" not in each for each in (one, other))
        if not is_text or max(len(one), len(other)) > _LONGEST_LINE or len(found) == _MOST_PATTERNS:
            return []
        fitting = (mask for mask in _masks(one, other) if _fits(mask, one, other, steady))
        if not (mask := next(fitting, None)):
            return []
        found.append(mask)
    return found


def masked(text: bytes, patterns: Iterable[str]) -> bytes:
    """With one mark in place of each group of a pattern, or of its whole match if it has no group."""

    def hide(match: re.Match[bytes]) -> bytes:
        parts, done = [], match.start()
        for start, end in sorted(map(match.span, range(1, 1 + match.re.groups))) or [match.span()]:
            if start >= done:
                parts.append(match.string[done:start])
                done = end
        return MASKED.join([*parts, match.string[done : match.end()]])

    for pattern in (re.compile(each.encode()) for each in patterns):
        text = b"\n".join(pattern.sub(hide, line) for line in text.splitlines())
    return text


def _fits(mask: Mask, one: str, other: str, steady: set[str]) -> bool:
    """A timing that happened to repeat is no reason against its mask."""
    if masked(one.encode(), [mask.pattern]) != masked(other.encode(), [mask.pattern]):
        return False
    return mask.is_timing or not any(map(re.compile(mask.pattern).search, steady))


def _masks(one: str, other: str) -> list[Mask]:
    """The most general comes first."""
    ours, theirs = _FIGURE.split(one), _FIGURE.split(other)
    if [each.split() for each in ours[::2]] == [each.split() for each in theirs[::2]]:
        return [_of_figures(ours, theirs, exact) for exact in (False, True)]
    words, others = (re.split(r"(\W+)", each) for each in (one, other))
    start = _in_common(words, others)
    end = len(words) - _in_common(words[start:][::-1], others[start:][::-1])
    before, after = "".join(words[:start]), "".join(words[end:])
    return [Mask(f"^{_escaped(before)}(.*){_escaped(after)}$", f"{before}…{after}", is_figures=False)]


def _in_common(first: list[str], second: list[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(operator.eq, first, second)))


def _of_figures(ours: list[str], theirs: list[str], exact: bool) -> Mask:
    """Words and figures alternate in both. With `exact`, the steady figures are spelled out."""
    pattern, line, timings = "", "", []
    for before, one, other, after in zip(ours[::2], ours[1::2], theirs[1::2], ours[2::2], strict=False):
        is_date = re.fullmatch(_DATE, one)
        kind = _DATE if is_date else _kind(one, other, exact)
        # A figure may be padded to a width, so the spaces before it vary with it.
        pattern += _escaped(before.rstrip())
        if one == other:
            pattern, line = pattern + rf"\s*{_escaped(one) if exact else kind}", line + before + one
            continue
        pattern, line = pattern + rf"(\s*{kind})", f"{line}{before}…"
        has_words = _BEFORE_A_TIMING.search(before) or _AFTER_A_TIMING.match(after)
        timings.append(bool(is_date or re.search(_UNIT, one) or has_words))
    return Mask(f"^{pattern}{_escaped(ours[-1])}$", line + ours[-1], bool(timings) and all(timings))


def _kind(one: str, other: str, exact: bool) -> str:
    """Possessive, since a long line of figures would otherwise take minutes to fail to match."""
    if re.search(_UNIT, one):
        return r"[\d.,e+-]++ ?(?:µ|[a-z])++"
    if re.fullmatch(_HEX, one) or re.fullmatch(_HEX, other):
        return r"\w++"
    if exact and "." in one:
        return r"\d++\.\d++"
    return r"\d++(?:[.,]\d++)*+(?:e[-+]\d++)?"


def _escaped(text: str) -> str:
    """`re.escape` also escapes spaces, which makes a pattern hard to read."""
    return re.sub(r"\s{2,}|\t", r"\\s+", _SPECIAL.sub(r"\\\g<0>", text))
