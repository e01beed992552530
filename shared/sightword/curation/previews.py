"""An image at a size for looking at."""

import io

from PIL import Image

from sightword.curation import viewing
from sightword.errors import NotFound
from sightword.images.decoding import decode
from sightword.images.formats import BadImage
from sightword.library import Library
from sightword.schemas import Reference

PREVIEW_SIDE = 2048


def picture(library: Library, collection_name: str, reference: Reference, least_side: int) -> Image.Image:
    """From the original or, if that has vanished, from the thumbnail."""
    try:
        with viewing.original(library, collection_name, reference) as file:
            return decode(file, "", library.settings, side=least_side).picture
    except (NotFound, BadImage):
        return Image.open(io.BytesIO(viewing.thumbnail(library, collection_name, reference)))


def preview(library: Library, collection_name: str, reference: Reference) -> bytes:
    found = picture(library, collection_name, reference, PREVIEW_SIDE * 3 // 8)
    found.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
    found.save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()
