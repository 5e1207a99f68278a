"""The options that a study of firmware searches."""

import pytest

from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.model.settings import Resources, Settings
from flagopt.search.study_space import study_space
from tests.support.firmware import edit, make_board, make_project

pytestmark = pytest.mark.slow
FOR_FIRMWARE = {"-Oz", "-flto-partition=none", "-Wl,--sort-section=alignment", "-Wl,--sort-common", "-fmerge-constants"}
NANO, LIBRARY_CALLS = "--specs=nano.specs", "-ftree-loop-distribute-patterns"


def searched(project, *allow):
    with open_harness(resolve(Settings(str(project), objectives=("size",), allow=allow), Resources(1))) as harness:
        return {flag for option in study_space(harness).options for flag in option.flags}


def test_firmware_has_options_of_its_own_each_in_its_safety_class():
    board = make_board()
    assert NANO not in searched(board, "semantics")  # The project has it already, and GCC refuses it twice.
    edit(board / "flagopt.toml", NANO, "")
    safe = searched(board)
    assert FOR_FIRMWARE | {LIBRARY_CALLS} <= safe
    assert not safe & {NANO, "-fmerge-all-constants", "-Wl,--icf=safe"}
    assert {NANO, "-fmerge-all-constants"} <= searched(board, "semantics")


def test_a_freestanding_build_is_not_offered_calls_to_the_library():
    board = make_board()
    edit(board / "flagopt.toml", "-O1", "-O1 -ffreestanding")
    assert LIBRARY_CALLS not in searched(board)


def test_a_flag_of_the_project_is_still_searched_if_its_link_lacks_it():
    flags = searched(make_project())
    assert "-ffunction-sections" in flags and "-Wl,--gc-sections" not in flags
