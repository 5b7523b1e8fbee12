"""The page's files, and one WebSocket for each tab: {id, ask, with} in, and {id, reply} or {id, error} out."""

import asyncio
import json
import mimetypes
import secrets
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from fastmlp.data.tables import INFERRED, AmbiguityError, ReadOptions
from fastmlp.explorer import uploads, wire
from fastmlp.explorer.access import AccessCheck
from fastmlp.explorer.catalog import Catalog
from fastmlp.explorer.tab import Tab
from fastmlp.explorer.tabs import KeptTabs

STATIC = Path(__file__).with_name("static")
MAX_MESSAGE_BYTES = uploads.MAX_BYTES * 4 // 3 + 2**20  # an upload in base64, and the rest of its message
# Python takes these from Windows' registry, where they may be wrong, and a browser refuses a file of the wrong type.
FILE_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
THREADS_PER_TAB = 4  # so that a slow request holds up neither a quick one nor another tab
TAKEN_OVER = 4000  # the code that closes a connection when its tab has a newer one


class Explorer:
    """The server. It reads what it is given at once, and listens from then on, so `address` can be opened early.

    Parameters
    ----------
    model : a model file to look into.
    data : data to train on and to try the model on, as `fastmlp train` takes it.
    targets : the table's columns to predict.
    options : how to read the table.
    port : on 127.0.0.1. With 0, any free one.

    Examples
    --------
    >>> explorer = Explorer()
    >>> explorer.address.startswith("http://127.0.0.1:")
    True
    >>> explorer.stop()  # from any thread; `run` serves until then
    >>> explorer.run()
    """

    def __init__(
        self,
        model: str | Path | None = None,
        data: str | None = None,
        targets: Sequence[str] = (),
        options: ReadOptions = INFERRED,
        port: int = 0,
    ) -> None:
        self.tabs = KeptTabs(Catalog(Path(model) if model else None, data, targets, options))
        try:
            self.listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise OSError(f"cannot listen on port {port}; choose another with --port ({error.strerror})") from None
        self.listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or short replies wait 40 ms
        token = secrets.token_hex(16)
        self.address = f"http://127.0.0.1:{self.listener.getsockname()[1]}/{token}/"
        self._connections: dict[Tab, WebSocket] = {}
        for suffix, kind in FILE_TYPES.items():
            mimetypes.add_type(kind, suffix)
        routes = [WebSocketRoute("/socket", self._converse), Mount("/", StaticFiles(directory=STATIC, html=True))]
        config = uvicorn.Config(
            AccessCheck(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token),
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

    async def _converse(self, connection: WebSocket) -> None:
        await connection.accept()
        tab = self.tabs.enter(connection.query_params.get("tab", ""))
        older = self._connections.get(tab)
        self._connections[tab] = connection
        try:
            if older:
                with suppress(WebSocketDisconnect, RuntimeError):  # it may have been lost unnoticed
                    await older.close(TAKEN_OVER)
            await _send(connection, wire.encode({"tab": tab.key}))
            await _answer_all(connection, tab)
        finally:
            if self._connections.get(tab) is connection:
                del self._connections[tab]
                asyncio.get_running_loop().call_later(self.tabs.leave(tab), self.tabs.prune)


async def _answer_all(connection: WebSocket, tab: Tab) -> None:
    pool = ThreadPoolExecutor(THREADS_PER_TAB)
    pending = set()

    async def answer(message: str) -> None:
        await _send(connection, await asyncio.wrap_future(pool.submit(_reply_to, tab, message)))

    try:
        with suppress(RuntimeError):  # it was taken over
            async for message in connection.iter_text():
                task = asyncio.create_task(answer(message))
                pending.add(task)
                task.add_done_callback(pending.discard)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


async def _send(connection: WebSocket, message: str) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # the page has gone meanwhile
        await connection.send_text(message)


def _reply_to(tab: Tab, message: str) -> str:
    number = None
    try:
        request = json.loads(message)
        number = request["id"]
        return wire.encode({"id": number, "reply": tab.answer(request["ask"], request.get("with", {}))})
    except AmbiguityError as error:
        choices = [(answer, asdict(options)) for answer, options in error.choices.items()]
        return wire.encode({"id": number, "error": error.question, "choices": choices})
    except (ValueError, OSError) as error:
        return wire.encode({"id": number, "error": str(error)})
    except Exception as error:  # whatever went wrong, the page must not wait for ever
        return wire.encode({"id": number, "error": f"the request failed ({type(error).__name__}: {error})"})
