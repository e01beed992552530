"""Requests and their answers."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import ValidationError

from sightword import schemas
from sightword.errors import Busy, Invalid, Outage, Unavailable, for_status
from sightword.schemas import Schema

StrPath = str | os.PathLike[str]
S = TypeVar("S", bound=Schema)


class Wire:
    def __init__(self, http: httpx2.Client, patience: float) -> None:
        self.http = http
        self._patience = patience
        self._has_answered = False

    def call(self, answer: type[S], method: str, route: str, **options: Any) -> S:
        with self.stream(method, route, **options) as response:
            return answer(**json.loads(response.read()))

    def insist(self, answer: type[S], method: str, route: str, **options: Any) -> S:
        """For a request that is safe to repeat: wait out a full backlog and, for a while, an outage."""
        deadline, pause = None, 0.25
        while True:
            try:
                return self.call(answer, method, route, **options)
            except Busy:
                deadline = None
            except Outage:
                deadline = deadline or time.monotonic() + self._patience
                if time.monotonic() >= deadline:
                    raise
            time.sleep(pause := min(2 * pause, 5))

    def lines(self, answer: type[S], method: str, route: str, **options: Any) -> Iterator[S]:
        with self.stream(method, route, **options) as response:
            rest = b""
            for chunk in response.iter_bytes():  # iter_lines() would also split at U+2028 within a name
                *lines, rest = (rest + chunk).split(b"\n")
                yield from (answer(**json.loads(line)) for line in lines)

    def _send(self, request: httpx2.Request, repeatable: bool) -> httpx2.Response:
        try:
            return self.http.send(request, stream=True)
        except (httpx2.RemoteProtocolError, httpx2.NetworkError):  # a gateway that stops closes kept connections
            if not repeatable:
                raise
            return self.http.send(request, stream=True)

    @contextmanager
    def stream(self, method: str, route: str, *, repeatable: bool = True, **options: Any) -> Iterator[httpx2.Response]:
        try:
            with closing(self._send(self.http.build_request(method, route, **options), repeatable)) as response:
                if not response.is_success:
                    response.read()
                    raise _error(response)
                self._has_answered = True
                yield response
        except httpx2.TransportError as error:
            kind = Outage if self._has_answered else Unavailable  # a wrong address is not worth waiting for
            raise kind(f"Cannot reach the gateway at {self.http.base_url}: {error}. Check SIGHTWORD_URL.") from error


def _error(response: httpx2.Response) -> Exception:
    status = response.status_code
    if response.headers.get("content-type") != "application/problem+json":
        return (Outage if status in (502, 503, 504) else for_status(status))(f"{response.url} answered {status}.")
    is_outage = status == 503 and "retry-after" in response.headers
    return (Outage if is_outage else for_status(status))(response.json()["detail"])


def valid(schema: type[S], **fields: Any) -> S:
    try:
        return schema(**fields)
    except ValidationError as error:
        raise Invalid(schemas.explain(error.errors())) from None


def body(schema: type[Schema], headers: dict[str, str] | None = None, **fields: Any) -> dict[str, Any]:
    return {
        "content": valid(schema, **fields).to_json(),
        "headers": {"content-type": "application/json", **(headers or {})},
    }


def segment(text: str) -> str:
    return quote(text, safe="", errors="replace").replace(".", "%2E")


def file_name(path: StrPath) -> str:
    """What a multipart header can carry."""
    return Path(path).name.encode(errors="replace").decode()


def absolute(path: StrPath) -> str:
    if not (text := os.fspath(path)):  # as from an unset shell variable; it must not mean the current folder
        raise Invalid("A path is empty.")
    if re.match(r"\w\w+://", text):
        raise Invalid(f"{text} is not a path. Give a file, a folder or an s3:// address.")
    return str(Path(text if os.path.lexists(text) else os.path.expanduser(text)).absolute())
