"""Reading a collection's masks: as pictures, as overlays, and as COCO JSON."""

from collections.abc import Iterator

from sqlalchemy import Connection

from sightword.catalog import collections, images, masks, models
from sightword.catalog.database import Row
from sightword.curation import previews, viewing
from sightword.datasets import coco
from sightword.errors import Invalid, NotFound
from sightword.images import overlays
from sightword.library import Library
from sightword.lookup import resolve
from sightword.schemas import ExportRequest, MaskClass, Reference, Segment
from sightword.vision.arrays import Pixels


def _segmenter(db: Connection, collection_name: str, source: str | None) -> Row:
    active = [m for m in models.every(db, collections.named(db, collection_name).key) if m.state == "active"]
    found = [model for model in active if model.kind == "segmenter" and source in (None, model.name)]
    if not found:
        raise NotFound(
            f"No segmenter {f'named {source!r} ' * bool(source)}is active. `sightword models activate` applies one."
        )
    if found[1:]:
        raise Invalid(f"Several segmenters are active. Name one as the source: {', '.join(m.name for m in found)}.")
    return found[0]


def classes(library: Library, collection_name: str, source: str | None) -> tuple[Row, list[MaskClass]]:
    with library.catalog.read() as db:
        model = _segmenter(db, collection_name, source)
    described = library.models.description(model.object)
    return model, [MaskClass(name=n, colour=c) for n, c in zip(described["labels"], described["colours"], strict=True)]


def _stored(
    library: Library, collection_name: str, reference: Reference, source: str | None
) -> tuple[Row, bytes, list[Segment]]:
    with library.catalog.read() as db:
        model = _segmenter(db, collection_name, source)
        key, _ = resolve(db, model.collection, reference)
        if found := masks.get(db, model, key):
            return images.get(db, [key])[key], *found
    raise NotFound("The image has no mask: it is still waiting for one, or its original could not be read.")


def mask(library: Library, collection_name: str, reference: Reference, source: str | None) -> bytes:
    image, png, _ = _stored(library, collection_name, reference, source)
    return overlays.at_size(png, (image.width, image.height))


def overlay(library: Library, collection_name: str, reference: Reference, source: str | None) -> bytes:
    _, png, segments = _stored(library, collection_name, reference, source)
    picture = previews.picture(library, collection_name, reference, overlays.OVERLAY_SIDE // 2)
    return overlays.overlay(picture, png, segments)


def export_coco(library: Library, collection_name: str, request: ExportRequest) -> Iterator[bytes]:
    """Each class of an image is one annotation."""
    if request.sources[1:]:
        raise Invalid("A COCO file holds one segmenter's masks. Give one source.")
    model, listed = classes(library, collection_name, next(iter(request.sources), None))
    pictures = [
        {"file_name": image.paths[0], "width": image.width, "height": image.height, "sha256": image.id}
        for page in viewing.export(library, collection_name, request)
        for image in page
        if image.segments
    ]

    def drawn(id: str) -> Pixels | None:
        with library.catalog.read() as db:
            image = images.latest_by_id(db, model.collection, [id]).get(id)
            found = masks.get(db, model, image.key) if image else None
        return overlays.numbers(found[0], (image.width, image.height)) if image and found else None

    categories = [{"id": n, "name": each.name, "color": each.colour} for n, each in enumerate(listed, 1)]
    return coco.render(categories, pictures, (drawn(str(picture["sha256"])) for picture in pictures))
