"""`flagopt sweep`: given flag sets, measured at each value of one define or variable."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from flagopt.evaluation.confirmation import measured
from flagopt.evaluation.evaluator import Evaluator
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.model.candidate import Define, Flags
from flagopt.model.errors import InputError, unknown
from flagopt.model.events import Notify, Started
from flagopt.model.report import Swept
from flagopt.model.run import Case
from flagopt.model.settings import Settings
from flagopt.model.trial import Failure
from flagopt.preflight.calibration import Calibrator
from flagopt.workload.workload import Workload

MAX_POINTS = 1_000_001


def run_sweep(
    settings: Settings,
    name: str | None,
    span: tuple[int | None, int | None, int | None],
    flag_sets: Sequence[Flags],
    notify: Notify,
) -> Iterator[Swept]:
    """`span` is a start, stop and step that replace the manifest's. Each value has a reference output of its own."""
    with open_harness(resolve(settings, notify=notify)) as harness:
        builder, workload = harness.builder, harness.workloads[0]
        name, values = _values(workload, name, span)
        notify(Started(harness.name, harness.context(), harness.goal))
        is_define = name in workload.manifest.define
        for value in map(str, values):
            define = Define(name, value).words if is_define else ()
            cases = harness.cases if is_define else [_with_variable(case, name, value) for case in harness.cases]
            reference = builder.build(builder.candidate((*builder.reference_flags, *define)))
            if isinstance(reference, Failure):
                raise InputError(
                    f"{harness.name} does not build with {name}={value}:\n{reference.diagnostic}", "Fix that first."
                )
            measurer = Calibrator(harness.pool, harness.goal, cases, reference, reference, harness.meter).calibrate()
            candidates = [builder.candidate((*flags, *define)) for flags in flag_sets]
            trials = measured(Evaluator(harness, measurer), candidates)
            yield from (Swept(name, value, trial, harness.goal) for trial in trials)


def _with_variable(case: Case, name: str, value: str) -> Case:
    """A repeat variable that is swept is no longer calibrated."""
    run = case.run
    return replace(
        case, run=replace(run, env={**run.env, name: value}, repeat=None if run.repeat == name else run.repeat)
    )


def _values(
    workload: Workload, name: str | None, span: tuple[int | None, int | None, int | None]
) -> tuple[str, Sequence[object]]:
    manifest = workload.manifest
    tables = {**manifest.variable, **manifest.define}
    name = name or next((key for key, table in tables.items() if table.start is not None), next(iter(tables), ""))
    if name not in tables:
        error = unknown("define or variable", name, tables, f"in {workload.path}")
        raise InputError(error.problem, f"{error.fix} Declare one as [variable.NAME], with start, stop and step.")
    table = tables[name]
    declared = (table.min, table.max) if table.start is None else (table.start, table.stop)
    start, stop, step = (
        own if given is None else given for given, own in zip(span, (*declared, table.step), strict=True)
    )
    if start is None or stop is None:
        return name, table.choices
    if not step or step < 0 or not 0 <= (stop - start) // step < MAX_POINTS:
        raise InputError(
            f"cannot sweep {name} from {start} to {stop} in steps of {step}",
            f"Give a start no greater than the stop, and a step above zero that makes at most {MAX_POINTS:,} values.",
        )
    return name, range(start, stop + 1, step)
