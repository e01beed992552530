"""Routes that search."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import field_validator

from sightword.schemas import Hits, Query, SearchRequest
from sightword_services.gateway.context import COLLECTION, Readable, Served, answer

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
