"""What every guard promises. A new one joins by adding a project that it must refuse to `faults.FAULTS`."""

import json
from dataclasses import asdict

import pytest

from flagopt.compiler.built import Built
from flagopt.guards.base import Occasion
from flagopt.guards.guards import GUARDS, Guards
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.model.settings import Resources, Settings
from tests.guards.faults import FAULTS

pytestmark = pytest.mark.slow


def test_each_guard_has_a_name_of_its_own_and_a_fault():
    assert sorted(guard.name for guard in GUARDS) == sorted(FAULTS)


@pytest.mark.parametrize("name", FAULTS)
def test_a_guard_passes_the_reference_and_gives_a_typed_reason_for_its_fault(name):
    project, flags = FAULTS[name]()
    with open_harness(resolve(Settings(str(project), objectives=("size",)), Resources(1))) as harness:
        builder = harness.builder
        ((workload, guards),) = builder.guards.items()

        def breaches(flags, asked: Guards):
            candidate = builder.candidate((*flags, *asked.flags))
            built = builder.unguarded(workload, candidate, inspect=asked.need_symbols)
            assert isinstance(built, Built), built
            return [each for occasion in Occasion for each in asked.breaches(built, occasion)]

        assert breaches(builder.reference_flags, guards) == []
        found = [each for each in breaches(flags.split(), guards) if each.guard == name]
        assert found and all(each.harm and not each.harm.endswith(".") for each in found)
        assert all(each.symbols for each in found if each.attribute)
        record = asdict(guards.records()[name])
        assert json.loads(json.dumps(record))["state"] == record["state"]
