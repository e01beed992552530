"""Reading a collection: its records, its pictures and its changes."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO

from sqlalchemy import Connection

from sightword import naming
from sightword.catalog import collections, images, names, records
from sightword.catalog.database import Row
from sightword.images import decoding
from sightword.library import Library
from sightword.lookup import open_original, resolve
from sightword.schemas import Changes, Collection, Image, ImagePage, KnownName, NamesRequest, Reference


def _summary(db: Connection, collection: Row) -> Collection:
    return Collection(name=collection.name, profile=collection.profile, images=images.count(db, collection.key))


def summary(library: Library, collection_name: str) -> Collection:
    with library.catalog.read() as db:
        return _summary(db, collections.named(db, collection_name))


def summaries(library: Library, is_open: Callable[[str], bool]) -> list[Collection]:
    with library.catalog.read() as db:
        return [_summary(db, collection) for collection in collections.every(db) if is_open(collection.name)]


def show(library: Library, collection_name: str, references: list[Reference]) -> list[Image]:
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name).key
        return records.describe(db, collection, [resolve(db, collection, each)[0] for each in references])


def thumbnail(library: Library, collection_name: str, reference: Reference) -> bytes:
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name)
        key = naming.thumbnail_key(collection.folder, resolve(db, collection.key, reference)[0])
    with suppress(FileNotFoundError), library.objects.open(key) as file:
        return file.read()
    with original(library, collection_name, reference) as file:  # small uploads have no thumbnail of their own
        return decoding.thumbnail(decoding.decode(file, "", library.settings).picture)


def original(library: Library, collection_name: str, reference: Reference) -> BinaryIO:
    with library.catalog.read() as db:
        key, _ = resolve(db, collections.named(db, collection_name).key, reference)
        image, named = images.get(db, [key])[key], names.of_images(db, [key])[key]
    return open_original(library, image, named)


def page(library: Library, collection_name: str, cursor: str | None, limit: int) -> ImagePage:
    """Images in the order of their ids."""
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name).key
        found = records.describe(db, collection, images.page(db, collection, cursor or "", limit))
    return ImagePage(images=found, cursor=found[-1].id if len(found) == limit else None)


def export(library: Library, collection_name: str) -> Iterator[list[Image]]:
    """Every image, in pages. An unknown collection raises at once, not at the first page."""

    def pages(current: ImagePage) -> Iterator[list[Image]]:
        yield current.images
        while current.cursor:
            current = page(library, collection_name, current.cursor, 1000)
            yield current.images

    return pages(page(library, collection_name, None, 1000))


def changes(library: Library, collection_name: str, cursor: str | None, limit: int) -> Changes:
    """Each image that has changed since `cursor`, once, as it is now."""
    seq, key = map(int, (cursor or "0.0").split("."))
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name).key
        rows = images.changed_after(db, collection, seq, key, limit)
        seq, key = (rows[-1].seq, rows[-1].key) if rows else (seq, key)
        return Changes(changes=records.changes(db, collection, rows), cursor=f"{seq}.{key}", more=len(rows) == limit)


def known_names(library: Library, collection_name: str, request: NamesRequest) -> Iterator[list[KnownName]]:
    """What the collection has under a folder, so that a client can tell what has changed there."""
    after = None
    while True:
        with library.catalog.read() as db:
            collection = collections.find(db, collection_name)
            root = naming.for_path(request.host, request.path)
            rows = names.page_under(db, collection.key, root, after) if collection else []
        if not rows:
            return
        yield [KnownName(**row._asdict()) for row in rows]
        after = rows[-1].name
