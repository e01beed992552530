"""From what a user calls an image, to the image and to its bytes."""

import re
from typing import BinaryIO

from sqlalchemy import Connection

from sightword import naming
from sightword.catalog import images, names
from sightword.catalog.database import Row
from sightword.errors import Forbidden, Invalid, NotFound, TooLarge
from sightword.images.folders import content_id, open_regular
from sightword.images.formats import BadImage
from sightword.library import Library
from sightword.schemas import IMAGE_ID, Reference, Spellings


def resolve(db: Connection, collection: int, reference: Reference) -> tuple[int, list[int]]:
    """The key of a live image, and those of the names by which it was called; none if by its id."""
    if isinstance(reference, str):
        reference = Spellings(ref=reference, id=reference, paths=[reference])
    candidates = []
    if reference.ref:
        candidates.append(list(names.at(db, collection, [naming.for_ref(reference.ref)]).values()))
    candidates += (names.with_path(db, collection, path) for path in reference.paths)
    called = reference.ref or reference.id or next(iter(reference.paths), "")

    for found in candidates:
        if named := [name for name in found if name.image and name.state != "deleted"]:
            if len({name.image for name in named}) > 1:
                raise Invalid(f"Several images were uploaded as {called}. Give the id or the ref of one.")
            return named[0].image, [name.key for name in named]
    if (
        reference.id
        and re.fullmatch(IMAGE_ID, reference.id)
        and (keys := images.starting_with(db, collection, reference.id))
    ):
        if keys[1:]:
            raise Invalid(f"Several ids start with {called}. Give more of it.")
        return keys[0], []
    raise NotFound(f"No image in the collection has the id, path or ref {called}. `sightword ingest` adds files.")


def open_original(library: Library, image: Row, named: list[Row]) -> BinaryIO:
    """Our copy, or else the first of its files that still has the same bytes."""
    if image.original:
        return library.objects.open(image.original)
    for name in (name for name in named if name.kind != "upload"):
        try:
            is_file = name.kind == "file"
            file = open_regular(name.path) if is_file else library.buckets.fetch(name.path, name.size)[0]
        except (OSError, BadImage, Forbidden, TooLarge):
            continue
        if content_id(file) == image.id:
            file.seek(0)
            return file
        file.close()
    raise NotFound("The image's original has vanished or changed. Ingest its folder again.")
