"""From what a user calls an image, to the image and to its bytes."""

import re
from collections.abc import Sequence
from typing import BinaryIO

from sqlalchemy import Connection

from sightword import naming
from sightword.catalog import images, names
from sightword.catalog.database import Row
from sightword.errors import Forbidden, Invalid, NotFound, SightwordError, TooLarge
from sightword.images.folders import content_id, open_regular
from sightword.images.formats import BadImage
from sightword.library import Library
from sightword.schemas import IMAGE_ID, Reference, Spellings

Resolved = tuple[int, list[int]]


def resolve(db: Connection, collection: int, reference: Reference) -> Resolved:
    """The key of a live image, and those of the names by which it was called; none if by its id."""
    return resolve_all(db, collection, [reference])[0]


def resolve_all(db: Connection, collection: int, references: Sequence[Reference]) -> list[Resolved]:
    found = []
    for each in try_to_resolve(db, collection, references):
        if isinstance(each, SightwordError):
            raise each
        found.append(each)
    return found


def try_to_resolve(db: Connection, collection: int, references: Sequence[Reference]) -> list[Resolved | SightwordError]:
    wanted = [Spellings(ref=each, id=each, paths=[each]) if isinstance(each, str) else each for each in references]
    by_ref = names.at(db, collection, {naming.for_ref(each.ref) for each in wanted if each.ref})
    by_path = names.with_paths(db, collection, {path for each in wanted for path in each.paths})

    def one(reference: Spellings) -> Resolved | SightwordError:
        called = reference.ref or reference.id or next(iter(reference.paths), "")
        with_ref = by_ref.get(naming.for_ref(reference.ref or ""))
        for found in ([with_ref] if with_ref else [], *(by_path[path] for path in reference.paths)):
            if named := [name for name in found if name.image and name.state != "deleted"]:
                if len({name.image for name in named}) > 1:
                    return Invalid(f"Several images were uploaded as {called}. Give the id or the ref of one.")
                return named[0].image, [name.key for name in named]
        if re.fullmatch(IMAGE_ID, id := reference.id or "") and (keys := images.starting_with(db, collection, id)):
            return Invalid(f"Several ids start with {called}. Give more of it.") if keys[1:] else (keys[0], [])
        return NotFound(f"No image in the collection has the id, path or ref {called}. `sightword ingest` adds files.")

    return list(map(one, wanted))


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
