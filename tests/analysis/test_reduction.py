import pytest
from hypothesis import given
from hypothesis import strategies as st

from flagopt.analysis.causes import Kind, cause_of
from flagopt.analysis.reduction import reduce
from flagopt.model.trial import Status


@given(st.sets(st.integers(0, 59), max_size=8))
def test_exactly_what_is_needed_is_kept(needed):
    assert reduce(range(60), needed.issubset) == sorted(needed)


def test_an_item_that_only_undoes_another_goes_with_it():
    assert reduce([1, 2, 3], lambda kept: 3 in kept and (1 in kept or 2 not in kept), lambda _: 0.6) == [3]


def test_tries_grow_with_what_is_kept_and_not_with_what_is_given():
    def tries(count):
        log = []
        reduce(range(count), lambda kept: log.append(1) or {3, 17, 31}.issubset(kept), lambda _: 3 / count)
        return len(log)

    assert tries(400) < 2 * tries(40) < 70


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("cc1: error: section anchors must be disabled when toplevel reorder is disabled", Kind.CONFLICT),
        ("arm-linux-gnueabihf-gcc: error: unrecognized command-line option '-fx'", Kind.CONFLICT),
        ("/tmp/cc1.s: Assembler messages:\n/tmp/cc1.s:9: Error: symbol `.L5' is already defined", Kind.BAD_ASSEMBLY),
        ("a.c:3:1: error: 'x' may be used uninitialized [-Werror=maybe-uninitialized]", Kind.BUILD_ERROR),
        ("a.o: undefined reference to `f'\ncollect2: error: ld returned 1 exit status", Kind.BUILD_ERROR),
    ],
)
def test_a_failed_build_is_told_by_its_message(text, kind):
    assert cause_of(Status.COMPILE_ERROR, text).kind is kind
