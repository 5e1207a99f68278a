"""What the routes do to studies."""

import re
from typing import Any, NamedTuple

from pydantic import Field

from flagopt.analysis.reports import stored_report
from flagopt.api.keywords import budget_from, settings_from
from flagopt.formats.document import Compiler, View
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.settings import EXTERNAL_TRIALS, Budget, keywords_of
from flagopt.model.study import EXTERNAL, State
from flagopt.model.trial import Outcome, Trial
from flagopt.search.external import Conflict, begin_external
from flagopt.search.new_budget import changed_budget
from flagopt.service.bodies import More, NewStudy
from flagopt.service.catalogue import Catalogue
from flagopt.service.external_studies import ExternalStudies
from flagopt.service.queue import MAX_WAITING, Queue
from flagopt.store.listing import Listed, list_studies, not_begun
from flagopt.store.locks import is_locked
from flagopt.store.records import StudyRecords
from flagopt.store.states import submitted_state
from flagopt.store.store import Store
from flagopt.store.submissions import OFFERED, Submission, SubmissionState, every_submission, submission_of
from flagopt.web import views

ACTIVE = (State.QUEUED, State.RUNNING)
_A_MOMENT = 0.001


class NotFound(FlagoptError):
    pass


class ListedStudy(View):
    name: str
    state: State
    workload: str
    target: str
    objectives: list[str]
    trials: int
    trial_budget: int | None
    failures: int
    updated: float
    error: str = ""


class Asked(View):
    uid: str
    number: int
    flags: list[str]
    compiler: Compiler = Field(description="The one whose options were searched.")
    cpu: str


class Found(NamedTuple):
    records: StudyRecords | None
    """`None` until its baselines are measured."""
    submission: Submission | None
    state: State
    error: str


