"""The middleware that checks every request's token, and limits its body."""

import secrets
from urllib.parse import quote, unquote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flagopt.service.bodies import MAX_BODY_BYTES
from flagopt.service.sessions import LOGIN_SECONDS, Sessions
from flagopt.web.html import error_page, login_page

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self' 'unsafe-inline'; "
    "style-src 'self' 'unsafe-inline'; connect-src 'self'; img-src data:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def refusal(request: Request, status: int, message: str) -> Response:
    """A page for a browser that has come by a link, and JSON for anything else."""
    if _wants_a_page(request):
        return HTMLResponse(error_page(status, message), status)
    return JSONResponse({"detail": message}, status)


def _wants_a_page(request: Request) -> bool:
    return request.method == "GET" and "text/html" in request.headers.get("accept", "")


class AccessControl:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self._sessions = Sessions()
        # Servers on one host share their cookies, whatever their ports.
        self._cookie = f"flagopt-{secrets.token_hex(4)}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or scope["path"] == "/healthz":
            return await self._app(scope, receive, send)
        request, body = Request(scope, receive), b""
        if answer := self._authenticate(request):
            return await answer(scope, receive, with_headers)
        too_large = int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES
        if not too_large:
            async for chunk in request.stream():
                if too_large := len(body := body + chunk) > MAX_BODY_BYTES:
                    break
        if too_large:
            return await JSONResponse({"detail": f"a body may have {MAX_BODY_BYTES} bytes"}, 413)(
                scope, receive, with_headers
            )
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replayed() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app({**scope, "path": _with_slashes_escaped(scope["raw_path"])}, replayed, with_headers)

    def _authenticate(self, request: Request) -> Response | None:
        """`None` lets the request through."""
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        has_token, route = scheme.lower() == "bearer" and _same(given, self._token), request.scope["path"]
        # Another site's page can make a browser send the cookie, but not this header.
        from_our_page = request.method == "GET" or request.headers.get("x-requested-with") == "flagopt"
        if (request.method, route) == ("POST", "/login") and has_token:
            return self._logging_in(request, Response(status_code=204))
        if (request.method, route) == ("POST", "/logout") and from_our_page:
            self._sessions.end(request.cookies.get(self._cookie, ""))
            response = Response(status_code=204)
            response.delete_cookie(self._cookie)
            return response
        if request.method == "GET" and not route.startswith("/api/") and self._is_in_the_link(request):
            # The token leaves the address bar.
            path = quote(request.scope["raw_path"], safe="/%").lstrip("/")
            return self._logging_in(request, RedirectResponse(f"/{path}", 303))
        if has_token or (from_our_page and self._sessions.is_open(request.cookies.get(self._cookie, ""))):
            return None
        challenge = {"WWW-Authenticate": "Bearer"}
        if _wants_a_page(request):
            return HTMLResponse(login_page(refused="token" in request.query_params), 401, challenge)
        detail = "this needs the server's token: log in, or send 'Authorization: Bearer TOKEN'"
        return JSONResponse({"detail": detail}, 401, challenge)

    def _is_in_the_link(self, request: Request) -> bool:
        """A token that was pasted after ?token= has not been encoded, so a + in it is no space."""
        pasted = request.scope["query_string"].decode("latin-1").removeprefix("token=")
        readings = request.query_params.get("token", ""), pasted, unquote(pasted)
        return any(_same(each, self._token) for each in readings)

    def _logging_in(self, request: Request, response: Response) -> Response:
        secure = request.url.scheme == "https"
        self._sessions.end(request.cookies.get(self._cookie, ""))
        response.set_cookie(
            self._cookie, self._sessions.begin(), LOGIN_SECONDS, httponly=True, samesite="lax", secure=secure
        )
        return response


def _with_slashes_escaped(raw_path: bytes) -> str:
    """Routing must not split a study's name at a slash. `bodies.StudyName` decodes it afterwards."""
    parts = map(unquote, raw_path.decode("latin-1").split("/"))
    return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in parts)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
