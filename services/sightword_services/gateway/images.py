"""Routes that read and edit a collection's images."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.responses import StreamingResponse

from sightword.curation import editing
from sightword.schemas import IMAGE_ID, Deletions, Image, Images, Selection, TagRequest
from sightword_services.gateway.context import COLLECTION, CollectionName, Served, answer

router = APIRouter(prefix=COLLECTION, tags=["images"])
ImageId = Annotated[str, Path(pattern=IMAGE_ID)]


@router.get("/images/{id}", response_model=Image)
def get_image(backend: Served, name: CollectionName, id: ImageId) -> Response:
    return answer(editing.show(backend.library, name, [id])[0])


@router.get("/images/{id}/thumbnail")
def get_thumbnail(backend: Served, name: CollectionName, id: ImageId) -> Response:
    return Response(editing.thumbnail(backend.library, name, id), media_type="image/jpeg")


@router.post("/lookup", response_model=Images)
def look_up(backend: Served, name: CollectionName, selection: Selection) -> Response:
    return answer(Images(images=editing.show(backend.library, name, selection.images)))


@router.post("/tags", response_model=Images)
def tag(backend: Served, name: CollectionName, request: TagRequest) -> Response:
    return answer(Images(images=editing.tag(backend.library, name, request)))


@router.post("/deletions", response_model=Deletions)
def delete(backend: Served, name: CollectionName, selection: Selection) -> Response:
    return answer(Deletions(deletions=editing.delete(backend.library, name, selection.images)))


@router.get("/export")
def export(backend: Served, name: CollectionName) -> Response:
    """Every image's record, as JSON Lines."""
    pages = editing.export(backend.library, name)
    lines = ("".join(f"{image.to_json()}\n" for image in page) for page in pages)
    return StreamingResponse(lines, media_type="application/jsonl")
