"""What routes share: the library behind them, and how they answer."""

from dataclasses import dataclass
from typing import Annotated, Protocol

from fastapi import Depends, Path, Request, Response

from sightword.library import Library
from sightword.schemas import COLLECTION_NAME, Schema
from sightword.search.querying import Searcher


class Dispatcher(Protocol):
    """Whatever gets the ledger's batches run."""

    def owner(self) -> str: ...

    def wake(self) -> None: ...

    def refresh(self) -> None: ...


@dataclass(frozen=True)
class Backend:
    library: Library
    dispatcher: Dispatcher
    searcher: Searcher


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Served = Annotated[Backend, Depends(_backend)]
CollectionName = Annotated[str, Path(pattern=COLLECTION_NAME)]
COLLECTION = "/v1/collections/{name}"


def answer(body: Schema, status: int = 200, **headers: str) -> Response:
    return Response(body.to_json(), status, headers, "application/json")
