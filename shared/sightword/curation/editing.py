"""Tagging and deleting. Each call changes all that it names, or nothing."""

from contextlib import suppress

from sightword.catalog import collections, images, names, records, tags
from sightword.errors import Invalid, Outage
from sightword.library import Library
from sightword.lookup import resolve
from sightword.schemas import Deletion, Image, Reference, TagRequest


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


def delete(library: Library, collection_name: str, references: list[Reference]) -> list[Deletion]:
    """An id removes the image. A path or a ref removes that name, and the image goes with its last one."""
    with library.catalog.write() as db:
        collection = collections.named(db, collection_name).key
        seq = collections.next_seq(db, collection)
        chosen = [resolve(db, collection, each) for each in references]
        whole, called = {image for image, keys in chosen if not keys}, {key for _, keys in chosen for key in keys}
        named = names.of_images(db, dict.fromkeys(image for image, _ in chosen))
        removed = {image: [n for n in rows if image in whole or n.key in called] for image, rows in named.items()}
        names.mark_deleted(db, (name.key for rows in removed.values() for name in rows))
        retired = images.retire_nameless(db, seq, removed, by_person=True)
        rows = images.get(db, removed)
    _sweep(library)
    return [
        Deletion(
            id=rows[image].id,
            paths=[name.path for name in gone],
            refs=[name.ref for name in gone if name.ref],
            deleted=image in retired,
        )
        for image, gone in removed.items()
    ]


def delete_collection(library: Library, collection_name: str) -> None:
    with library.catalog.write() as db:
        collections.drop(db, collections.named(db, collection_name))
    _sweep(library)


def _sweep(library: Library) -> None:
    with suppress(Outage):  # the deletion stands, and the upkeep sweeps later
        library.sweep()
