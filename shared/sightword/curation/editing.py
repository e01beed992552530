"""Tagging and deleting. A call changes all that it names or nothing, unless it reports failures row by row."""

from collections import defaultdict
from contextlib import suppress

from sqlalchemy import Connection

from sightword.catalog import collections, images, names, records, tags
from sightword.errors import Invalid, NotFound, Outage, SightwordError
from sightword.library import Library
from sightword.lookup import resolve_all, try_to_resolve
from sightword.schemas import Deletion, Image, Imported, LabelRequest, Reference, RowFailure, TagRequest
from sightword.words import distinct, fold


def tag(library: Library, collection_name: str, request: TagRequest) -> list[Image]:
    verdicts = dict.fromkeys(request.add, True) | dict.fromkeys(request.remove, False)
    if not verdicts:
        raise Invalid("Give a word to add or to remove.")
    if both := set(map(fold, request.add)) & set(map(fold, request.remove)):
        raise Invalid(f"{min(both)!r} cannot be both added and removed.")
    with library.catalog.write() as db:
        collection = collections.named(db, collection_name).key
        seq = collections.next_seq(db, collection)
        keys = list(dict.fromkeys(key for key, _ in resolve_all(db, collection, request.images)))
        tags.judge(db, collection, dict.fromkeys(keys, verdicts))
        images.touch(db, seq, keys)
        return records.describe(db, collection, keys)


def _rows(db: Connection, collection: int, request: LabelRequest) -> tuple[dict[int, list[str]], Imported]:
    found: dict[int, list[str]] = defaultdict(list)
    result = Imported(rows=0, tags=0, failures=[])
    for place, resolved in enumerate(try_to_resolve(db, collection, [row.image for row in request.rows])):
        if isinstance(resolved, SightwordError):
            result.failures.append(RowFailure(row=place, reason=str(resolved), unknown=isinstance(resolved, NotFound)))
        else:
            found[resolved[0]] += request.rows[place].words
            result.rows += 1
            result.tags += len(request.rows[place].words)
    return found, result


def label(library: Library, collection_name: str, request: LabelRequest) -> Imported:
    """Give each image its own words, as a person's."""
    with library.catalog.write() as db:
        collection = collections.named(db, collection_name).key
        seq = collections.next_seq(db, collection)
        found, result = _rows(db, collection, request)
        tags.judge(db, collection, {image: dict.fromkeys(distinct(words), True) for image, words in found.items()})
        images.touch(db, seq, found)
    return result


def note_exported(library: Library, collection_name: str, request: LabelRequest) -> Imported:
    """These models' words are about to be written to sidecars, and must never be read back as people's."""
    with library.catalog.write() as db:
        collection = collections.named(db, collection_name).key
        collections.lock(db, collection)
        found, result = _rows(db, collection, request)
        tags.note_exported(db, found)
    return result


def delete(library: Library, collection_name: str, references: list[Reference]) -> list[Deletion]:
    """An id removes the image. A path or a ref removes that name, and the image goes with its last one."""
    with library.catalog.write() as db:
        collection = collections.named(db, collection_name).key
        seq = collections.next_seq(db, collection)
        chosen = resolve_all(db, collection, references)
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
        for collection in collections.family(db, collections.named(db, collection_name)):
            collections.drop(db, collection)
    _sweep(library)


def _sweep(library: Library) -> None:
    with suppress(Outage):  # the deletion stands, and the upkeep sweeps later
        library.sweep()
