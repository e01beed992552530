"""Calling an ASGI application from blocking code, with both bodies streamed. httpx's own transport buffers."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import httpx2
from starlette.types import ASGIApp, Message


class InProcessTransport(httpx2.BaseTransport):
    def __init__(self, app: ASGIApp, on_close: Callable[[], object]) -> None:
        self._app = app
        self._on_close = on_close
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="sightword-gateway", daemon=True)
        self._thread.start()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        exchange = _Exchange(self._loop, self._app, request)
        try:
            start = exchange.next_message()
        except BaseException:
            exchange.close()
            raise
        return httpx2.Response(start["status"], headers=start["headers"], stream=exchange)

    def close(self) -> None:
        try:
            self._on_close()
        finally:
            asyncio.run_coroutine_threadsafe(_abandon_requests(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()


async def _abandon_requests() -> None:
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=1)  # one may be in a thread that cannot be stopped, such as a download


class _Exchange(httpx2.SyncByteStream):
    """One request under way. The application can be one chunk ahead of its reader, and no more."""

    def __init__(self, loop: asyncio.AbstractEventLoop, app: ASGIApp, request: httpx2.Request) -> None:
        assert isinstance(request.stream, httpx2.SyncByteStream)
        self._loop = loop
        self._body: Iterator[bytes] | None = iter(request.stream)
        self._messages: asyncio.Queue[Message] = asyncio.Queue(1)
        self._error: Exception | None = None
        scope = {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.4"},
            "http_version": "1.1",
            "method": request.method,
            "scheme": request.url.scheme,
            "path": request.url.path,
            "raw_path": request.url.raw_path.partition(b"?")[0],
            "query_string": request.url.query,
            "headers": [(name.lower(), value) for name, value in request.headers.raw],
        }
        self._running = asyncio.run_coroutine_threadsafe(self._run(app, scope), loop)

    async def _run(self, app: ASGIApp, scope: dict[str, Any]) -> None:
        try:
            await app(scope, self._receive, self._messages.put)
        except Exception as error:
            self._error = error
            with suppress(asyncio.QueueFull):  # to wake the reader, if it waits
                self._messages.put_nowait({})

    async def _receive(self) -> Message:
        if self._body is None:  # the caller never hangs up: it cancels the task
            await asyncio.Event().wait()
        chunk = next(self._body or iter(()), None)
        self._body = None if chunk is None else self._body
        return {"type": "http.request", "body": chunk or b"", "more_body": chunk is not None}

    def next_message(self) -> Message:
        message = asyncio.run_coroutine_threadsafe(self._messages.get(), self._loop).result()
        if self._error:
            raise self._error
        return message

    def __iter__(self) -> Iterator[bytes]:
        while True:
            message = self.next_message()
            yield message.get("body", b"")
            if not message.get("more_body"):
                break
        self._running.result()
        if self._error:  # Starlette answers an unhandled exception with a bare 500, and then raises it
            raise self._error

    def close(self) -> None:
        with suppress(RuntimeError):  # the loop may be closed already
            self._running.cancel()
