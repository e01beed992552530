"""Reading a collection: its records, its pictures and its changes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from sqlalchemy import Connection

from sightword import naming
from sightword.catalog import collections, filters, images, models, names, records
from sightword.catalog.database import Row, chunks
from sightword.errors import NotFound
from sightword.images import decoding
from sightword.library import Library
from sightword.lookup import open_original, resolve, resolve_all
from sightword.schemas import (
    Changes,
    Collection,
    ExportRequest,
    Image,
    ImagePage,
    KnownName,
    NamesRequest,
    PageRequest,
    Reference,
)
from sightword.words import PEOPLE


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
        return records.describe(db, collection, [key for key, _ in resolve_all(db, collection, references)])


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


def page(library: Library, collection_name: str, request: PageRequest) -> ImagePage:
    """The images that pass the filters, newest first."""
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name).key
        keys = filters.page(db, collection, request, int(request.cursor) if request.cursor else None, request.limit)
        found = records.describe(db, collection, keys)
    return ImagePage(images=found, cursor=str(keys[-1]) if len(keys) == request.limit else None)


def export(library: Library, collection_name: str, request: ExportRequest) -> Iterator[list[Image]]:
    """The images that pass the filters, in pages. An unknown collection or source raises at once."""
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name).key
        known = {*PEOPLE, *(model.name for model in models.every(db, collection))}
        chosen = (
            (filters.matching(db, collection, request) or {}) if request.has_filter else images.every(db, collection)
        )
    if unknown := set(request.sources) - known:
        raise NotFound(f"There is no source {min(unknown)!r}. The sources are: {', '.join(sorted(known))}.")

    def only(keys: Iterable[int]) -> Iterator[list[Image]]:
        for some in chunks(sorted(keys)):
            with library.catalog.read() as db:
                found = records.describe(db, collection, some)
            yield found

    def narrowed(found: list[Image]) -> list[Image]:
        for image in found if request.sources else ():
            for field in ("tags", "classes", "segments"):
                setattr(image, field, [each for each in getattr(image, field) if each.source in request.sources])
        return found

    return map(narrowed, only(chosen))


def changes(library: Library, collection_name: str, cursor: str | None, limit: int) -> Changes:
    """Each image that has changed since `cursor`, once, as it is now."""
    seq, key = map(int, (cursor or "0.0").split("."))
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name)
        rows = images.changed_after(db, collection, seq, key, limit)
        seq, key = (rows[-1].seq, rows[-1].key) if rows else (seq, key)
        return Changes(
            changes=records.changes(db, collection.key, rows), cursor=f"{seq}.{key}", more=len(rows) == limit
        )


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
