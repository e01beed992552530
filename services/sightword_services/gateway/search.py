"""Routes that search."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import field_validator

from sightword.curation import duplicates
from sightword.schemas import Duplicates, Hits, Job, Query, SearchRequest, Selection
from sightword_services.gateway.context import COLLECTION, Limit, Readable, RowCursor, Served, Writable, answer

router = APIRouter(prefix=COLLECTION, tags=["search"])


class FileQuery(Query):
    file: UploadFile

    @field_validator("box", mode="before")
    @classmethod
    def _split(cls, box: Any) -> Any:
        """A form has the box as one field, `X,Y,W,H`."""
        return ",".join(box).split(",") if isinstance(box, list) else box.split(",") if isinstance(box, str) else box


@router.post("/search", response_model=Hits)
def search(backend: Served, name: Readable, request: SearchRequest) -> Response:
    return answer(Hits(hits=backend.searcher.search(name, request)))


@router.post("/search/image", response_model=Hits)
def search_by_file(
    backend: Served, name: Readable, query: Annotated[FileQuery, Form(media_type="multipart/form-data")]
) -> Response:
    hits = backend.searcher.search_by_file(name, query, query.file.file, query.file.filename or "the file")
    return answer(Hits(hits=hits))


@router.post("/duplicates", response_model=Job, status_code=202)
def find_duplicates(backend: Served, name: Writable) -> Response:
    """Compares the images that have come since the last time."""
    return backend.accepted(duplicates.submit(backend.library, name, backend.sender().owner))


@router.get("/duplicates", response_model=Duplicates)
def list_duplicates(backend: Served, name: Readable, cursor: RowCursor = None, limit: Limit = 100) -> Response:
    return answer(duplicates.page(backend.library, name, cursor, limit))


@router.post("/duplicates/apart", status_code=204)
def tell_apart(backend: Served, name: Writable, selection: Selection) -> None:
    """No two of these images are grouped again."""
    duplicates.tell_apart(backend.library, name, selection.images)
