"""Showing a running study on stderr: a live line on a terminal, plain lines elsewhere."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Column

from flagopt.cli.terminal import console
from flagopt.cli.text import command, printable
from flagopt.model.events import Event, Notice, Notify, Stage, Started, Step, TrialFinished
from flagopt.model.goal import Goal, Metric
from flagopt.model.study import Context
from flagopt.model.units import format_duration, format_quantity

_PLAIN_LINE_SECONDS = 5
_SILENT_SECONDS = 20
_STEP_NAMES = {
    Step.PREPARE: "preparing",
    Step.BASELINES: "baselines",
    Step.SCOUT: "scouting",
    Step.SEARCH: "searching",
    Step.CONFIRM: "confirming",
    Step.MINIMISE: "dropping flags",
    Step.VALIDATE: "validating",
    Step.EXAMINE: "examining the result",
}


class Stopwatch:
    """Where the time of one command went."""

    def __init__(self) -> None:
        self._began = self._since = time.monotonic()
        self._step, self._spent = Step.PREPARE, Counter[Step]()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def enter(self, step: Step) -> None:
        now = time.monotonic()
        self._spent.update({self._step: round(1000 * (now - self._since))})
        self._step, self._since = self._step if step is Step.OTHER else step, now

    def by_step(self) -> str:
        self.enter(Step.OTHER)
        long_enough = (step for step in _STEP_NAMES if self._spent[step] >= 500)
        return ", ".join(f"{_STEP_NAMES[step]} {format_duration(self._spent[step] / 1000)}" for step in long_enough)


def heading(context: Context, goal: Goal) -> list[str]:
    lines = [
        f"target    {context.target}" + (f" ({context.cpu})" if context.cpu else ""),
        f"compiler  {context.compiler} {context.compiler_version} ({context.compiler_command})".removesuffix(" ()"),
    ]
    lines += [f"space     {context.space}, {context.options} options"] if context.space else []
    aims = ", ".join([*(metric.label for metric in goal.objectives), *map(str, goal.limits)])
    return [printable(line) for line in (*lines, f"workload  {context.workload}, run {context.run}: {aims}")]


def _brief(metric: Metric, value: float) -> str:
    if metric.unit in ("cycles", "instructions") and value >= 1e6:
        return f"{value / 1e6:.2f}M {'modelled ' if metric.modelled else ''}{metric.unit}"
    return format_quantity(value, metric.unit) + (" modelled cycles" if metric.modelled else "")


class _Display:
    def __init__(self, live: bool, stopwatch: Stopwatch) -> None:
        self.console = console(stderr=True)
        self.study: str | None = None
        self.searching = False
        self._live = live
        self._goal = Goal(())
        self._stopwatch, self._doing = stopwatch, "starting"
        self._last_line = time.monotonic()
        text = TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, overflow="fold"))
        self.bar = Progress(
            SpinnerColumn(),
            BarColumn(bar_width=12),
            TimeElapsedColumn(),
            text,
            console=self.console,
            transient=True,
            expand=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not (live and self.console.is_terminal),
        )
        self._task = self.bar.add_task("starting", total=None)

    def say(self, text: str, style: str | None = None) -> None:
        self._last_line = time.monotonic()
        with suppress(OSError):  # A closed terminal must not end a night's work under nohup.
            self.console.print(printable(text), style=style)

    def __call__(self, event: Event) -> None:
        match event:
            case Started(study, context, goal):
                self.study, self._goal = study, goal
                self.say("\n".join(heading(context, goal)))
            case Notice(text):
                self.say(f"note: {text}", "yellow")
            case Stage(text, step, done, total):
                self.searching |= step is Step.SEARCH
                self._stopwatch.enter(step)
                # A study's heading comes first.
                self._show(text, done, total, done is None and bool(self.study or not self._live))
            case TrialFinished():
                self._show_trial(event)

    def _show_trial(self, event: TrialFinished) -> None:
        parts = [f"trial {event.done}" + (f"/{event.total}" if event.total else "")]
        parts += [] if event.seconds_left is None else [f"{format_duration(event.seconds_left)} left"]
        parts.append(f"{event.failures} failed")
        best = [_brief(metric, event.best[metric.name]) for metric in self._goal.objectives if event.best]
        line = ", ".join(parts) + (f"; best {', '.join(best)}" if best else "")
        self._show(line, event.done, event.total, event.done in (1, event.total))

    def _show(self, line: str, done: int | None, total: int | None, always: bool) -> None:
        self._doing = line
        # A bar that is full would stop its clock.
        self.bar.update(self._task, description=printable(line), completed=min(done or 0, (total or 1) - 0.01))
        self.bar.tasks[0].total = total
        if self.bar.disable and (always or time.monotonic() - self._last_line > _PLAIN_LINE_SECONDS):
            self.say(line)

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        """Repeats the last line now and then, since a log has no spinner and one build may take minutes."""
        over = threading.Event()

        def watch() -> None:
            while not over.wait(1):
                if time.monotonic() - self._last_line > _SILENT_SECONDS:
                    self.say(f"{self._doing} ({format_duration(self._stopwatch.seconds)} so far)")

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            over.set()


@contextmanager
def showing_progress(live: bool = True, stopwatch: Stopwatch | None = None, db: str | None = None) -> Iterator[Notify]:
    """`tune` and `resume` give `stopwatch` and `db`. If they are interrupted, this says how to go on."""
    display = _Display(live, stopwatch or Stopwatch())
    try:
        with display.heartbeat() if display.bar.disable else display.bar:
            yield display
    except KeyboardInterrupt:
        stored = stopwatch and display.searching and display.study
        next_step = f" Every finished trial is saved. To go on: {command('resume', stored, db=db)}" if stored else ""
        if stopwatch and display.study and not stored:
            next_step = f" To go on: {command('resume', display.study, db=db)}"
        display.say(f"Interrupted.{next_step}")
        raise
