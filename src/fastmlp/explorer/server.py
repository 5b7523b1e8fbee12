"""The page's files, and one WebSocket for each tab: {id, ask, with} in, and {id, reply} or {id, error} out."""

import asyncio
import json
import mimetypes
import secrets
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from fastmlp.explorer import uploads, wire
from fastmlp.explorer.guard import Guard
from fastmlp.explorer.shelf import Shelf
from fastmlp.explorer.tab import Tab

STATIC = Path(__file__).with_name("static")
MAX_MESSAGE_BYTES = uploads.MAX_BYTES * 4 // 3 + 2**20  # an upload in base64, and the rest of its message
# Python takes these from Windows' registry, where they may be wrong, and a browser refuses a file of the wrong type.
FILE_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
THREADS_PER_TAB = 4  # so that a slow request holds up neither a quick one nor another tab


class Explorer:
    """Listens from the moment it is made, so that `address` can be opened before `run` is called."""

    def __init__(self, shelf: Shelf, port: int = 0) -> None:
        try:
            self.listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise OSError(f"cannot listen on port {port}; choose another with --port ({error.strerror})") from None
        self.listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or short replies wait 40 ms
        self.shelf, token = shelf, secrets.token_hex(16)
        self.address = f"http://127.0.0.1:{self.listener.getsockname()[1]}/{token}/"
        self.tabs: set[Tab] = set()
        for suffix, kind in FILE_TYPES.items():
            mimetypes.add_type(kind, suffix)
        routes = [WebSocketRoute("/socket", self._converse), Mount("/", StaticFiles(directory=STATIC, html=True))]
        config = uvicorn.Config(
            Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token),
            log_level="error",
            lifespan="off",
            proxy_headers=False,
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        with self.listener:
            self._server.run([self.listener])

    def stop(self) -> None:
        self._server.should_exit = True

    async def _converse(self, line: WebSocket) -> None:
        await line.accept()
        tab, pool, pending = Tab(self.shelf), ThreadPoolExecutor(THREADS_PER_TAB), set()

        async def answer(message: str) -> None:
            reply = await asyncio.wrap_future(pool.submit(_reply_to, tab, message))
            with suppress(WebSocketDisconnect, RuntimeError):  # the tab was closed meanwhile
                await line.send_text(reply)

        self.tabs.add(tab)
        try:
            async for message in line.iter_text():
                pending.add(task := asyncio.create_task(answer(message)))
                task.add_done_callback(pending.discard)
        finally:
            tab.close()
            self.tabs.discard(tab)
            pool.shutdown(wait=False, cancel_futures=True)


def _reply_to(tab: Tab, message: str) -> str:
    number = None
    try:
        request = json.loads(message)
        number = request["id"]
        return wire.encode({"id": number, "reply": tab.answer(request["ask"], request.get("with", {}))})
    except (ValueError, OSError) as error:
        return wire.encode({"id": number, "error": str(error)})
    except Exception as error:  # whatever went wrong, the page must not wait for ever
        return wire.encode({"id": number, "error": f"the request failed ({type(error).__name__}: {error})"})