class StudyManager:
    def __init__(self, store: Store, catalogue: Catalogue, shared: dict[str, Any]) -> None:
        self.store, self.catalogue, self._external = store, catalogue, ExternalStudies(store)
        self.queue = Queue(
            store, lambda each: self._arguments(each.name, each.request) | shared, self._external.close_expired
        )
        self.wording = catalogue.wording(store.database)

    def close(self) -> None:
        self.queue.close()
        self._external.close_all()

    def records(self, name: str) -> StudyRecords:
        found = self.find(name)
        if found.records is None:
            raise Conflict(f"the study '{name}' has no results yet: it is {found.state}", found.error)
        return found.records

    def view(self, name: str) -> views.StudyView:
        return views.StudyView(self.records(name), self.wording)

    def point(self, name: str, uid: str) -> tuple[views.StudyView, Trial]:
        view = self.view(name)
        found = view.records.with_uid(uid.lower()) if re.fullmatch("[0-9a-fA-F]{4,16}", uid) else []
        if len(found) != 1:
            raise NotFound(f"the study '{name}' has no single point {uid[:40]!r}")
        return view, view.as_shown(found[0])

    def studies(self) -> list[ListedStudy]:
        """The latest first."""
        return [self._listed(each) for each in reversed(list_studies(self.store))]

    def describe(self, name: str) -> views.Study | ListedStudy:
        records, submission, _, error = self.find(name)
        if records:
            return views.Study.worded(stored_report(records), self.wording, error=error)
        return self.not_begun(submission)

    def not_begun(self, submission: Submission | None) -> ListedStudy:
        assert submission
        return self._listed(not_begun(self.store, submission))

    def find(self, name: str) -> Found:
        records, submission = None, None
        if name and name.isprintable():
            # In this order, a study that has just finished is never shown as finished without its results.
            submission = submission_of(self.store.database, name)
            records = self.store.find(name)
        if records:
            state = records.study.state
        elif submission:
            state = submitted_state(self.store.database, submission)
        else:
            raise NotFound(f"there is no study {name[:100]!r}")
        error = submission.error if submission else ""
        return Found(records, submission, state, self.wording.error(error))

    def submit(self, body: NewStudy) -> str:
        arguments = self.catalogue.arguments(body)
        name: str = arguments["study"]
        with self.queue.lock:
            submitted = every_submission(self.store.database)
            if self.store.find(name) or any(
                each.name == name and each.state is not SubmissionState.FAILED for each in submitted
            ):
                raise Conflict(f"there is a study '{name}' already", "Resume it, delete it, or choose another name.")
            if sum(each.state is SubmissionState.QUEUED for each in submitted) >= MAX_WAITING:
                raise Conflict(f"{MAX_WAITING} studies are waiting already", "Try again later.")
            if arguments["target"] != [EXTERNAL]:
                self.queue.submit(name, arguments)
                return name
            settings = settings_from(arguments["workload"], arguments | {"target": ()})
            if self.store.has(name):
                self.store.delete(name)  # A request that failed before it had any result.
            begin_external(self.store, name, settings, budget_from(arguments) or Budget(EXTERNAL_TRIALS))
        self._external.finish_if_spent(name)
        return name

    def stop(self, name: str) -> None:
        records, submission, *_ = self.find(name)
        if records and records.study.is_external:
            with self._external.exclusive(name):
                self._external.close(name)
                if (records := self.records(name)).study.state is State.RUNNING:
                    records.save(state=State.STOPPED, seconds=records.study.seconds)
        elif submission and submission.is_active:
            self.queue.stop(name)
        elif records and records.study.state is State.RUNNING:
            raise Conflict(f"the study '{name}' was not started by this server", "Stop it where it runs.")

    def resume(self, name: str, more: More) -> None:
        with self.queue.lock:
            records, submission, state, _ = self.find(name)
            given = _totals(records, more)
            if records and records.study.is_external:
                self._resume_external(name, changed_budget(records, given))
                return
            if state in ACTIVE:
                raise Conflict(f"the study '{name}' is queued or running already", "Stop it first.")
            request = submission.request if submission else {}
            # Once a study is stored, it has its own settings and budget.
            request = {OFFERED: request.get(OFFERED, {}), "study": name} if records else request
            request |= {keyword: limit for keyword, limit in keywords_of(given).items() if limit is not None}
            self.queue.submit(name, request | {"target": self._arguments(name, request)["target"]})

    def _arguments(self, name: str, request: dict[str, Any]) -> dict[str, Any]:
        """For `flagopt.resume`, by what is on offer now. A request's time budget is the study's total."""
        names, records = request.get(OFFERED, {}), self.store.find(name)
        if records is None:
            return {"study": name, **self.catalogue.on_offer(settings_from(request["workload"], request), names)}
        study, budget = records.study, keywords_of(budget_from(request))
        if study.context.imported:
            raise InputError(f"the study '{name}' was imported, so it cannot go on here", "Start a new one.")
        if budget["time_budget"]:
            budget["time_budget"] = max(budget["time_budget"] - study.seconds, _A_MOMENT)
        names = {"workload": study.context.workload} | names
        return {
            "study": name,
            **budget,
            **self.catalogue.on_offer(study.settings, names, study.context.compiler_command),
        }

    def _resume_external(self, name: str, budget: Budget) -> None:
        with self._external.exclusive(name):
            self._external.close(name)
            records = self.records(name)
            records.save(state=State.RUNNING, budget=budget, seconds=records.study.seconds)
            self._external.finish_if_spent(name)

    def delete(self, name: str) -> None:
        with self.queue.lock, self._external.exclusive(name):
            submission = self.find(name).submission
            self._external.close(name)
            if (submission and submission.state is SubmissionState.RUNNING) or is_locked(self.store.database, name):
                raise Conflict(f"the study '{name}' is running", "Stop it first.")
            self.store.delete(name)

    def ask(self, name: str) -> Asked | None:
        """`None` if the budget is given out."""
        with self._external.exclusive(name):
            study = self._external_records(name).study
            if study.state is State.STOPPED:
                raise Conflict(f"the study '{name}' is stopped", "Resume it.")
            if study.state is State.FINISHED:
                return None
            with self._external.using(name) as external:
                given = external.ask()
        if given is None:
            return None
        uid, asked = given
        flags = list(asked.candidate.flags)
        compiler = Compiler(name=study.context.compiler, version=study.context.compiler_version)
        return Asked(uid=uid, number=asked.number, flags=flags, compiler=compiler, cpu=study.context.cpu)

    def tell(self, name: str, uid: str, outcome: Outcome) -> Trial:
        """A study that gives out nothing more still takes what clients have measured."""
        with self._external.exclusive(name):
            self._external_records(name)
            with self._external.using(name) as external:
                return external.tell(uid, outcome)

    def _external_records(self, name: str) -> StudyRecords:
        if not (records := self.records(name)).study.is_external:
            raise Conflict(f"flagopt measures the study '{name}' itself", 'For ask and tell, use "target": "external".')
        return records

    def _listed(self, study: Listed) -> ListedStudy:
        worded = {name: self.wording.plain(getattr(study, name)) for name in ("workload", "target")}
        return ListedStudy.model_validate(vars(study) | worded | {"error": self.wording.error(study.error)})


def _totals(records: StudyRecords | None, more: More) -> Budget:
    """The limits that the client gave, each as a total for the study."""
    given = budget_from(more.model_dump())
    if records is None:
        return given
    study, made = records.study, sum(records.statuses().values())
    out = sum(each.status is None for each in records.summaries()) if study.is_external else 0
    if given.trials is not None and given.trials < made + out:
        raise InputError(
            f"the study has made {made} trials already{f', and given out {out} more' * bool(out)}, "
            f"so its budget cannot be {given.trials}",
            f"The budget is the study's total: give {made + out} or more.",
        )
    return given.after(study.seconds)
