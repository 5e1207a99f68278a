"""What older releases stored, brought to today's shape as it is loaded. No other module knows an older shape.

Each function takes plain JSON, from a database or from an export, and leaves today's shape as it is. The releases
7ae2e0c and 2918c8e both called themselves 0.1.0, so they go by their commits here. A change to a table's columns
needs an Alembic migration instead.
"""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from flagopt.model.fingerprint import UNKNOWN, fact_key, key_of
from flagopt.model.redaction import public_target
from flagopt.model.study import EXTERNAL
from flagopt.model.trust import Trust

Json = dict[str, Any]

_RUN_SETTINGS = "the manifest's run"
"""Every fingerprint that has English phrases for keys has this one."""
_KEYS = {
    "warm start": "warm_start",
    "per-file": "per_file",
    "the space file": "space_file",
    _RUN_SETTINGS: "run_settings",
    "the compiler's program": "compiler_program",
    "the compiler's own flags": "compiler_flags",
    "defines and variables": "knobs",
}
_SAME_KEYS = """objectives constraints strategy seed meter baselines allow screen pgo space run compiler
    cflags ldflags sources build keep pin release""".split()
_NO_CYCLE_MODEL = "dc937b59"
"""What 7ae2e0c stored for a core that had no model. Such a study holds no cycles to mix with today's."""
# fmt: off
_CORES_WITHOUT_A_NAME = {
    "0xd0d": "cortex-a77", "0xd41": "cortex-a78", "0xd42": "cortex-a78ae", "0xd44": "cortex-x1",
    "0xd46": "cortex-a510", "0xd80": "cortex-a520", "0xd47": "cortex-a710", "0xd4d": "cortex-a715",
    "0xd81": "cortex-a720", "0xd4a": "neoverse-e1", "0xd0c": "neoverse-n1", "0xd49": "neoverse-n2",
    "0xd8e": "neoverse-n3", "0xd40": "neoverse-v1", "0xd4f": "neoverse-v2", "0xd84": "neoverse-v3",
}
"""7ae2e0c knew these by their part numbers, or by the kernel's words."""
# fmt: on
_TRUST_OF_THE_A53 = {"qemu-arm": "compared with a board", "qemu-aarch64": "compared with another model"}
_CXX_DRIVERS = {"gcc": "g++", "cc": "c++", "clang": "clang++"}
_COMPOSED_FROM, _NUMBERS_A_CANDIDATE = 20_000_001, 100


def upgrade_study(study: Json) -> Json:
    fingerprint = upgrade_fingerprint(study["fingerprint"], study["context"]["workload"], study["context"]["run"])
    context = _context(study["context"], fingerprint)
    context |= {"target": public_target(context["target"])}  # Until 0.2.0 it had a command's arguments.
    study = study | {"settings": _settings(study["settings"])}
    return study | {"fingerprint": fingerprint, "context": context, "goal": _goal(study["goal"], context)}


def _settings(settings: Json) -> Json:
    """Until 0.2.0 a limit in KB, MB or GB was taken, and counted in thousands."""

    def in_bytes(found: re.Match[str]) -> str:
        return f"{float(found[1]) * 1000 ** ('kmg'.index(found[2].lower()) + 1):.0f}"

    decimal = re.compile(r"(?i)(?<=[<>=])\s*([\d.]+)\s*([kmg])b\s*$")
    return settings | {"constraints": [decimal.sub(in_bytes, each) for each in settings.get("constraints", ())]}


