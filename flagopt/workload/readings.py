"""Metrics that a program reports about itself."""

import math
import os
import re
from dataclasses import replace
from pathlib import Path

from flagopt.model.errors import InputError
from flagopt.model.goal import STANDARD_METRICS, Metric, metric_name
from flagopt.model.run import STDERR, STDOUT, Execution, Reading
from flagopt.model.units import parse_quantity
from flagopt.workload.manifest import Manifest


def declared_metrics(manifest: Manifest) -> list[Metric]:
    tables = {metric_name(name): table for name, table in manifest.metric.items()}
    return [Metric(name, table.unit, table.goal == "max") for name, table in tables.items() if name != "time"]


def declared_readings(manifest: Manifest, path: Path) -> tuple[Reading, ...]:
    readings = []
    for written, table in manifest.metric.items():
        name = metric_name(written)
        if name != "time" and name in STANDARD_METRICS:
            raise InputError(f"[metric.{written}] in {path} is one that flagopt measures", "Give it another name.")
        if table.pattern:
            scale = parse_quantity(f"1 {table.unit.replace('seconds', 's')}", "seconds") if name == "time" else 1
            source = table.source.lower() if table.source.lower() in (STDOUT, STDERR) else table.source
            readings.append(Reading(name, table.pattern, os.path.normpath(source), scale))
    return tuple(readings)


def take_readings(execution: Execution, readings: tuple[Reading, ...]) -> tuple[Execution, dict[str, float]]:
    """What the program reported, and its output without those lines, which may differ between right runs."""
    if not readings:
        return execution, {}
    texts = {**execution.files, STDOUT: execution.stdout, STDERR: execution.stderr}
    values = {}
    kept = dict(texts)
    for reading in readings:
        pattern = re.compile(reading.pattern.encode())
        matches = list(filter(None, map(pattern.search, (texts[reading.source] or b"").splitlines())))
        if matches and math.isfinite(number := _number(matches[-1][1])):
            values[reading.metric] = number * reading.scale
        if text := kept[reading.source]:
            kept[reading.source] = b"\n".join(line for line in text.splitlines() if not pattern.search(line))
    files = {name: kept[name] for name in execution.files}
    return replace(execution, stdout=kept[STDOUT] or b"", stderr=kept[STDERR] or b"", files=files), values


def _number(text: bytes | None) -> float:
    try:
        return float(text or b"")
    except ValueError:
        return math.nan
