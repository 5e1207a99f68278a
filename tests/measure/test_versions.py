"""A model's version follows the cycles that it gives, so that a study never mixes the cycles of two."""

import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from flagopt.measure.cycles import catalogue, loop_model
from flagopt.measure.cycles.catalogue import modelled_core, modelled_cpus
from flagopt.measure.cycles.cortex_m import model as cortex_m

VERSIONS = {
    "cortex-a7": "794763d2",
    "cortex-a53": "814e79ac",
    "cortex-a55": "ab9817e3",
    "cortex-a72": "9815674a",
    "cortex-a76": "87a8849b",
}
CORTEX_M_VERSIONS = {
    None: "57315593",
    "cortex-m0": "549428f5",
    "cortex-m0plus": "7a5f8f95",
    "cortex-m0.small-multiply": "45bfbd72",
    "cortex-m0plus.small-multiply": "8a81330a",
    "cortex-m3": "beac90de",
    "cortex-m4": "e630d09e",
}


def fresh_version(arch, cpu):
    return modelled_core.__wrapped__(arch, cpu).version


def test_the_models_have_the_versions_that_stored_studies_hold():
    for arch in ("arm", "aarch64"):
        assert {(cpu, modelled_core(arch, cpu).version) for cpu in modelled_cpus(arch)} <= VERSIONS.items()
    assert {table: cortex_m.version(table) for table in (None, *cortex_m.timings())} == CORTEX_M_VERSIONS


def test_a_change_to_any_row_of_a_table_makes_a_new_version(monkeypatch):
    table = tomllib.loads((Path(catalogue.__file__).with_name("cores") / "cortex-a72.toml").read_text())
    unnoticed = []
    for group, row in table["timings"].items():
        slower = table | {"timings": table["timings"] | {group: row | {"unit": "load", "busy": 99}}}
        monkeypatch.setattr(tomllib, "loads", lambda _, slower=slower: slower)
        if all(fresh_version(arch, "cortex-a72") == VERSIONS["cortex-a72"] for arch in ("arm", "aarch64")):
            unnoticed.append(group)
    assert unnoticed == []


@pytest.mark.parametrize("table", ["cortex-m0.small-multiply", "cortex-m3", "cortex-m4"])
def test_a_change_to_any_timing_of_a_cortex_m_makes_a_new_version(table, monkeypatch):
    timing = cortex_m.timings()[table]
    for kind, cycles in timing.cycles.items():
        monkeypatch.setitem(cortex_m.timings(), table, replace(timing, cycles=timing.cycles | {kind: cycles + 1}))
        assert cortex_m.version.__wrapped__(table) != CORTEX_M_VERSIONS[table], kind


def test_code_that_gives_other_cycles_makes_a_new_version_and_other_code_does_not(monkeypatch):
    find_loops = loop_model.find_loops
    monkeypatch.setattr(loop_model, "find_loops", lambda *given: find_loops(*given)[::-1])
    assert fresh_version("arm", "cortex-a72") == VERSIONS["cortex-a72"]
    monkeypatch.setattr(loop_model, "find_loops", lambda *given: [x for x in find_loops(*given) if len(x.path) == 1])
    assert fresh_version("arm", "cortex-a72") != VERSIONS["cortex-a72"]