def upgrade_trial(trial: Json) -> Json:
    if hazard := trial.get("hazard"):  # 2918c8e's name, for at most one breakage, which had no reason of its own.
        trial = trial | {"breakages": [hazard | {"reason": trial.get("diagnostic", "").partition("\n")[0]}]}
    # 2918c8e kept in a composed point's number how many candidates it drew on.
    if trial["origin"] == "composed" and not trial.get("derived_after"):
        return trial | {"derived_after": max(0, trial["number"] - _COMPOSED_FROM) // _NUMBERS_A_CANDIDATE}
    return trial


def upgrade_space(text: str) -> str:
    """7ae2e0c had no `meanings`: it spelled each out in the value's own name, with line breaks between the parts."""
    if not text or "meanings" in (space := json.loads(text)):
        return text
    space["meanings"] = meanings = {}
    for value in (value for option in space["options"] for value in option["flags"]):
        match value.split("\n"):
            case ["+variable", name, *lines]:
                meanings[value] = {"name": name, "value": "\n".join(lines)}
            case ["+file", source, flag]:
                meanings[value] = {"words": flag.split(), "source": source}
            case ["+hot", *sources]:
                space["hot_files"] = sources
            case [flags] if flags.startswith("-fprofile-use "):
                meanings[value] = {"words": flags.split()}
    return json.dumps(space)


def upgrade_export(document: Json) -> Json:
    """A JSON export, but for its trials, which go through `upgrade_trial` once their parts are joined."""
    # 7ae2e0c wrote no setup, and no trust.
    trust = _trust(document, document.get("trust"))
    setup = document.get("setup") or {"cc": "clang" if document["compiler"]["name"] == "clang" else None}
    facts = upgrade_fingerprint(setup.get("facts", {}), document.get("workload", ""), document.get("run", ""))
    document = document | {"setup": setup | {"facts": facts}, "trust": trust}
    if stored := document.get("stored"):
        positions = stored["positions"] if "positions" in stored else stored["places"]
        study, space = upgrade_study(stored["study"]), upgrade_space(stored["space"])
        document["stored"] = stored | {"study": study, "space": space, "positions": positions}
    return document


def upgrade_fingerprint(entries: Mapping[str, str], workload: str, run: str) -> Mapping[str, str]:
    if _RUN_SETTINGS not in entries:
        return entries
    owners = [name for names in (workload.split("+"), run.split(", ")) if len(names) > 1 for name in names]
    return {_key(phrase, owners): _entry(phrase, entry) for phrase, entry in entries.items()} | {"variable": UNKNOWN}


def _key(phrase: str, owners: Sequence[str]) -> str:
    owner = next((name for name in owners if phrase.endswith(f" of {name}")), "")
    own = phrase.removesuffix(f" of {owner}")
    if file := re.fullmatch(r"the (source|dataset) (.+)", own, re.DOTALL):
        return key_of(file[1], file[2], owner)
    return key_of(_KEYS.get(own, own), owner=owner) if own in (*_KEYS, *_SAME_KEYS) else fact_key(phrase)


def _entry(phrase: str, entry: str) -> str:
    if phrase == "cycle model" and entry == _NO_CYCLE_MODEL:
        return UNKNOWN
    if phrase == "CPU features":
        return entry.replace(" v8.2", "")
    if phrase == "CPU" and entry.startswith("ARMv8 Processor"):
        return UNKNOWN
    return _CORES_WITHOUT_A_NAME.get(entry.rpartition(" ")[2], entry) if phrase == "CPU" else entry


def _context(context: Json, fingerprint: Mapping[str, str]) -> Json:
    """7ae2e0c had no `built_with`, but its fingerprint holds the same facts. 2918c8e had none for an external study."""
    built_with = dict(context.get("built_with", {}))
    if not built_with.get("triple") and "run_settings" in fingerprint:
        built_with["triple"] = fingerprint.get("compiler", "").rpartition(" for ")[2]
        if fingerprint.get("sources") == "":  # A project with a build of its own.
            built_with |= {name: shlex.split(fingerprint.get(name, "")) for name in ("cflags", "ldflags")}
    is_lacking = "built_with" not in context or (context["target"] == EXTERNAL and not built_with.get("drivers"))
    if is_lacking and not context.get("imported"):
        command, own = context["compiler_command"], shlex.split(fingerprint.get("compiler_flags", ""))
        cc = command if context["target"] == EXTERNAL else " ".join(shlex.split(command))
        cxx = re.sub(r"(gcc|cc|clang)(?=[-\d.]*$)", lambda driver: _CXX_DRIVERS[driver[0]], cc)
        built_with["drivers"] = {"c": [cc, *own], "cpp": [cxx, *own]}
    return context | {"built_with": built_with}


def _goal(goal: Json, context: Json) -> Json:
    def trusted(metric: Json) -> Json:
        return metric | {"trust": _trust(context, metric.get("trust"))} if metric.get("modelled") else metric

    limits = [limit | {"metric": trusted(limit["metric"])} for limit in goal.get("limits", ())]
    # 2918c8e listed each region twice if the link ran the linker twice.
    regions = [each for index, each in enumerate(goal.get("regions", ())) if each not in goal["regions"][:index]]
    return goal | {"objectives": list(map(trusted, goal["objectives"])), "limits": limits, "regions": regions}


def _trust(context: Json, stored: str | None) -> str | None:
    """7ae2e0c modelled only the Cortex-A53, and stored no trust. 2918c8e gave the Cortex-M4 that of a prototype."""
    if stored:
        return Trust.MANUAL.value if context.get("cpu") == "cortex-m4" else stored
    return _TRUST_OF_THE_A53.get(context["target"].lower()) if context.get("cpu") == "cortex-a53" else None
