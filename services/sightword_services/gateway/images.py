"""Routes that read and edit a collection's images."""

from collections.abc import Iterator
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import StreamingResponse

from sightword.curation import editing, masking, previews, viewing
from sightword.datasets import spreadsheets
from sightword.images.formats import identify
from sightword.schemas import (
    IMAGE_ID,
    Changes,
    Deletion,
    Deletions,
    ExportRequest,
    FacetRequest,
    Facets,
    Image,
    ImagePage,
    Images,
    Imported,
    LabelRequest,
    MaskClasses,
    PageRequest,
    Selection,
    Spellings,
    TagRequest,
)
from sightword_services.gateway.context import (
    COLLECTION,
    Limit,
    Readable,
    RefInPath,
    Served,
    Writable,
    answer,
    answer_lines,
)

router = APIRouter(prefix=COLLECTION, tags=["images"])
ImageId = Annotated[str, Path(pattern=IMAGE_ID, description="The SHA-256 of the file, or its first 8 or more digits.")]
_AS_IT_SAYS = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox"}


@router.get("/images", response_model=ImagePage)
def list_images(backend: Served, name: Readable, request: Annotated[PageRequest, Query()]) -> Response:
    return answer(viewing.page(backend.library, name, request))


@router.get("/facets", response_model=Facets)
def facets(backend: Served, name: Readable, request: Annotated[FacetRequest, Query()]) -> Response:
    """The commonest tags of the images that pass the filters."""
    return answer(backend.searcher.counter.facets(name, request))


@router.get("/images/{id}", response_model=Image)
def get_image(backend: Served, name: Readable, id: ImageId) -> Response:
    return answer(viewing.show(backend.library, name, [Spellings(id=id)])[0])


@router.delete("/images/{id}", response_model=Deletion)
def delete_image(backend: Served, name: Writable, id: ImageId) -> Response:
    """Removes the image under all its names, with its objects."""
    return answer(editing.delete(backend.library, name, [Spellings(id=id)])[0])


@router.get("/images/{id}/thumbnail", response_class=Response)
def get_thumbnail(backend: Served, name: Readable, id: ImageId) -> Response:
    return Response(viewing.thumbnail(backend.library, name, Spellings(id=id)), 200, _AS_IT_SAYS, "image/jpeg")


@router.get("/images/{id}/preview", response_class=Response)
def get_preview(backend: Served, name: Readable, id: ImageId) -> Response:
    """An upright sRGB JPEG for a screen, whatever the original's format."""
    return Response(previews.preview(backend.library, name, Spellings(id=id)), 200, _AS_IT_SAYS, "image/jpeg")


@router.get("/images/{id}/mask", response_class=Response)
def get_mask(backend: Served, name: Readable, id: ImageId, source: str | None = None) -> Response:
    """A palette PNG at the upright image's size. `source` names the segmenter, if several are active."""
    return Response(masking.mask(backend.library, name, Spellings(id=id), source), 200, _AS_IT_SAYS, "image/png")


@router.get("/images/{id}/overlay", response_class=Response)
def get_overlay(backend: Served, name: Readable, id: ImageId, source: str | None = None) -> Response:
    return Response(masking.overlay(backend.library, name, Spellings(id=id), source), 200, _AS_IT_SAYS, "image/jpeg")


@router.get("/mask-classes", response_model=MaskClasses)
def mask_classes(backend: Served, name: Readable, source: str | None = None) -> Response:
    model, classes = masking.classes(backend.library, name, source)
    return answer(MaskClasses(source=model.name, classes=classes))


@router.get("/images/{id}/original", response_class=Response)
def get_original(backend: Served, name: Readable, id: ImageId) -> Response:
    file = viewing.original(backend.library, name, Spellings(id=id))
    size = file.seek(0, 2)
    format = identify(file, "")
    media_type = "application/octet-stream" if format == "RAW" else f"image/{format.lower()}"
    return StreamingResponse(_chunks(file), 200, _AS_IT_SAYS | {"Content-Length": str(size)}, media_type)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(2**20):
            yield chunk


@router.get("/refs/{ref:path}", response_model=Image)
def get_ref(backend: Served, name: Readable, ref: RefInPath) -> Response:
    return answer(viewing.show(backend.library, name, [Spellings(ref=ref)])[0])


@router.delete("/refs/{ref:path}", response_model=Deletion)
def delete_ref(backend: Served, name: Writable, ref: RefInPath) -> Response:
    """Removes this ref. The image goes with its last name."""
    return answer(editing.delete(backend.library, name, [Spellings(ref=ref)])[0])


@router.post("/lookup", response_model=Images)
def look_up(backend: Served, name: Readable, selection: Selection) -> Response:
    return answer(Images(images=viewing.show(backend.library, name, selection.images)))


@router.post("/tags", response_model=Images)
def tag(backend: Served, name: Writable, request: TagRequest) -> Response:
    return answer(Images(images=editing.tag(backend.library, name, request)))


@router.post("/labels", response_model=Imported)
def label(backend: Served, name: Writable, request: LabelRequest) -> Response:
    """Adds each row's words to its image, as a person's tags. A row with an unknown image fails alone."""
    return answer(editing.label(backend.library, name, request))


@router.post("/deletions", response_model=Deletions)
def delete(backend: Served, name: Writable, selection: Selection) -> Response:
    return answer(Deletions(deletions=editing.delete(backend.library, name, selection.images)))


@router.get("/changes", response_model=Changes)
def changes(
    backend: Served,
    name: Readable,
    cursor: Annotated[str | None, Query(pattern=r"^([0-9]{1,18}\.[0-9]{1,18})?$", examples=["412.9031"])] = None,
    limit: Limit = 500,
) -> Response:
    """Changed records and deletions, in commit order. Without a cursor, from the start."""
    return answer(viewing.changes(backend.library, name, cursor, limit))


@router.get("/export", response_class=Response)
def export(backend: Served, name: Readable, request: Annotated[ExportRequest, Query()]) -> Response:
    """The records of the images that pass the filters, as JSON Lines or as a table; or their masks."""
    if request.format == "coco":
        return StreamingResponse(masking.export_coco(backend.library, name, request), media_type="application/json")
    pages = viewing.export(backend.library, name, request)
    if request.format == "csv":
        return StreamingResponse(spreadsheets.render(pages), media_type="text/csv; charset=utf-8")
    return answer_lines(pages)


@router.post("/exported", response_model=Imported)
def note_exported(backend: Served, name: Writable, request: LabelRequest) -> Response:
    """Before you write models' words into files: they will then not be read back as people's keywords."""
    return answer(editing.note_exported(backend.library, name, request))
