"""A build that the tests share is what the compiler would have made."""

from pathlib import Path

import pytest

import flagopt
from flagopt.host import process
from tests.support.firmware import edit, make_project
from tests.support.shared_builds import SharedBuilds

pytestmark = pytest.mark.slow


def measured(folder):
    (point,) = flagopt.measure_flags(folder, "-Os", "size").front
    return point.binary, point.values["size"], point.values["FLASH"]


@pytest.mark.usefixtures("fresh_builds")
def test_a_step_runs_again_only_if_a_file_that_it_reads_has_changed(monkeypatch):
    made, real = [], process.run

    def counting(argv, *limits, **options):
        if "-fno-toplevel-reorder" not in argv:  # The boots' twin names its folder, so it cannot be shared.
            made.extend(word for word in argv if word in ("dsp.c", "-Tlink.ld"))
        return real(argv, *limits, **options)

    monkeypatch.setattr(process, "run", SharedBuilds(Path("builds").absolute(), counting).run)
    first = measured(make_project("one"))
    assert set(made) == {"dsp.c", "-Tlink.ld"}
    made.clear()
    other = make_project("other")
    assert (measured(other), made) == (first, [])
    edit(other / "link.ld", "0x08000000", "0x08004000")
    moved = measured(other)
    assert moved != first and set(made) == {"-Tlink.ld"}
    edit(other / "app.h", "256", "128")
    assert measured(other) != moved and "dsp.c" in made
