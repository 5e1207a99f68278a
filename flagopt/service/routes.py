"""The routes under /api/v1, in an order in which their examples run."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from functools import partial
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from flagopt.analysis.importance import Importance
from flagopt.analysis.reports import stored_report
from flagopt.api.result import Result, exported
from flagopt.formats import document
from flagopt.formats.document import Front, Point, View, as_json
from flagopt.formats.exports.registry import export_format
from flagopt.host.files import scratch_folder
from flagopt.model.study import State
from flagopt.model.trial import Outcome, Status
from flagopt.service.bodies import MAX_PAGE, More, NewStudy, StudyName, Told, Uid
from flagopt.service.catalogue import Offer
from flagopt.service.manager import ACTIVE, Asked, ListedStudy, NotFound, StudyManager
from flagopt.store import browsing
from flagopt.web.downloads import (
    Download,
    ExportFile,
    Reproduction,
    export_file,
    export_files,
    reproduction,
    require_checked,
)
from flagopt.web.points import Trial
from flagopt.web.views import Overview, Study, StudyView

_POLL_SECONDS = 0.4
_EVENTS_AT_ONCE, _PIECES_AT_ONCE = 200, 500


class Error(View):
    detail: str = Field(description="What went wrong, and what to do.")


class Studies(View):
    studies: list[ListedStudy]


class Accepted(View):
    uid: str
    number: int
    status: Status


class Trials(View):
    trials: list[Trial]
    total: int
    offset: int
    limit: int


class NoFront(View):
    study: str
    state: State
    error: str = ""
    baselines: list[Point]
    points: list[Point]


class ChosenPoint(Trial):
    downloads: list[Download]


router = APIRouter(prefix="/api/v1", tags=["studies"], responses={"4XX": {"model": Error}})
get = partial(router.get, response_model_exclude_unset=True)
post = partial(router.post, response_model_exclude_unset=True)

_TEXT, _BYTES = {"schema": {"type": "string"}}, {"schema": {"type": "string", "format": "binary"}}


async def _manager(request: Request) -> StudyManager:
    manager: StudyManager = request.app.state.manager
    return manager


Manager = Annotated[StudyManager, Depends(_manager)]
Text = Annotated[str, Query(max_length=200, pattern=r"^[^\x00]*$")]


def _gives(content: dict[str, Any]) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": content}}}


@get("/workloads")
def workloads(manager: Manager) -> Offer:
    """The workloads, targets and compilers to choose from."""
    return manager.catalogue.offer()


@get("/studies")
def studies(manager: Manager) -> Studies:
    """Every study, the latest first."""
    return Studies(studies=manager.studies())


@post("/studies", status_code=201)
def submit(manager: Manager, body: NewStudy) -> Study | ListedStudy:
    """Queue a study."""
    return manager.describe(manager.submit(body))


@post("/studies/{name}/ask", response_model=Asked, responses={204: {"description": "The budget is given out."}})
def ask(manager: Manager, name: StudyName) -> Asked | Response:
    """For a study whose target is external: a candidate to build and measure."""
    return manager.ask(name) or Response(status_code=204)


@post("/studies/{name}/tell")
def tell(manager: Manager, name: StudyName, body: Told) -> Accepted:
    """A candidate's result. To send the same one again is harmless."""
    trial = manager.tell(name, body.uid, Outcome(body.status, body.diagnostic, values=body.values, checked=True))
    return Accepted.model_validate(trial)


@post("/studies/{name}/resume")
def resume(manager: Manager, name: StudyName, body: More | None = None) -> Study | ListedStudy:
    """Go on, to the old budget or a new one. `trials` is the new total, and `time_budget` is time from now."""
    manager.resume(name, body or More.model_validate({}))
    return manager.describe(name)


@post("/studies/{name}/stop")
def stop(manager: Manager, name: StudyName) -> Study | ListedStudy:
    """Every finished trial is kept."""
    manager.stop(name)
    return manager.describe(name)


@get("/studies/{name}/trials")
def trials(
    manager: Manager,
    name: StudyName,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 50,
    sort: Annotated[
        str, Query(pattern=r"^[\w.$-]{1,100}$", description="number, status, uid, flags or a metric.")
    ] = "number",
    descending: bool = False,
    status: Annotated[Status | Literal["failed"] | None, Query(description="failed means any failure.")] = None,
    text: Text = "",
    everything: Annotated[bool, Query(description="With baselines and minimised points.")] = False,
    folded: Annotated[bool, Query(description="Mark the front, and put short forms in place of long points.")] = False,
) -> Trials:
    """One page of its candidates. `text` is looked for in flags and UIDs."""
    if (records := manager.find(name).records) is None:
        return Trials(trials=[], total=0, offset=offset, limit=limit)
    view = StudyView(records, manager.wording)
    found, total = view.page(browsing.Selection(offset, limit, sort, descending, status, text, everything), folded)
    return Trials(trials=view.rows(found, placed=folded), total=total, offset=offset, limit=limit)


@get("/studies/{name}/front")
def front(manager: Manager, name: StudyName) -> Front | NoFront:
    """The Pareto front and the baselines, as in the JSON export."""
    records, _, state, error = manager.find(name)
    if records is None:
        return NoFront(study=name, state=state, error=error, baselines=[], points=[])
    return document.front(stored_report(records), error=error)


