"""What keeps health data where it belongs: the checks on every request, and its headers."""

import logging
import traceback

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_JSON_BYTES, MOST_UPLOAD_BYTES = 5_000_000, 20_000_000
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
UPLOAD_PATHS = "/api/table", "/api/upload"


def host_name(address: str) -> str:
    """From a name or a URL, without any scheme, port or path."""
    host = address.lower().rpartition("://")[2].partition("/")[0]
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return host.partition(":")[0] if host.count(":") == 1 else host


class Guard:
    """The Host check stops another site from reaching this one through a name of its own.

    A page may call from the address that the request went to, or from any of `hosts`: a proxy
    changes the first, so that it is no longer the page's own.
    """

    def __init__(self, app: ASGIApp, hosts: list[str]) -> None:
        self.app = app
        self.hosts = set(map(host_name, hosts))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers, read = Headers(scope=scope), 0
        is_upload = scope["path"].endswith(UPLOAD_PATHS)  # the app may be mounted under a path
        limit = MOST_UPLOAD_BYTES if is_upload else MOST_JSON_BYTES
        too_large = f"The request is larger than the limit of {limit // 10**6} MB."

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        async def counted() -> Message:
            nonlocal read
            message = await receive()
            if (read := read + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)
            return message

        async def refuse(status: int, detail: str) -> None:
            await JSONResponse({"detail": detail}, status)(scope, receive, marked)

        host, origin = headers.get("host", "").lower(), headers.get("origin", "null")
        is_own_page = origin.partition("://")[2].lower() == host or host_name(origin) in self.hosts
        if host_name(host) not in self.hosts | LOOPBACK:
            await refuse(400, "This host name is not allowed. See howsure serve --allow-host.")
        elif origin != "null" and not is_own_page:
            await refuse(
                403,
                "Requests from other sites' pages are not allowed. "
                "Behind a proxy, give its name to howsure serve --allow-host.",
            )
        elif int(headers.get("content-length", 0)) > limit:
            await refuse(413, too_large)
        else:
            try:
                await self.app(scope, counted, marked)
            except Exception as error:  # its message could quote an answer, so that is not logged
                where = "".join(traceback.format_tb(error.__traceback__))
                logging.getLogger(__name__).error("%s in\n%s", type(error).__name__, where)
                await refuse(500, "Something went wrong in howsure.")
