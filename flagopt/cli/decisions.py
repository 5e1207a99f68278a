"""What minimize, explain, compare, replay and fuzz print."""

import shlex
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from flagopt.analysis.causes import MEANINGS
from flagopt.cli.terminal import console, print_table, table
from flagopt.cli.text import printable
from flagopt.model.command_line import join_params
from flagopt.model.fingerprint import fact_key
from flagopt.model.goal import Goal, Metric
from flagopt.model.trial import OWN_BUILD, Status
from flagopt.model.trust import trust_of
from flagopt.model.units import format_quantity

if TYPE_CHECKING:
    from flagopt.api.decisions import Explanation
    from flagopt.workflows.compare import Side
    from flagopt.workflows.explain import Effect
    from flagopt.workflows.firmware.changes import RegionChanges
    from flagopt.workflows.fuzz.campaign import FuzzResult
    from flagopt.workflows.minimize import Shortened
    from flagopt.workflows.replay import Replay

_CHANGES_SHOWN = 15


def _section(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]], right: range = range(0)) -> None:
    out, made = console(), table(*map(printable, headers), right=right)
    for row in rows:
        made.add_row(*(printable(str(cell)) for cell in row))
    out.print(printable(f"\n{title}" if made.rows else f"\n{title}: none"), style="bold")
    if made.rows:
        print_table(out, made)


def _figure(value: float | None, metric: Metric) -> str:
    return (
        "-" if value is None else format_quantity(value, metric.unit) + (" modelled cycles" if metric.modelled else "")
    )


def show_shortened(shortened: Sequence["Shortened"]) -> None:
    rows = (
        (
            each.before.uid[:8],
            each.after.uid[:8],
            len(each.before.candidate.build_settings),
            len(each.after.candidate.build_settings),
            each.builds,
        )
        for each in shortened
    )
    _section("Points minimised", ("uid", "new uid", "flags", "kept", "builds"), rows, range(2, 5))


def show_explanation(found: "Explanation") -> None:
    goal = found.study.goal
    for metric in goal.objectives:
        rows = ((f"{each.effect:+.1%}", each.trials, each.flag) for each in found.options[metric.name])
        title = f"Options that mattered for {metric.label}, estimated from the study's trials"
        _section(title, ("effect", "trials", "flag"), rows, range(2))
    if not (point := found.point):
        print("\nTo measure a point's flags too, name the program with --workload and --cc.")
        return
    print(printable(f"\nPoint {point.point.uid}: {point.point.description}"))
    headers, figures = (*(metric.label for metric in goal.objectives), "flag"), range(len(goal.objectives))
    _section("Measured change when a flag is left out", headers, (_effect(e, goal) for e in point.flags), figures)
    _section("Pairs that only work together", headers, (_effect(e, goal) for e in point.pairs), figures)
    for changes in point.regions:
        _show_region(changes)
    if point.regions and not goal.needs_run:
        return
    functions = (
        (
            *(size or "-" for size in each.sizes),
            *(f"{time:,}" if time else "-" for time in each.times or (0, 0)),
            each.name,
        )
        for each in point.functions
    )
    columns = "bytes there", "bytes here", f"{point.time_unit} there", "here", "function"
    _section(f"Functions that changed against {point.baseline} (- is inlined or absent)", columns, functions, range(4))


def _show_region(changes: "RegionChanges") -> None:
    total = changes.region
    moved = f"{total.before:,} -> {total.after:,} bytes ({total.after - total.before:+,})"
    console().print(printable(f"\n{total.name}, from {OWN_BUILD} to this point: {moved}"), style="bold")
    for kind, listed in (("file", changes.files), ("function or variable", changes.symbols)):
        shown, rest = listed[:_CHANGES_SHOWN], listed[_CHANGES_SHOWN:]
        rows = [(each.before, each.after, each.name) for each in shown]
        rows += [(sum(e.before for e in rest), sum(e.after for e in rest), f"({len(rest)} more)")] if rest else []
        cells = [(*(f"{size:,}" if size else "-" for size in (a, b)), f"{b - a:+,}", name) for a, b, name in rows]
        if cells:
            _section(f"{total.name} by {kind}", ("before", "after", "change", kind), cells, range(3))


def _effect(effect: "Effect", goal: Goal) -> list[str]:
    changes = (effect.changes.get(metric.name) for metric in goal.objectives)
    missing = "within the noise" if effect.status == Status.OK else effect.status
    return [
        *(missing if each is None else f"{each:+.2%}" if each else "0" for each in changes),
        " + ".join(effect.flags) + (f" [{effect.status}]" if effect.changes and effect.status != Status.OK else ""),
    ]


