"""Quantities as people type and read them."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from flagopt.model.errors import InputError

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_SECONDS |= {f"{word}{s}": _SECONDS[word[0]] for word in "sec second min minute hr hour day".split() for s in ("", "s")}
_DECIMAL_OR_BINARY = {"kb": (10**3, "KiB"), "mb": (10**6, "MiB"), "gb": (10**9, "GiB")}
_BYTES: dict[str, float] = {"b": 1, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_BYTES |= {"k": 2**10, "m": 2**20}  # As in a linker script.
_COUNTS = {"k": 1e3, "m": 1e6, "g": 1e9}
_SUFFIXES: dict[str, dict[str, float]] = {
    "seconds": _SECONDS,
    "bytes": _BYTES,
    "joules": {"j": 1, "mj": 1e-3, "uj": 1e-6},
    "cycles": _COUNTS,
    "instructions": _COUNTS,
}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"


def parse_quantity(text: str, unit: str) -> float:
    """Read '32KiB', '1.5ms' or '30M' as a number of `unit`."""
    suffixes = _SUFFIXES.get(unit, {unit.lower(): 1})
    if unit == "bytes" and re.fullmatch(r"\s*0x[0-9a-f]{1,16}\s*", text.lower()):
        return int(text, 16)
    match = re.fullmatch(rf"\s*(-?{_NUMBER})\s*(\S*)\s*", text.lower())
    if match and unit == "bytes" and match[2] in _DECIMAL_OR_BINARY:
        decimal, binary = _DECIMAL_OR_BINARY[match[2]]
        raise InputError(
            f"'{text.strip()}' may count in thousands or, as a chip's data sheet does, in units of 1,024",
            f"Write {match[1]}{binary} for the data sheet's, or {float(match[1]) * decimal:.0f} for thousands.",
        )
    if match and unit == "bytes" and match[2] in ("", "b") and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", match[1]):
        raise InputError(f"the dot in '{text.strip()}' may mark decimals or thousands", "Write the bytes without it.")
    if not match or (match[2] and match[2] not in suffixes) or not math.isfinite(float(match[1])):
        raise InputError(
            f"cannot read '{text}' as a number of {unit or 'units'}",
            f"Write a number, alone or followed by one of: {', '.join(list(suffixes)[:9])}.",
        )
    return float(match[1]) * suffixes.get(match[2], 1)


def parse_duration(value: str | float) -> float:
    """Read 90, '90s', '10m' or '1h30m' as seconds."""
    text = str(value).lower().strip()
    fix = "Write one above zero, such as 90s, 10m or 1h30m."
    if re.fullmatch(_NUMBER, text):
        parts = [(text, "s")]
    elif re.fullmatch(rf"(?:{_NUMBER} *[a-zµ]+ *){{1,6}}", text):
        parts = re.findall(rf"({_NUMBER}) *([a-zµ]+)", text)
    else:
        parts, fix = [], f"Give each number its unit. {fix}" if re.search(r"\d\D+\d", text) else fix
    units = [_SECONDS.get(unit, math.nan) for _, unit in parts]
    seconds = sum(float(number) * unit for (number, _), unit in zip(parts, units, strict=True))
    if 0 < seconds < math.inf and all(larger > smaller for larger, smaller in pairwise(units)):
        return seconds
    raise InputError(f"cannot read '{value}' as a duration", fix)


def parse_share(text: str) -> float:
    """Read '0.5%' or '0.005' as a fraction."""
    match = re.fullmatch(rf"\s*({_NUMBER})\s*(%?)\s*", text.lower())
    share = float(match[1]) / (100 if match[2] else 1) if match else math.nan
    if not share < (1 if match and match[2] else 0.2):
        raise InputError(f"cannot read '{text}' as a tolerance", "Write a percentage with its sign, as in 0.5%.")
    return share


def parse_gain(text: str) -> float:
    """Read '5%', '0.05' or '1.05x' as a fraction."""
    if match := re.fullmatch(rf"\s*({_NUMBER})\s*([%x×]?)\s*", text.lower()):
        number = float(match[1])
        gain = number / 100 if match[2] == "%" else number - 1 if match[2] else number if number < 1 else math.nan
        if 0 <= gain < math.inf:
            return round(gain, 12)
    raise InputError(f"cannot read '{text}' as a gain", "Write a percentage, as in 5%, or a ratio, as in 1.05x.")


def format_quantity(value: float, unit: str) -> str:
    if unit == "bytes":
        return f"{value:,.0f} B"
    if unit in ("cycles", "instructions"):
        return f"{value:,.0f}"
    if unit in ("seconds", "joules"):
        scale, prefix = next((pair for pair in ((1, ""), (1e-3, "m")) if abs(value) >= pair[0]), (1e-6, "µ"))
        return f"{value / scale:.4g} {prefix}{'s' if unit == 'seconds' else 'J'}"
    return f"{value:.6g} {unit}".rstrip()


def format_duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def format_some(names: Sequence[str], most: int) -> str:
    """As in `a, b and 3 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
