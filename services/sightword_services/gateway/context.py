"""What routes share: the library behind them, who is calling, and how they answer."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Protocol

from fastapi import Depends, Header, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from sightword.catalog import collections, jobs
from sightword.ingestion import progress
from sightword.ingestion.submission import Sender
from sightword.library import Library
from sightword.schemas import COLLECTION_NAME, Ref, Schema, Scope
from sightword.search.querying import Searcher
from sightword_services.gateway.access import Caller


class Dispatcher(Protocol):
    """Whatever gets the ledger's batches run."""

    def sender(self) -> Sender:
        """On whose behalf this process starts the jobs of a caller inside it."""

    def wake(self) -> None:
        """There is new work."""

    def refresh(self) -> None:
        """Bring jobs' states up to date before they are read."""

    def check(self) -> None:
        """Raise if work cannot be dispatched."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Backend:
    library: Library
    dispatcher: Dispatcher
    searcher: Searcher
    in_process: bool
    stopping: threading.Event = field(default_factory=threading.Event)

    def sender(self) -> Sender:
        return self.dispatcher.sender() if self.in_process else Sender()

    def accepted(self, job_key: int) -> Response:
        self.dispatcher.wake()
        job = progress.describe(self.library, job_key)
        return answer(job, 202, Location=f"/v1/jobs/{job.id}")


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Served = Annotated[Backend, Depends(_backend)]
Calling = Annotated[Caller, Depends(_caller)]


def _collection(scope: Scope) -> Any:
    async def check(caller: Calling, name: Annotated[str, Path(pattern=COLLECTION_NAME, examples=["default"])]) -> str:
        caller.require(scope, name)
        return name

    return Depends(check)


def _job(scope: Scope) -> Any:
    def check(backend: Served, caller: Calling, id: Annotated[str, Path(pattern=r"^[\w-]+$")]) -> int:
        with backend.library.catalog.read() as db:
            job = jobs.by_id(db, id)
            name = collections.public_name(collections.get(db, job.collection))
        if not caller.opens(name):
            raise jobs.unknown(id)  # the same answer as for a job that never was
        caller.require(scope, name)
        return int(job.key)

    return Depends(check)


async def _administrator(caller: Calling) -> None:
    caller.require("admin", None)


COLLECTION = "/v1/collections/{name}"
Readable = Annotated[str, _collection("read")]
Writable = Annotated[str, _collection("write")]
Administered = Annotated[str, _collection("admin")]
ReadableJob = Annotated[int, _job("read")]
WritableJob = Annotated[int, _job("write")]
ADMINISTRATOR = Depends(_administrator)
RefInPath = Annotated[Ref, Path(min_length=1, examples=["listing-17"])]
Limit = Annotated[int, Query(ge=1, le=1000)]
RowCursor = Annotated[int | None, Query(ge=1, lt=2**63)]
IdempotencyKey = Annotated[
    str | None,
    Header(pattern=r"^[ -~]{1,255}$", description="A request repeated with the same key gets the first one's job."),
]


def answer(body: Schema, status: int = 200, **headers: str) -> Response:
    return Response(body.to_json(), status, headers, "application/json")


def answer_lines(pages: Iterable[Iterable[Schema]]) -> Response:
    lines = ("".join(f"{each.to_json()}\n" for each in page) for page in pages)
    return StreamingResponse(lines, media_type="application/jsonl")
