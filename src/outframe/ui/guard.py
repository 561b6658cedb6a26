"""What every request must pass before the app sees it, and what every reply must say."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, application: ASGIApp) -> None:
        self._application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                # Footage must not outlive the app in the browser's cache, nor code an upgrade.
                lifetime = "max-age=60" if scope["path"].startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": lifetime})
            await send(message)

        answer = self._application
        if scope["type"] == "http" and not _is_local(Headers(scope=scope)):
            answer = PlainTextResponse("outframe answers only its own page.", 403)
        await answer(scope, receive, send_with_headers)


def _is_local(headers: Headers) -> bool:
    """Another site's page gives its own Origin, or its own Host if it made that point here."""
    host = headers.get("host", "")
    return (
        re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host) is not None  # any port, for ssh -L
        and headers.get("origin") in (None, f"http://{host}")
        and "x-forwarded-host" not in headers  # a proxy would pass on any site's requests
    )