@get("/studies/{name}/points/{uid}")
def point(manager: Manager, name: StudyName, uid: Uid) -> ChosenPoint:
    """Any trial, with all that it needs, and the formats that can hold it."""
    view, trial = manager.point(name, uid)
    downloads = [
        Download(format=format, refusal=file) if isinstance(file, str) else Download(format=format, file=file.name)
        for format, file in export_files(view.report, trial, manager.wording).items()
    ]
    (row,) = view.rows([trial])
    chosen = ChosenPoint(**dict(row), downloads=downloads)
    chosen.model_fields_set.update(row.model_fields_set)  # Its place is given even where that is null.
    return chosen


@get("/studies/{name}/points/{uid}/download", **_gives({"text/plain": _TEXT, "application/zip": _BYTES}))
def download(manager: Manager, name: StudyName, uid: Uid, format: Text = "make") -> Response:
    """The point's export as a file, or as a zip if it needs a profile beside it."""
    view, trial = manager.point(name, uid)
    return _attached(export_file(view.report, trial, format))


@get("/studies/{name}/replay")
def replay(manager: Manager, name: StudyName) -> Reproduction:
    """How to build and measure one of its points again, on the server's machine."""
    return reproduction(manager.records(name).study, manager.store.database.without_password)


@get("/studies/{name}/overview")
def overview(manager: Manager, name: StudyName) -> Overview | ListedStudy:
    """What the study's page plots."""
    records, submission, _, error = manager.find(name)
    return StudyView(records, manager.wording).overview(error=error) if records else manager.not_begun(submission)


@get("/studies/{name}/options")
def options(manager: Manager, name: StudyName) -> dict[str, list[Importance]]:
    """For each objective, the options that mattered."""
    return manager.view(name).important_options()


@get("/studies/{name}/export", **_gives({"text/plain": _TEXT, "application/octet-stream": _BYTES}))
def export(manager: Manager, name: StudyName, format: Text = "json", pick: Text = "", all: bool = False) -> Response:
    """As `flagopt export` writes it."""
    result = Result(stored_report(manager.records(name)), manager.store.database.location)
    if format.lower() == "optuna":
        with scratch_folder() as folder:
            result.export_optuna(path := folder / "optuna.db")
            return _attached(ExportFile(path.name, "application/octet-stream", path.read_bytes()))
    if pick:
        require_checked(result.report, result.pick(pick))
    pieces = exported(result, format, pick or None, all)
    # Each piece costs a change of thread.
    chunks = iter(lambda: "".join(islice(pieces, _PIECES_AT_ONCE)).encode(errors="replace"), b"")
    return StreamingResponse(chunks, media_type=export_format(format).media_type)


@get("/studies/{name}/events", **_gives({"text/event-stream": _TEXT}))
def events(
    request: Request,
    manager: Manager,
    name: StudyName,
    after: Annotated[int, Query(ge=-1, lt=2**31)] = -1,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**31)] = None,
) -> StreamingResponse:
    """Server-sent events: `trial` for each one after the id `after`, and `state`. They end with the study."""
    manager.find(name)
    stream = _events(manager, name, after if last_event_id is None else last_event_id, request.app.state.is_closing)
    return StreamingResponse(stream, media_type="text/event-stream")


@get("/studies/{name}")
def study(manager: Manager, name: StudyName) -> Study | ListedStudy:
    """Its state, counts and gains. Until its baselines are measured, it is described as in the list."""
    return manager.describe(name)


@router.delete("/studies/{name}", status_code=204)
def delete(manager: Manager, name: StudyName) -> None:
    """With all its trials. One that flagopt is running must be stopped first."""
    manager.delete(name)


def _attached(file: ExportFile) -> Response:
    return Response(file.content, 200, {"Content-Disposition": f'attachment; filename="{file.name}"'}, file.media_type)


async def _events(manager: StudyManager, name: str, order: int, is_closing: Callable[[], bool]) -> AsyncIterator[str]:
    """From the trial after `order`, until the study ends or is deleted."""
    last_state = None
    while not is_closing():
        try:
            state, rows = await asyncio.to_thread(_poll, manager, name, order)
        except NotFound:
            return
        for order, row in rows.items():
            yield f"id: {order}\nevent: trial\ndata: {json.dumps(as_json(row))}\n\n"
        if len(rows) == _EVENTS_AT_ONCE:
            continue
        yield f"event: state\ndata: {json.dumps(state)}\n\n" if state != last_state else ":\n\n"
        if state["state"] not in ACTIVE:
            return
        last_state = state
        await asyncio.sleep(_POLL_SECONDS)


def _poll(manager: StudyManager, name: str, order: int) -> tuple[dict[str, str], dict[int, Trial]]:
    records, _, state, error = manager.find(name)
    event = {"state": state} | ({"error": error} if error else {})
    if not (records and (finished := dict(browsing.finished_after(records, order, _EVENTS_AT_ONCE)))):
        return event, {}
    rows = StudyView(records, manager.wording).rows(list(finished.values()), placed=False)
    return event, dict(zip(finished, rows, strict=True))
