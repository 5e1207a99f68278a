"""A change that is meant to alter the search, the spaces or the cycle model shows up here. Any other must not."""

import json

import pytest

from tests.compatibility import studies
from tests.compatibility.comparing import differences

pytestmark = pytest.mark.slow


def test_a_seeded_study_of_susan_gives_the_same_trials(release):
    release.need_its_compilers()
    released, today = json.loads(release.text("susan.json.gz")), studies.seeded_susan("susan.db")
    assert len(today) == len(released)
    assert differences(released, today) == []
