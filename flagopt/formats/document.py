"""The JSON export, on whose models the service and the pages build. Format 1 may gain fields, but never change one."""

import json
from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from flagopt.formats.for_builds.point import Point as BuildPoint
from flagopt.formats.setup import Setup
from flagopt.model.memory import FirmwareFindings, Shortfall
from flagopt.model.redaction import Redactor
from flagopt.model.report import Report
from flagopt.model.study import HotFunction, State
from flagopt.model.trial import OWN_BUILD, Status, Trial
from flagopt.model.trust import SecondModel

FORMAT = 1
_VERBATIM = {
    *("flags", "label", "command_line", "baselines", "baseline", "cures", "caveats", "worth", "restated"),
    *("files", "variables", "profile", "kept", "kept_levels", "positions", "state"),
}
"""Redaction leaves these alone, since a build or an import needs them as they are."""

Figure = Annotated[int | float, WithJsonSchema({"type": "number"})]
"""A count of bytes stays a whole number."""
Figures = dict[str, Figure]


class View(BaseModel):
    """A JSON object, which takes only the keywords that it has fields for, and leaves out those at their default."""

    model_config = ConfigDict(defer_build=True, from_attributes=True)

    def model_post_init(self, context: Any) -> None:
        at_default = (name for name, field in type(self).model_fields.items() if getattr(self, name) == field.default)
        self.model_fields_set.difference_update(at_default)

    @classmethod
    def redacted(cls, report: Report, fields: dict[str, Any]) -> Self:
        return cls(**redacted(report, {name: fields[name] for name in fields.keys() & cls.model_fields.keys()}))


def redacted(report: Report, value: Any) -> Any:
    settings = report.study.settings
    return Redactor.of(settings.workload, settings.targets, settings.meter).data(value, _VERBATIM)


def as_json(view: Any) -> dict[str, Any]:
    """Of a `View` or a dataclass."""
    return view.model_dump(exclude_unset=True) if isinstance(view, View) else asdict(view)


class Compiler(View):
    name: str
    version: str


class Objective(View):
    name: str
    unit: str
    modelled: bool = Field(False, description="Whether the figure comes from a cycle model, and not from a clock.")
    hertz: float | None = None
    goal: Literal["min", "max"] = "min"


class Gain(View):
    baseline: str
    baseline_uid: str | None = None
    ratio: float | None = Field(description="Above 1 is better.")
    significant: bool
    as_reported: bool = Field(False, description="Whether it rests on figures that flagopt did not measure.")
    second_model: SecondModel | None = None
    held_out: Figures = Field({}, description="By run that was not tuned on, the ratio to the best baseline there.")
    holds: bool | None = Field(None, description="Whether the gain is there on all of those runs.")
    carry_over: str | None = Field(None, description="The same, in words.")


class Region(View):
    name: str
    metric: str
    length: int


class Firmware(View):
    regions: list[Region]
    fit: str | None
    shortfall: Shortfall | None
    advice: list[str]

    @classmethod
    def of(cls, report: Report) -> Self:
        study, found = report.study, report.study.context.firmware or FirmwareFindings()
        regions = [Region(name=each.name, metric=each.key, length=each.length) for each in study.goal.regions]
        return cls.redacted(report, {"regions": regions, "fit": report.fit, **vars(found)})


class HeldOutRun(View):
    status: Status
    values: Figures
    ratios: Figures
    regression: str | None


