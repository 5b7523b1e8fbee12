"""Only the page at the printed address gets an answer: not another site in the browser, nor another user."""

import re
import secrets

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, so that an SSH tunnel works
POLICY = "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
HEADERS = [
    (b"content-security-policy", POLICY.encode()),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]
REFUSAL = "Open the whole address that `fastmlp explore` printed.\n"


class AccessCheck:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app = app
        self.token = token

    def admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        offered = scope["path"].removeprefix("/").partition("/")[0]
        own_page = headers.get("origin", f"http://{host}") == f"http://{host}"
        has_token = secrets.compare_digest(offered.encode(errors="replace"), self.token.encode())
        return bool(LOOPBACK.fullmatch(host)) and own_page and has_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        refusal = PlainTextResponse(REFUSAL, 403) if scope["type"] == "http" else WebSocketClose()
        await (self.app if self.admits(scope) else refusal)(scope, receive, send_with_headers)
