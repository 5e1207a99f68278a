"""Whether verdicts on a real, noisy machine can be believed. Run it on an otherwise idle one."""

import random
import statistics
import subprocess
import time
from pathlib import Path

import flagopt
from benchmarks.common import PROGRAMS, SUSAN, main, report, workload
from flagopt.store.store import open_store

TRIALS = 20


def _fixed_hot_code() -> Path:
    subprocess.run(["gcc", "-O2", "-c", PROGRAMS / "hot.c"], check=True)
    return workload('[build]\nsources = ["cold.c"]\nldflags = ["hot.o"]', "cold.c")


def false_wins() -> None:
    folder, claims, binaries, noise = _fixed_hot_code(), 0, [], []
    for seed in range(20):
        result = flagopt.tune(folder, "time", trials=TRIALS, seed=seed, study=str(seed))
        claims += result.gains["time"].significant
        binaries.append(len({trial.binary for trial in result.candidates()}))
        noise.append(result.report.study.calibration.noise["time"])
    figure = (
        f"{claims} of 20, with {statistics.mean(binaries):.0f} binaries each and {statistics.mean(noise):.1%} noise"
    )
    report("studies that claim a gain where there is none", figure, "1 of 20", claims <= 1)


def true_gain() -> None:
    folder = _fixed_hot_code()
    options = "\n".join(
        f'"{name}" = {{}}' for name in ("-DLESS_WORK", "-funroll-loops", "-fivopts", "-ftree-vectorize")
    )
    Path("space.toml").write_text(f'extends = "none"\nlevels = ["-O1", "-O2", "-O3", "-Os"]\n[options]\n{options}')
    results = [
        flagopt.tune(folder, "time", space="space.toml", trials=TRIALS, seed=seed, study=str(seed))
        for seed in range(10)
    ]
    found = sum(each.gains["time"].significant and "-DLESS_WORK" in each.pick("fastest").flags for each in results)
    for gain, best in ((each.gains["time"], each.pick("fastest")) for each in results):
        print(f"{gain.ratio:.3f}×, {'significant' if gain.significant else 'within the noise'}: {best.label}")
    report("studies that find a true 5% gain", f"{found} of 10", "9 of 10", found >= 9)


def adaptive() -> None:
    """A default study of susan; then every binary of it again, timed ten times by a plain script."""
    result = flagopt.tune("susan", "time", target="local")
    runs_in_a_sample = result.report.study.calibration.runs["corners"]
    with open_store() as store:
        phases = [sample.phase for sample in store.get(None).each_sample() if sample.metric == "time"]
    spent = sum(1 if phase == "warm-up" else runs_in_a_sample for phase in phases)

    flags = {trial.binary: trial.flags for trial in (*result.baselines, *result.trials()) if trial.ok}
    for binary, words in flags.items():
        subprocess.run(["gcc", "-std=c99", *words, SUSAN / "susan.c", "-lm", "-o", binary], capture_output=True)

    def seconds(binary: str) -> float:
        start = time.perf_counter()
        subprocess.run([f"./{binary}", "corners", SUSAN / "scene.pgm", "out.pgm"], stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    def repeated(binaries: list[str], times: int) -> dict[str, float]:
        taken: dict[str, list[float]] = {binary: [] for binary in binaries}
        for turn in range(times):
            for binary in random.Random(turn).sample(list(taken), len(taken)):
                taken[binary].append(statistics.median_low(seconds(binary) for _ in range(runs_in_a_sample)))
        return {binary: statistics.median(values) for binary, values in taken.items()}

    ten = repeated(list(flags), 10)
    ours, theirs = result.pick("fastest").binary, min(ten, key=ten.__getitem__)
    referee = repeated([ours, theirs], 200)
    share, behind = spent / (10 * runs_in_a_sample * len(flags)), referee[ours] / referee[theirs] - 1
    figure = (
        f"{share:.2f} of the runs over {len(flags)} binaries, {phases.count('confirm') / (10 * len(flags)):.2f} in "
        f"confirming, at {result.report.study.calibration.noise['time']:.1%} noise; its winner takes {behind:+.1%}"
    )
    report(
        "adaptive against ten fixed repetitions",
        figure,
        "a third, for the same verdict",
        share <= 1 / 3 and behind < 0.01,
    )


if __name__ == "__main__":
    main({part.__name__: part for part in (false_wins, true_gain, adaptive)})
