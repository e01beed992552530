"""Showing, tagging and deleting images. Each call changes all that it names, or nothing."""

from collections.abc import Iterator

from sightword.catalog import collections, images, names, records, tags
from sightword.errors import Invalid
from sightword.library import Library, resolve
from sightword.schemas import Deletion, Image, TagRequest
from sightword.storage.objects import thumbnail_key


def show(library: Library, collection_name: str, references: list[str]) -> list[Image]:
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name).key
        return records.describe(db, collection, [resolve(db, collection, each)[0] for each in references])


def thumbnail(library: Library, collection_name: str, reference: str) -> bytes:
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name).key
        key = thumbnail_key(collection, resolve(db, collection, reference)[0])
    return library.objects.local_path(key).read_bytes()


def export(library: Library, collection_name: str) -> Iterator[list[Image]]:
    """Every image, in pages ordered by id. An unknown collection raises at once, not at the first page."""
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name).key

    def pages() -> Iterator[list[Image]]:
        after = ""
        while True:
            with library.catalog.read() as db:
                page = records.describe(db, collection, images.page(db, collection, after, 1000))
            if not page:
                return
            yield page
            after = page[-1].id

    return pages()


def tag(library: Library, collection_name: str, request: TagRequest) -> list[Image]:
    verdicts = dict.fromkeys(request.add, True) | dict.fromkeys(request.remove, False)
    if not verdicts:
        raise Invalid("Give a word to add or to remove.")
    if both := set(map(tags.fold, request.add)) & set(map(tags.fold, request.remove)):
        raise Invalid(f"{min(both)!r} cannot be both added and removed.")
    with library.catalog.write() as db:
        collection = collections.named(db, collection_name).key
        seq = collections.next_seq(db, collection)
        keys = list(dict.fromkeys(resolve(db, collection, each)[0] for each in request.images))
        tags.judge(db, keys, verdicts)
        images.touch(db, seq, keys)
        return records.describe(db, collection, keys)


def delete(library: Library, collection_name: str, references: list[str]) -> list[Deletion]:
    """An id removes the image. A path removes that name, and the image goes with its last one."""
    with library.catalog.write() as db:
        collection = collections.named(db, collection_name).key
        seq = collections.next_seq(db, collection)
        chosen = dict.fromkeys(resolve(db, collection, each) for each in references)
        named = names.of_images(db, dict.fromkeys(image for image, _ in chosen))
        removed = {
            image: [name for name in rows if (image, None) in chosen or (image, name.key) in chosen]
            for image, rows in named.items()
        }
        names.mark_deleted(db, (name.key for rows in removed.values() for name in rows))
        retired = images.retire_nameless(db, seq, removed, by_person=True)
        rows = images.get(db, removed)
    library.sweep(collection)
    return [
        Deletion(id=rows[image].id, paths=[name.path for name in gone], deleted=image in retired)
        for image, gone in removed.items()
    ]