def show_comparison(first: "Side", second: "Side") -> None:
    sides = first, second
    contexts = [side.study.context for side in sides]
    if changes := first.changes:
        more = [f"and {len(changes) - _CHANGES_SHOWN} more"] if changes[_CHANGES_SHOWN:] else []
        heading = "These studies' reference builds or inputs differ, so more than the flags sets their figures apart:"
        print(printable("\n  ".join([heading, *changes[:_CHANGES_SHOWN], *more])))
    rows: list[Sequence[object]] = [
        ("workload", *(f"{each.workload}, run {each.run}" for each in contexts), ""),
        ("compiler", *(f"{each.compiler} {each.compiler_version}" for each in contexts), ""),
        ("target", *(f"{each.target} ({each.cpu})" for each in contexts), ""),
    ]
    trust = [trust_of(side.study, side.best.values()) or "-" for side in sides]
    rows += [("cycle model", *trust, "")] if set(trust) != {"-"} else []
    versions = {side.study.fingerprint.get(fact_key("cycle model")) for side in sides} - {None}
    same_model = contexts[0].cpu == contexts[1].cpu and len(versions) < 2
    metrics = [{metric.name: metric for metric in side.study.goal.objectives} for side in sides]
    for name in dict.fromkeys([*metrics[0], *metrics[1]]):
        values = [side.best[name].values[name] if name in side.best else None for side in sides]
        shown = [_figure(value, own[name]) if name in own else "-" for value, own in zip(values, metrics, strict=True)]
        alike = metrics[0].get(name) == metrics[1].get(name) and (same_model or not metrics[0][name].modelled)
        rows.append((name, *shown, _ratio(values if alike and first.same_program else ())))
    _section("Side by side", ("", first.name, second.name, "B / A"), rows)
    if first.not_rebuilt:
        print(printable(f"\nThe flags could not be compared on one source: {first.not_rebuilt}"))
    elif changes:
        _show_on_one_source(first, second)
    pairs = {(a.uid, b.uid): (name, a, b) for name, a in first.best.items() if (b := second.best.get(name))}
    for name, *points in pairs.values():
        ours, theirs = (join_params(point.flags) for point in points)
        parts = {
            "in both": [flag for flag in ours if flag in theirs],
            f"only in {points[0].uid[:8]}": [flag for flag in ours if flag not in theirs],
            f"only in {points[1].uid[:8]} ": [flag for flag in theirs if flag not in ours],
        }
        title = f"Flags of the best for {name}" if len(pairs) > 1 else "Flags"
        _section(title, ("", ""), ((where, shlex.join(flags)) for where, flags in parts.items() if flags))


def _show_on_one_source(first: "Side", second: "Side") -> None:
    rows = []
    for metric in second.study.goal.objectives:
        if len(trials := [each for side in (first, second) if (each := side.on_one_source.get(metric.name))]) == 2:
            values = [each.values.get(metric.name) if each.ok else None for each in trials]
            shown = [_figure(each.values.get(metric.name), metric) if each.ok else each.status for each in trials]
            rows.append((metric.name, *shown, _ratio(values)))
    title = f"The flags alone, both built today for the workload of {second.name}"
    _section(title, ("", first.name, second.name, "B / A"), rows)


def _ratio(values: Sequence[float | None]) -> str:
    return f"{values[1] / values[0]:.3f}×" if values and values[0] and values[1] else "not comparable"


def show_replay(found: "Replay") -> None:
    before, after = found.before, found.after
    print(printable(f"Point {before.uid} of {found.study}: {before.description}"))
    if found.unknown:
        done = "They were left out" if found.dropped else "To replay it without them, add --drop-unknown"
        print(printable(f"\nThis compiler does not have these flags of the point:\n  {' '.join(found.unknown)}"))
        print(printable(f"{done}. To replay it as it was, name {found.compiler_needed} with --cc."))
    if found.was_refused:
        return
    if found.same_binary is not None:
        print("The binary is the same." if found.same_binary else "The binary differs.")
    if not (before.ok and after.ok):
        alike = {
            True: "It fails as it did.",
            False: "That is another failure.",
            None: "Why it failed then is not on record.",
        }
        verdict = "" if before.ok else "The failure does not come back." if after.ok else alike[found.fails_as_before]
        said = f"Its status was {before.status}, and is now {after.status}. {verdict}".strip()
        print(printable(f"{said}\n{after.diagnostic}".strip()))
    rows = ((f.now.name, _figure(f.before, f.was), _figure(f.after, f.now), f.verdict) for f in found.figures)
    _section("Figures", ("", "recorded", "now", ""), rows, range(1, 3))
    if found.changes:
        print(printable("\n  ".join(["\nWhat changed:", *found.changes])))
    elif found.same_binary is False:
        print("\nNothing that flagopt records has changed, so look at system headers, libraries and binutils.")
    print("\nREGRESSION" if found.regressed else "\nNo regression.")


def show_faults(found: "FuzzResult") -> None:
    failed = sum(each.count for each in found.faults)
    print(
        f"Tried {found.tried} flag sets: {failed} failed, by {len(found.faults)} cause{'s' * (len(found.faults) != 1)}."
    )
    for fault in found.faults:
        lines = [
            f"\n{fault.cause.kind} ({fault.count} times): {MEANINGS[fault.cause.kind]}",
            f"flags: {fault.candidate.description}" + ("" if fault.repeats else " (it did not fail again)"),
            fault.cause.message or fault.diagnostic.partition("\n")[0],
            *filter(None, [fault.sanitizer]),
            f"report: {fault.folder}",
        ]
        print(printable("\n  ".join(lines)))
