"""How to put an artifact to work: by the project's own tests, or by a run or a driver to fill in."""

from collections.abc import Sequence

from flagopt.model.events import Notify, Stage
from flagopt.workflows.init.draft import Alternative, RunPlan
from flagopt.workflows.init.driver import driver_for
from flagopt.workflows.init.first_build import FirstBuild
from flagopt.workflows.init.products import Product
from flagopt.workflows.init.runs import DraftRun, RunDrafter, TriedRun
from flagopt.workload.manifest import RunTable

_MOST_TRIED = 8
_MOST_OFFERED = 40
_SHORTEST_SECONDS = 0.02
_FILL_IN_THE_RUN = "Give the program args and inputs under [run.default]"


def plan_for_program(program: Product, tests: Sequence[DraftRun], drafter: RunDrafter, notify: Notify) -> RunPlan:
    if program.compiler.target == "none":
        return RunPlan()
    tried = _try([each for each in tests if each.program == program], drafter, notify)
    passing = _longest_first(tried)
    alternatives = _alternatives(tests, tried, drafter, {each.program: "artifact" for each in tests})
    if passing:
        return RunPlan(_tables(passing), alternatives=alternatives, remarks=_remarks_on(passing[0]))
    (plain,) = _try([DraftRun("default", program, RunTable())], drafter, notify)
    if plain.problem:
        remark = f"Without arguments, {program.name} {plain.problem}."
        return RunPlan(alternatives=alternatives, remarks=[remark], to_do=_FILL_IN_THE_RUN)
    to_do = _FILL_IN_THE_RUN if (plain.seconds or 0) < _SHORTEST_SECONDS else None
    return RunPlan(_tables([plain]), alternatives=alternatives, remarks=_remarks_on(plain), to_do=to_do)


def plan_for_library(
    library: Product, build: FirstBuild, tests: Sequence[DraftRun], drafter: RunDrafter, notify: Notify
) -> RunPlan:
    """A test that calls much of the library drives it until the user has a driver of their own."""
    driver = driver_for(library, build)
    uses = {each: count for each in build.products if each.is_program and (count := each.use_of(library))}
    drivers = sorted(uses, key=lambda each: -uses[each])
    tried: list[TriedRun] = []
    for program in drivers:
        if len(tried) < _MOST_TRIED and not _longest_first(tried):
            tried += _try([each for each in tests if each.program == program], drafter, notify)
    keys = {each.program: "driver" if each.program in uses else "artifact" for each in tests}
    alternatives, files = _alternatives(tests, tried, drafter, keys), {driver.name: driver.text}
    own_driver = {"driver": [driver.name], "cflags": driver.cflags, "ldflags": driver.ldflags}
    if passing := _longest_first(tried):
        name = passing[0].draft.program.name
        remarks = [f"The project's test {name} drives the library.", *_remarks_on(passing[0])]
        remarks.append(f"For work of your own, fill in {driver.name}, and swap the comments under [build].")
        return RunPlan(
            _tables(passing),
            build={"driver": name},
            spare=own_driver,
            alternatives=alternatives,
            files=files,
            remarks=remarks,
        )
    names = ", ".join(each.name for each in drivers[:6])
    remarks = [f"The driver may also be a program of the project's that uses the library: {names}"] if drivers else []
    return RunPlan(
        build=own_driver, alternatives=alternatives, files=files, remarks=remarks, to_do=f"Fill in {driver.name}"
    )


def _try(tests: Sequence[DraftRun], drafter: RunDrafter, notify: Notify) -> list[TriedRun]:
    tried = []
    for draft in tests[:_MOST_TRIED]:
        notify(Stage(f"trying the run '{draft.name}' of {draft.program.name}"))
        tried.append(drafter.tried(draft))
    return tried


def _longest_first(tried: Sequence[TriedRun]) -> list[TriedRun]:
    """Those that passed. Runs too short to time keep the project's order."""
    passing = (each for each in tried if not each.problem)
    return sorted(passing, key=lambda each: (each.draft.should_fail, -max(each.seconds or 0, _SHORTEST_SECONDS)))


def _tables(passing: Sequence[TriedRun]) -> dict[str, RunTable]:
    return {each.draft.name: each.draft.table for each in passing}


def _remarks_on(tried: TriedRun) -> list[str]:
    name = tried.draft.name
    if tried.seconds is None:
        return [f"The run '{name}' has not been tried, as the program is for another machine."]
    if tried.seconds < _SHORTEST_SECONDS:
        return [f"The run '{name}' takes only {tried.seconds * 1000:.0f} ms. To tune for speed, give it more work."]
    return []


def _alternatives(
    tests: Sequence[DraftRun], tried: Sequence[TriedRun], drafter: RunDrafter, keys: dict[Product, str]
) -> list[Alternative]:
    """`keys` says whether each program would be the artifact or the driver."""
    problems = {each.draft.name: each.problem for each in tried}
    left = [each for each in tests if problems.get(each.name, "not tried")][:_MOST_OFFERED]
    return [
        Alternative(each.name, {keys[each.program]: each.program.name}, each.table, problems.get(each.name))
        for each in map(drafter.with_inputs, left)
    ]
