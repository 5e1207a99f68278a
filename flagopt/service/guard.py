"""What stands before every route: the token, and the limit on a body."""

import hashlib
import secrets
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flagopt.service.bodies import MAX_BODY_BYTES

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self._session = hashlib.sha256(f"session {token}".encode()).hexdigest()
        self._cookie = f"flagopt-{hashlib.sha256(self._session.encode()).hexdigest()[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or scope["path"] == "/healthz":
            return await self._app(scope, receive, send)
        request, body = Request(scope, receive), b""
        if refusal := self._refusal(request):
            return await refusal(scope, receive, with_headers)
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

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, again, with_headers)

    def _refusal(self, request: Request) -> Response | None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(given, self._token):
            return None
        is_page = request.method == "GET" and not request.url.path.startswith("/api/")
        if is_page and _same(request.query_params.get("token", ""), self._token):
            # The link logs a browser in, and the token leaves its address bar.
            response = RedirectResponse("/" + quote(request.scope["path"].lstrip("/\\")), 303)
            response.set_cookie(
                self._cookie, self._session, httponly=True, samesite="lax", secure=request.url.scheme == "https"
            )
            return response
        # Another site's page can make a browser send the cookie, but not this header.
        from_our_page = request.method == "GET" or request.headers.get("x-requested-with") == "flagopt"
        if from_our_page and _same(request.cookies.get(self._cookie, ""), self._session):
            return None
        detail = "this needs the server's token: open the link that it printed, or send 'Authorization: Bearer TOKEN'"
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
