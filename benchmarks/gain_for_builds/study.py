"""One study in a process of its own, which prints its record. An earlier release can run this file too."""

import json
import os
import sys
from contextlib import ExitStack
from unittest.mock import patch

import flagopt
from flagopt.model.events import TrialFinished


def main(root: str, goal: str, options: dict, peer: bool) -> None:
    curve, trials, answered = [], [], []

    def note(event) -> None:
        if getattr(event, "text", "").startswith("So far"):
            answered.append(round(sum(os.times()[:4]), 1))
        if isinstance(event, TrialFinished):
            trials.append(event.trial.number)
            if not curve or event.best != curve[-1][1]:
                curve.append((round(sum(os.times()[:4]), 1), dict(event.best)))

    with ExitStack() as stack:
        if peer:
            from benchmarks.search.peers import OpenTuner

            # Under the name of another strategy, so that nothing is scouted for it. No flags are dropped either.
            options["strategy"] = "random"
            stack.enter_context(patch("flagopt.workflows.tune._examine"))
            stack.enter_context(patch("flagopt.search.ask_tell.strategy_class", lambda _: OpenTuner))
        result = flagopt.tune(root, goal, jobs=1, notify=note, **options)
    record = {"seconds": round(sum(os.times()[:4]), 1), "trials": len(trials), "own": {}, "points": {}, "curve": curve}
    for name in goal.split(","):
        point, record["own"][name] = result.pick(name), result.baselines[0].values[name]
        record["points"][name] = {"flags": point.flags, "files": dict(point.files), "value": point.values[name]}
        record["points"][name]["worth"] = dict(point.worth)
    print(json.dumps(record | {"first_answer": answered}))


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
