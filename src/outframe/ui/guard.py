"""What every request must pass before the app, or Gradio, sees it."""

import json
import re
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Of Gradio's many routes, the page needs only its own code and events. The others, which
# upload, serve and proxy files, are never reached.
_EVENTS = "/gradio_api/run/predict"
_PAGE = r"/|/theme\.css|/manifest\.json|/(assets|static|viewer)(/\w[\w.-]*)+"
_ROUTES = {"GET": rf"{_PAGE}|/tabs/.+", "PUT": "/tabs/.+", "POST": _EVENTS}

# Gradio's page runs inline scripts, and evaluates others.
_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'; form-action 'none'"
)


class Guard:
    def __init__(self, application: ASGIApp) -> None:
        self._application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _POLICY
                headers["Cross-Origin-Resource-Policy"] = "same-origin"
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        answer = self._application
        if scope["type"] != "http":
            pass  # starting and stopping
        elif not _is_local(Headers(scope=scope)):
            answer = PlainTextResponse("outframe answers only its own page.", 403)
        elif not re.fullmatch(_ROUTES.get(scope["method"], ""), scope["path"]):
            answer = PlainTextResponse("There is no such page.", 404)
        elif scope["path"] == _EVENTS:
            body = await Request(scope, receive).body()
            receive = _replaying(body, receive)
            if not _is_plain_event(body):
                answer = PlainTextResponse("An event must be JSON that names no file.", 400)
        await answer(scope, receive, send_with_policy)


def _is_local(headers: Headers) -> bool:
    """Another site's page gives its own Origin, or its own Host if it made that point here."""
    host = headers.get("host", "")
    return (
        re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host) is not None  # any port, for ssh -L
        and headers.get("origin") in (None, f"http://{host}")
        # Gradio would take these for its own address.
        and not any(name in headers for name in ("x-forwarded-host", "x-gradio-server"))
    )


def _is_plain_event(body: bytes) -> bool:
    """Gradio opens or downloads any object with a "path", whichever control it is sent for."""

    def refuse_files(item: dict[str, Any]) -> None:
        if "path" in item:
            raise ValueError

    try:
        json.loads(body, object_hook=refuse_files)
    except ValueError:
        return False
    return True


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
