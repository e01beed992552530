"""The features stage: read each file of a batch once, for its id, its thumbnail and its embedding."""

import os
from contextlib import ExitStack
from typing import BinaryIO

from sightword.catalog import collections, images, jobs, ledger
from sightword.catalog.database import Row
from sightword.catalog.ledger import Lease
from sightword.images.decoding import admit, decode, thumbnail
from sightword.images.folders import Stamp, content_id, inode, open_regular
from sightword.images.formats import BadImage
from sightword.ingestion.registration import Features, Reading, register
from sightword.library import Library
from sightword.models.encoders import INPUT_SIZES
from sightword.storage.objects import thumbnail_key
from sightword.vision.encoders.preprocessing import squash
from sightword.vision.features.signature import signature


def run(library: Library, lease: Lease) -> None:
    with library.catalog.read() as db:
        collection = collections.get(db, jobs.get(db, lease.job).collection)
        readings = [Reading(item) for item in jobs.items_in(db, lease.batch)]

    with ExitStack() as stack:
        files = {}
        for reading in readings:
            with reading.noting_errors():
                file = stack.enter_context(open_regular(reading.item.path))
                _identify(library, reading, file)
                files[reading.item.key] = file
        with library.catalog.read() as db:
            known = images.latest_by_id(db, collection.key, {reading.id for reading in readings if reading.id})
        new = [reading for reading in readings if reading.needs_features(known)]
        described = _describe(library, collection, new, files)

    with library.catalog.write() as db:
        ledger.hold(db, lease)
        added = register(db, lease.job, collection.key, readings)
        ledger.finish(db, lease)
    # Another batch may have committed the same bytes first.
    library.objects.delete(thumbnail_key(collection.key, key) for key in described - added)


def _identify(library: Library, reading: Reading, file: BinaryIO) -> None:
    status = os.fstat(file.fileno())
    reading.stamp, reading.inode = Stamp.of(status), inode(status)
    admit(file, reading.item.path, library.settings)
    reading.id = content_id(file)


def _describe(library: Library, collection: Row, readings: list[Reading], files: dict[int, BinaryIO]) -> set[int]:
    """Give the first reading of each id its features and its thumbnail. Returns those items' keys."""
    decoded = {}
    for reading in readings:
        if reading.id in decoded:
            continue
        file, image = files[reading.item.key], None
        with reading.noting_errors():
            whole = decode(file, reading.item.path, library.settings)
            if Stamp.of(os.fstat(file.fileno())) != reading.stamp:
                raise BadImage("the file changed while it was being read")
            image = whole
        if image:
            library.objects.put(thumbnail_key(collection.key, reading.item.key), [thumbnail(image.picture)])
            square = squash(image.picture, INPUT_SIZES[collection.profile])
            decoded[reading.id] = (reading, image.width, image.height, square)
    if decoded:
        encode = library.encoders_for(collection).image(collection.profile, bulk=True)
        vectors = encode([square for *_, square in decoded.values()])
        for (reading, width, height, square), vector in zip(decoded.values(), vectors, strict=True):
            reading.features = Features(width, height, signature(square), vector)
    return {reading.item.key for reading, *_ in decoded.values()}
