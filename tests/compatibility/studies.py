"""The studies that a release records, and how their results are read. Only the public API is used."""

import csv
import io
import json
from contextlib import suppress

import flagopt

ON_ARM = {"target": "qemu-arm", "jobs": 1}
SMALL = ON_ARM | {"space": "small.toml"}
NOT_RUN = {"target": "none", "cc": "arm-none-eabi-gcc"}
QUICK = SMALL | {"skip_baselines": True}
PER_FILE = {
    "7ae2e0c": SMALL | {"workload": "project", "per_file": True},
    "2918c8e": QUICK | {"workload": "project", "per_file": True, "space": "two-levels.toml"},
}
TUNED = {
    "tuned": ON_ARM | {"workload": "sums", "trials": 5, "seed": 3, "strategy": "random", "skip_baselines": True},
    "per-file": PER_FILE["2918c8e"] | {"trials": 2},
    "noisy": QUICK | {"workload": "sums", "trials": 3, "target": "jittery", "strategy": "guessing"},
    "make": QUICK | {"workload": "make", "trials": 2},
    "firmware": QUICK | {"workload": "firmware", "objectives": "size", "trials": 2, **NOT_RUN},
    "cortex-m": QUICK | {"workload": "sums", "trials": 1, "target": "cortex-m", "cpu": "cortex-m4"},
    "cortex-a72": QUICK | {"workload": "knobs", "trials": 1, "cpu": "cortex-a72", "space": "one-level.toml"},
}
"""What `record.py` stores. The older recording has studies of its own."""
SUSAN = ON_ARM | {"workload": "susan", "trials": 20, "seed": 1}
_CANDIDATES = ("search", "imported", "external")
_OF_A_TRIAL = "uid number origin parent status diagnostic flags files variables profile binary checked values intervals"


def interrupted_after(trials, function, /, **arguments):
    """Call `function`, and press Ctrl-C once its study has that many trials."""

    def notify(event):
        if getattr(event, "done", 0) >= trials:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        function(**arguments, notify=notify)


def described(trials):
    fields = [{name: getattr(trial, name) for name in _OF_A_TRIAL.split()} for trial in trials]
    return json.loads(json.dumps(fields, default=dict))


def results(name, db):
    """All that a user can read of a study, as JSON."""
    result = flagopt.load(name, db=db)
    flags = None
    with suppress(flagopt.InputError):  # Not every front fits on plain command lines.
        flags = result.export("flags")
    rows = csv.DictReader(io.StringIO(result.export("csv", all=True)))
    return {
        "trials": described(each for each in result.trials() if each.origin in _CANDIDATES),
        "front": described(result.front),
        "baselines": described(result.baselines),
        "gains": {metric: [gain.baseline.uid, gain.ratio, gain.significant] for metric, gain in result.gains.items()},
        "picks": {each: result.pick(each).uid for each in ("balanced", *result.gains)},
        "json": json.loads(result.export("json")),
        "json --all": json.loads(result.export("json", all=True)),
        "csv --all": [row for row in rows if row["origin"] in _CANDIDATES],
        "flags": flags,
    }


def seeded_susan(db):
    """What follows the search is left out: it takes as long again, and stops by the clock."""
    interrupted_after(SUSAN["trials"], flagopt.tune, **SUSAN, db=db)
    result = flagopt.load(db=db)
    trials = (*result.baselines, *result.trials())
    return [{"flags": " ".join(t.flags), "status": t.status, "values": _repeatable(t.values)} for t in trials]


def _repeatable(values):
    """With -flto, an object holds the path of its source, so its size depends on where flagopt is installed."""
    return {name: value for name, value in values.items() if name not in ("compile-time", "object-size")}
