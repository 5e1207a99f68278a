import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flagopt.guards.output.variation import patterns_for


@pytest.mark.parametrize(
    ("first", "second", "later", "pattern"),
    [
        ("Iterations/Sec   : 812.5", "Iterations/Sec   : 790.1", "Iterations/Sec   : 1e+03", r"^Iterations/Sec\s+:"),
        ("sum of times  9 ms", "sum of times 12 ms", "sum of times 1,300 ms", "^sum of times"),
        ("sum  9 ms", "sum 12 ms", "sum 130 ms", r"^sum\s*[\w.,+-]+ ms$"),
        ("Sat Dec 26 23:59:58 2026", "Sat Dec 26 23:59:59 2026", "Fri Jan  1 00:00:01 2027", None),
        ("[0x7ffe10] (x*y)", "[0x7ffe20] (x*y)", "[0xabcdef] (x*y)", None),
    ],
)
def test_a_pattern_covers_later_values_and_no_steady_line(first, second, later, pattern):
    (found,) = patterns_for(f"sum 42\r\n{first}\r\n".encode(), f"sum 42\r\n{second}\r\n".encode())
    assert (found.line, found.pattern) == (first, pattern or found.pattern)
    assert re.search(found.pattern, later)
    assert not re.search(found.pattern, "sum 42")


@given(st.text(st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from(" \t"), max_size=30))
def test_a_pattern_matches_its_own_line_as_bytes(line):
    for found in patterns_for(f"{line}\n".encode(), b""):
        assert re.search(found.pattern.encode(), line.encode())


def test_binary_or_wholly_different_output_gets_no_pattern():
    assert not patterns_for(b"\0\1", b"\0\2")
    assert not patterns_for(b"", "".join(f"{letter * 3}\n" for letter in "ghijklmnopqrstuvwxyz").encode())
