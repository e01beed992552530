"""Receiving uploads into one temporary file, so that neither their size nor their number costs memory or handles."""

import hashlib
import io
import tempfile
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, BinaryIO, cast

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from sightword.errors import Invalid, TooLarge
from sightword.ingestion.uploads import Upload
from sightword_services.gateway.access import MOST_JSON_BYTES

MOST_NAME_BYTES = 1000
_CHUNK = 2**20


class Spool:
    def __init__(self, file: BinaryIO, most_files: int) -> None:
        self.uploads: list[Upload] = []
        self.fields: dict[str, list[str]] = defaultdict(list)
        self._file = file
        self._most_files = most_files
        self._reading = threading.Lock()

    def begin_file(self, name: bytes) -> None:
        if len(self.uploads) == self._most_files:
            raise TooLarge(f"A request may hold {self._most_files:,} files. Send them in parts, or as an archive.")
        if len(name) > MOST_NAME_BYTES or b"\0" in name:
            raise Invalid(f"A file's name may have up to {MOST_NAME_BYTES} bytes, and no NUL.")
        self._name = name.decode(errors="surrogateescape") or "unnamed"
        self._start, self._digest = self._file.tell(), hashlib.sha256()

    def write(self, data: bytes | memoryview) -> None:
        self._file.write(data)
        self._digest.update(data)

    def end_file(self) -> None:
        size = self._file.tell() - self._start
        self.uploads.append(Upload(self._name, size, self._digest.hexdigest(), partial(self._open, self._start, size)))

    def _open(self, start: int, size: int) -> BinaryIO:
        return cast(BinaryIO, io.BufferedReader(_Window(self._read_at, start, size)))

    def _read_at(self, offset: int, size: int) -> bytes:
        with self._reading:
            self._file.seek(offset)
            return self._file.read(size)


class _Window(io.RawIOBase):
    def __init__(self, read_at: Callable[[int, int], bytes], start: int, size: int) -> None:
        self._read_at, self._start, self._size, self._place = read_at, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._place = offset + (0, self._place, self._size)[whence]
        return self._place

    def readinto(self, buffer: Any) -> int:
        data = self._read_at(self._start + self._place, max(0, min(len(buffer), self._size - self._place)))
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)


class _Form:
    """The multipart parser's callbacks."""

    def __init__(self, spool: Spool, fields: tuple[str, ...]) -> None:
        self.is_whole = False
        self._spool = spool
        self._fields = fields
        self._text_left = MOST_JSON_BYTES

    def on_part_begin(self) -> None:
        self._header, self._value, self._text = b"", b"", bytearray()
        self._disposition: dict[bytes, bytes] = {}

    def on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def on_header_end(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = parse_options_header(self._value)[1]
        self._header = self._value = b""

    def on_headers_finished(self) -> None:
        self._name = self._disposition.get(b"name", b"").decode(errors="replace")
        if self._name not in self._fields:  # else a misspelt field would be lost without a word
            raise Invalid(f"There is no field {self._name!r}. The fields are: {', '.join(self._fields)}.")
        if self._name == "files":
            self._spool.begin_file(self._disposition.get(b"filename", b""))

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._name == "files":
            self._spool.write(memoryview(data)[start:end])
        else:
            self._spend(end - start)
            self._text += data[start:end]

    def on_part_end(self) -> None:
        if self._name == "files":
            self._spool.end_file()
        else:
            self._spend(100)
            self._spool.fields[self._name].append(self._text.decode(errors="surrogateescape"))

    def on_end(self) -> None:
        self.is_whole = True

    def _spend(self, count: int) -> None:
        self._text_left -= count
        if self._text_left < 0:
            raise TooLarge(f"The text fields are over the limit of {MOST_JSON_BYTES:,} bytes.")


async def _feed(request: Request, write: Callable[[bytes], object]) -> None:
    waiting = bytearray()
    async for chunk in request.stream():
        waiting += chunk
        if len(waiting) >= _CHUNK or not chunk:  # the stream ends with an empty chunk
            await run_in_threadpool(write, bytes(waiting))
            waiting.clear()


@asynccontextmanager
async def multipart(request: Request, most_files: int, text_field: str) -> AsyncIterator[Spool]:
    """The request's `files`, and the values of its one other field."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" or not options.get(b"boundary"):
        raise Invalid("Send the files as multipart/form-data, in a field named `files`.")
    with tempfile.TemporaryFile() as file:
        spool = Spool(cast(BinaryIO, file), most_files)
        form = _Form(spool, ("files", text_field))
        callbacks: Any = {name: getattr(form, name) for name in dir(form) if name.startswith("on_")}
        try:
            await _feed(request, MultipartParser(options[b"boundary"], callbacks).write)
        except FormParserError as error:
            raise Invalid(f"The multipart body cannot be read: {error}.") from None
        if not form.is_whole:
            raise Invalid("The multipart body is cut short.")
        yield spool


@asynccontextmanager
async def whole_body(request: Request, name: str) -> AsyncIterator[Spool]:
    with tempfile.TemporaryFile() as file:
        spool = Spool(cast(BinaryIO, file), 1)
        spool.begin_file(name.encode(errors="replace")[:MOST_NAME_BYTES])
        await _feed(request, spool.write)
        spool.end_file()
        yield spool
