"""One study in a process of its own, which prints its record. An earlier release can run this file too."""

import json
import os
import sys
from contextlib import ExitStack
from unittest.mock import patch

import flagopt
from flagopt.model.events import TrialFinished


def main(root: str, goal: str, options: dict, peer: str) -> None:
    curve, firsts = [], []

    def note(event) -> None:
        if isinstance(event, TrialFinished) and (not curve or event.best != curve[-1][1]):
            curve.append((round(sum(os.times()[:4]), 1), dict(event.best)))

    with ExitStack() as stack:
        if peer:
            from benchmarks.search.peers import OpenTuner

            stack.enter_context(patch("flagopt.workflows.tune._examine"))
            stack.enter_context(patch("flagopt.search.ask_tell.strategy_class", lambda _: OpenTuner))
        result = flagopt.tune(root, goal, jobs=1, notify=note, **options)
    seconds = sum(os.times()[:4])
    for name in goal.split(","):
        point = result.pick(name)
        firsts.append({"flags": point.flags, "files": dict(point.files), "value": point.values[name]})
    own = {name: result.baselines[0].values[name] for name in goal.split(",")}
    points = dict(zip(own, firsts, strict=True))
    record = {"seconds": seconds, "trials": len(result.candidates()), "own": own, "points": points, "curve": curve}
    print(json.dumps(record))


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