class Point(View):
    """As in the JSON export."""

    uid: str
    number: int
    flags: list[str]
    status: Status
    values: Figures
    checked: bool = Field(description="Whether it was run, and its output compared.")
    guarded: bool = Field(False, description="Whether every guard has passed it.")
    held_to: str = Field("", description="In words, how far it was checked.")
    intervals: dict[str, tuple[float, float]] = {}
    unconfirmed: list[str] = Field([], description="The noisy metrics whose figures come from the search alone.")
    diagnostic: str = ""
    caveats: list[str] = []
    second_model: SecondModel | None = Field(None, description="Its gain in time under the model of a similar core.")
    worth: dict[str, Figures] = Field({}, description="How each figure changes without a flag, as a fraction.")
    files: dict[str, list[str]] = {}
    variables: dict[str, str] = {}
    profile: dict[str, str] = {}
    kept_levels: dict[str, str] = {}
    restated: list[str] = []
    own_build: bool = False
    not_run: bool = False
    validation: dict[str, HeldOutRun] = {}

    @classmethod
    def of(cls, report: Report, trial: Trial, **more: Any) -> Self:
        """`more` has the fields of a subclass, and any that are to differ from the trial's."""
        needs = BuildPoint(report, trial)
        fields: dict[str, Any] = vars(trial) | {
            "checked": trial.checked and report.study.compares_output,
            "held_to": report.held_to(trial) if trial.ok else "",
            "intervals": trial.intervals,
            "unconfirmed": report.unconfirmed(trial),
            "caveats": report.caveats(trial),
            "second_model": report.second_model(trial),
            "kept_levels": dict(needs.kept_levels),
            "restated": list(map(str, needs.restated)),
            "own_build": trial.is_own_build,
            "not_run": not report.study.goal.checks,
            "validation": {each.run: each for each in report.study.validations if each.uid == trial.uid},
        }
        return cls.redacted(report, fields | more)


class Described(View):
    format: int
    study: str
    workload: str
    run: str
    compiler: Compiler
    target: str
    cpu: str
    trust: str | None
    space: str
    state: State
    error: str = ""
    objectives: list[Objective]
    constraints: list[str]
    notes: list[str]
    hot_functions: list[HotFunction]
    gains: dict[str, Gain]
    firmware: Firmware | None = None
    ending: str = Field("", description="Why the search last stopped.")

    @classmethod
    def of(cls, report: Report, **more: Any) -> Self:
        """`more` has the fields of a subclass, and any that are to differ from the report's."""
        study, context = report.study, report.study.context
        fields: dict[str, Any] = {
            "format": FORMAT,
            "study": study.name,
            "workload": context.workload,
            "run": context.run,
            "compiler": Compiler(name=context.compiler, version=context.compiler_version),
            "target": context.target,
            "cpu": context.cpu,
            "trust": report.trust,
            "space": context.space,
            "state": study.state,
            "objectives": [Objective(**vars(m), goal="max" if m.maximize else "min") for m in study.goal.objectives],
            "constraints": list(map(str, study.goal.limits)),
            "notes": (*report.progress, *report.findings, *report.notes),
            "ending": context.ending,
            "hot_functions": study.hot,
            "gains": gains(report),
            "firmware": Firmware.of(report) if study.goal.regions or context.firmware else None,
        }
        return cls.redacted(report, fields | more)


class Front(Described):
    baselines: list[Point]
    points: list[Point]
    setup: dict[str, Any] | None = Field(None, description="For 'flagopt check', if there is one point.")


def gains(report: Report, with_uids: bool = False) -> dict[str, Gain]:
    return {
        metric.name: Gain(
            baseline=OWN_BUILD if gain.baseline.is_own_build else " ".join(gain.baseline.flags),
            baseline_uid=gain.baseline.uid if with_uids else None,
            ratio=gain.ratio,
            significant=gain.significant,
            as_reported=gain.as_reported,
            second_model=gain.second_model,
            held_out=dict(gain.held_out),
            holds=gain.holds,
            carry_over=report.carry_over(metric),
        )
        for metric in report.study.goal.objectives
        if (gain := report.gains.get(metric.name))
    }


def front(report: Report, **more: Any) -> Front:
    return Front.of(
        report,
        baselines=[Point.of(report, trial) for trial in report.baselines],
        points=[Point.of(report, trial) for trial in report.points],
        setup=asdict(Setup.of(report.study)) if len(report.points) == 1 and report.study.fingerprint else None,
        **more,
    )


def render(report: Report) -> str:
    return json.dumps(as_json(front(report)), indent=2, allow_nan=False) + "\n"
