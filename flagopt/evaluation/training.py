"""Profile-guided optimisation: the training run of one candidate."""

from dataclasses import replace
from functools import partial

from flagopt.evaluation.sampling import Measurer
from flagopt.guards.output.comparison import abnormal_end
from flagopt.guards.rejected import unshipped
from flagopt.harness.building import CandidateBuilder
from flagopt.host.files import scratch_folder, write_files
from flagopt.model.candidate import Candidate, pack_counts
from flagopt.model.flags import PROFILE_GENERATE, PROFILE_USE
from flagopt.model.trial import Failure
from flagopt.targets.base import RunJob

_INTO_THE_RUNS_FOLDER = {"GCOV_PREFIX": ".", "GCOV_PREFIX_STRIP": "99"}


def train(builder: CandidateBuilder, measurer: Measurer, candidate: Candidate) -> Candidate | Failure:
    """Counts fit only the control flow that the same flags give, so each candidate is trained by itself."""
    counting = (PROFILE_GENERATE if flag == PROFILE_USE else flag for flag in candidate.flags)
    if isinstance(
        built := unshipped(builder.build(Candidate.of(counting, candidate.files, candidate.variables))), Failure
    ):
        return built
    sources = {f"{index}.gcda": unit.name for index, unit in enumerate(builder.units)}
    counts: dict[str, bytes] = {}
    for expected in measurer.expectations:
        with scratch_folder() as folder:
            write_files(folder, counts)  # A program adds to the counts that it finds.
            run = expected.case.run
            inputs = {**run.inputs, **{name: folder / name for name in counts}}
            run = replace(
                run, inputs=inputs, outputs=(*run.outputs, *sources), env={**run.env, **_INTO_THE_RUNS_FOLDER}
            )
            job = RunJob.of(built.programs[0], run, 3 * expected.timeout)
            execution = measurer.execute(job)[0]
        if failure := abnormal_end(execution):
            measurer.pool.work(partial(measurer.require_passing_reference, expected=expected))
            return replace(failure, diagnostic=f"in training: {failure.diagnostic}")
        counts = {name: data for name in sources if (data := execution.files.get(name))}
    return replace(candidate, profile={sources[name]: pack_counts(data) for name, data in counts.items()})
