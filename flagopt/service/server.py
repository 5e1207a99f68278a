"""The application, and serving it."""

import logging
import os
import secrets
import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from importlib.resources import files
from typing import Any, Literal
from urllib.parse import quote

import fastapi_offline
import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from flagopt import __version__
from flagopt.model.errors import FlagoptError, InputError
from flagopt.search.external import Conflict
from flagopt.service.access import AccessControl, refusal
from flagopt.service.bodies import MAX_BODY_BYTES, MAX_PAGE, StudyName
from flagopt.service.catalogue import Catalogue
from flagopt.service.manager import NotFound, StudyManager
from flagopt.service.routes import Manager, router
from flagopt.store.database import SERVER_LOCK
from flagopt.store.store import Store
from flagopt.web import html

_STATUSES = {NotFound: 404, Conflict: 409, InputError: 422}
_ABOUT = (
    f"Every route but /healthz needs 'Authorization: Bearer TOKEN', or a browser that is logged in. A body may have "
    f"{MAX_BODY_BYTES} bytes, and a page {MAX_PAGE} trials. The examples run as they are, from top to bottom."
)
_pages = APIRouter(include_in_schema=False)


class Health(BaseModel):
    status: Literal["ok"]


@_pages.get("/")
def studies_page(manager: Manager) -> HTMLResponse:
    return HTMLResponse(html.page("flagopt", ["studies"], dict(manager.catalogue.offer())))


@_pages.get("/studies/{name}")
def study_page(manager: Manager, name: StudyName) -> HTMLResponse:
    manager.find(name)
    return HTMLResponse(html.study_page(name, {}))


@_pages.get("/docs")
def docs_page() -> HTMLResponse:
    return HTMLResponse((html.PAGES / "docs.html").read_text())


def make_app(manager: StudyManager, token: str) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        manager.close()  # Here, since uvicorn ends the process with the signal that stopped it.

    # FastAPI's own docs pages load from a CDN.
    app = FastAPI(
        title="flagopt", version=__version__, description=_ABOUT, docs_url=None, redoc_url=None, lifespan=lifespan
    )
    app.state.manager = manager
    app.add_middleware(AccessControl, token=token)
    app.include_router(router, dependencies=[Depends(HTTPBearer(auto_error=False))])
    app.include_router(_pages)
    app.mount("/swagger-ui", StaticFiles(directory=str(files(fastapi_offline) / "static")))

    @app.exception_handler(FlagoptError)
    async def known_failure(request: Request, error: FlagoptError) -> Response:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
        if status == 503:
            logging.getLogger("uvicorn.error").warning("%s", error)
        return refusal(request, status, manager.wording.error(str(error)))

    @app.exception_handler(RequestValidationError)
    async def bad_request(request: Request, invalid: RequestValidationError) -> Response:
        error = invalid.errors()[0]
        return refusal(request, 422, f"{'.'.join(map(str, error['loc']))!a}: {error['msg']}")

    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        response = refusal(request, error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response

    @app.get("/healthz", tags=["server"])
    async def health() -> Health:
        """Needs no token."""
        return Health(status="ok")

    return app


def serve(
    store: Store, catalogue: Catalogue, shared: dict[str, Any], host: str, port: int, announce: Callable[[str], None]
) -> None:
    """`shared` are arguments for every study. `announce` gets the link to open."""
    given = os.environ.get("FLAGOPT_TOKEN", "").strip()
    if not (given.isascii() and given.isprintable()):
        raise InputError("FLAGOPT_TOKEN cannot be sent in a header", "Use ASCII letters, digits and punctuation.")
    token = given or secrets.token_urlsafe(24)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=512
        )
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}:{port}: {error}", "Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    store.database.require_writable()
    store.database.create()
    with listener, ExitStack() as stack:
        manager = StudyManager(store, catalogue, shared | {"db": store.database.location})
        app = make_app(manager, token)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, ws="none"))
        lost = threading.Event()

        def make_way() -> None:
            lost.set()
            server.should_exit = True

        try:
            stack.enter_context(store.lock(SERVER_LOCK, on_lost=make_way))
        except InputError:
            raise InputError(
                f"another server is using {store.database.name}", "Stop it, or give this one another --db."
            ) from None
        manager.queue.start()  # Before uvicorn, which would turn a database's failure into a traceback.
        app.state.is_closing = lambda: server.should_exit
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        announce(f"{address}?token={quote(token)}" if not given else f"{address} (log in there with FLAGOPT_TOKEN)")
        server.run([listener])
        if lost.is_set():
            raise FlagoptError(
                f"another server has taken {store.database.name} over", "Use that one, or stop it first."
            )
