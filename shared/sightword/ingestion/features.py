"""The features stage: read each file of a batch once, for its id, its thumbnail and its embedding."""

import io
import os
from contextlib import ExitStack
from typing import BinaryIO

from sqlalchemy import Connection

from sightword.catalog import collections, images, items, jobs, ledger, litter, names
from sightword.catalog.database import Row
from sightword.catalog.ledger import Lease
from sightword.images.decoding import THUMBNAIL_SIDE, admit, decode, thumbnail
from sightword.images.folders import Stamp, content_id
from sightword.images.formats import BadImage
from sightword.ingestion.reading import Features, Reading
from sightword.ingestion.registration import register
from sightword.library import Library
from sightword.models.encoders import PROFILES
from sightword.naming import thumbnail_key
from sightword.vision.arrays import Floats
from sightword.vision.encoders.preprocessing import squash
from sightword.vision.features.signature import signature

Opened = list[tuple[Reading, BinaryIO]]


def run(library: Library, lease: Lease) -> None:
    with library.catalog.read() as db:
        job = jobs.get(db, lease.job)
        collection = collections.get(db, job.collection)
        readings = [Reading(item) for item in items.in_batch(db, lease.batch)]
        unchanged = _ids_by_stamp(db, job.collection, readings)

    with ExitStack() as stack:
        opened = []
        for reading, file in zip(
            readings, library.side_by_side(lambda r: r.open(library, stack), readings), strict=True
        ):
            if file:
                with reading.noting_errors():
                    admit(file, reading.item.path, library.settings)
                    reading.id = unchanged.get((reading.name, reading.stamp)) or content_id(file)
                    opened.append((reading, file))
        library.side_by_side(lambda r: r.read_sidecars(library), [r for r, _ in opened if r.item.sidecar_stamp])
        with library.catalog.read() as db:
            known = images.latest_by_id(db, collection.key, {reading.id for reading in readings if reading.id})
        with_thumbnails = _describe(library, collection, [each for each in opened if each[0].needs_features(known)])
        if job.request.get("copy"):
            _copy(library, collection, opened)

    with library.catalog.write() as db:
        ledger.hold(db, lease)
        added = register(db, lease.job, collection.key, readings)
        # Another batch may have committed the same bytes first.
        litter.add(db, (thumbnail_key(collection.folder, key) for key in with_thumbnails - added))
        ledger.finish(db, lease)


def _ids_by_stamp(db: Connection, collection: int, readings: list[Reading]) -> dict[tuple[object, object], str]:
    """A file that is here only because its sidecar has changed need not be hashed again."""
    wanted = [reading.item.name for reading in readings if reading.item.kind == "file" and reading.item.sidecar_stamp]
    known = [name for name in names.at(db, collection, wanted).values() if name.image]
    rows = images.get(db, (name.image for name in known))
    return {(name.name, Stamp(name.size, name.modified_ns, name.changed_ns)): rows[name.image].id for name in known}


def _borrowed(library: Library, collection: Row, opened: Opened) -> dict[str, Floats]:
    """The embeddings that the collection's dataset has of these bytes, or the other way round."""
    if not opened:
        return {}
    with library.catalog.read() as db:
        others = [each for each in collections.family(db, collection) if each.key != collection.key]
        twins = images.live_by_id(db, others, {reading.id for reading, _ in opened if reading.id})
        ids = {rows[0].key: id for id, rows in twins.items()}
        return {ids[key]: vector for block in images.vectors(db, ids) for key, vector in zip(*block, strict=True)}


def _describe(library: Library, collection: Row, opened: Opened) -> set[int]:
    """Give the first reading of each id its features. Returns the keys of the items that got a thumbnail."""
    decoded, thumbnails = {}, {}
    vectors = _borrowed(library, collection, opened)
    for reading, file in opened:
        if reading.id is None or reading.id in decoded:
            continue
        with reading.noting_errors():
            image = decode(file, reading.item.path, library.settings)
            if reading.item.kind == "file" and Stamp.of(os.fstat(file.fileno())) != reading.stamp:
                raise BadImage("the file changed while it was being read")
            if reading.id not in vectors:
                library.encoders.start_loading(collection.profile)
            # A small original of our own is as quick to read as a thumbnail, and needs no second object.
            if not (reading.item.object and max(image.width, image.height) <= THUMBNAIL_SIDE):
                thumbnails[reading.item.key] = thumbnail(image.picture)
            square = squash(image.picture, PROFILES[collection.profile].size)
            decoded[reading.id] = (reading, image.width, image.height, image.metadata.compact(), square)

    def store(key: int) -> None:
        data = thumbnails[key]
        library.objects.put(thumbnail_key(collection.folder, key), io.BytesIO(data), len(data), durable=False)

    if decoded:
        library.side_by_side(store, thumbnails)
        if unknown := [id for id in decoded if id not in vectors]:
            encode = library.encoders_for(collection).image(collection.profile, bulk=True)
            vectors |= zip(unknown, encode([decoded[id][-1] for id in unknown]), strict=True)
        for id, (reading, width, height, embedded, square) in decoded.items():
            reading.features = Features(width, height, signature(square), vectors[id], embedded)
    return set(thumbnails)


def _copy(library: Library, collection: Row, opened: Opened) -> None:
    sound = [(reading, file) for reading, file in opened if not (reading.problem or reading.object)]
    for (reading, file), key in zip(sound, library.reserve_originals(collection, len(sound)), strict=True):
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        library.objects.put(key, file, size)
        reading.copy = key
