"""The embedding index: an immutable snapshot, mapped from the object store, plus the rows committed since.

A snapshot is a NumPy file of (key, float32 vector) records. Its object key holds its format's version and the
commit that it reaches. The catalog is the truth, so a snapshot that is lost or damaged only costs time.
"""

import io
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from sightword.catalog import collections, images, jobs, ledger, litter
from sightword.catalog.database import Row
from sightword.catalog.ledger import Lease
from sightword.errors import Outage
from sightword.library import Library
from sightword.vision.arrays import Floats, Integers, best


@dataclass(frozen=True)
class Index:
    seq: int  # the commit that it reaches
    snapshot_seq: int | None
    keys: Integers
    live: np.ndarray[tuple[int], np.dtype[np.bool_]]
    blocks: list[Floats]

    def nearest(self, query: Floats, count: int, eligible: np.ndarray) -> tuple[Integers, Floats]:
        """Keys and inner products, best first. `eligible` has a flag for each of `keys`."""
        scores = self.similarities(query)[eligible]
        top = best(scores, count)
        return self.keys[eligible][top], scores[top]

    def similarities(self, query: Floats) -> Floats:
        return np.concatenate([block @ query for block in self.blocks] or [query[:0]])


def _key(collection: Row, seq: int) -> str:
    return f"{collection.folder}/index/{seq}.v1.npy"


def _snapshot(library: Library, collection: Row) -> Index:
    """With no sound snapshot, an empty index that reaches commit 0."""
    if seq := collection.snapshot_seq:
        with suppress(OSError, ValueError, EOFError, Outage):
            records = np.load(library.objects.local_path(_key(collection, seq), supersedes=True), mmap_mode="r")
            return Index(seq, seq, np.array(records["key"]), np.ones(len(records), bool), [records["vector"]])
    return Index(0, seq, np.zeros(0, np.int64), np.zeros(0, bool), [])


def load(library: Library, db: Connection, collection: Row, earlier: Index | None) -> Index:
    """Bring an `earlier` index up to the collection's latest commit, unless there is a newer snapshot."""
    if earlier is None or earlier.snapshot_seq != collection.snapshot_seq or earlier.seq > collection.seq:
        earlier = _snapshot(library, collection)
    if earlier.seq == collection.seq:
        return earlier
    retired = images.retired_after(db, collection.key, earlier.seq) if earlier.blocks else []
    added = list(images.vectors(db, images.added_after(db, collection.key, earlier.seq)))
    keys = np.concatenate([earlier.keys, *(keys for keys, _ in added)])
    live = np.concatenate(
        [earlier.live & ~np.isin(earlier.keys, retired), np.ones(len(keys) - len(earlier.keys), bool)]
    )
    return Index(collection.seq, earlier.snapshot_seq, keys, live, earlier.blocks + [vectors for _, vectors in added])


def run(library: Library, lease: Lease) -> None:
    """The indexing stage: write a new snapshot once a twentieth of the collection has changed."""
    with tempfile.TemporaryFile() as file:
        with library.catalog.read() as db:
            collection = collections.get(db, jobs.get(db, lease.job).collection)
            old = _snapshot(library, collection)
            changes = images.count(db, collection.key, added_after=old.seq)
            changes += len(images.retired_after(db, collection.key, old.seq))
            if changes >= max(ledger.LEAST_TO_INDEX, len(old.keys) // 20):
                file.writelines(_serialise(db, images.added_after(db, collection.key, 0)))
        if size := file.tell():
            file.seek(0)
            library.objects.put(_key(collection, collection.seq), file, size)

    with library.catalog.write() as db:
        ledger.hold(db, lease)
        if size:
            replaced = collections.set_snapshot(db, collection.key, collection.seq)
            litter.add(db, [_key(collection, replaced)] if replaced else [])
        ledger.finish(db, lease)
    library.sweep()


def _serialise(db: Connection, keys: list[int]) -> Iterator[bytes]:
    for number, (found, vectors) in enumerate(images.vectors(db, keys)):
        records = np.empty(len(found), [("key", "<i8"), ("vector", "<f4", vectors.shape[1:])])
        records["key"], records["vector"] = found, vectors
        if number == 0:
            header = io.BytesIO()
            layout = np.lib.format.header_data_from_array_1_0(records) | {"shape": (len(keys),)}
            np.lib.format.write_array_header_1_0(header, layout)
            yield header.getvalue()
        yield records.tobytes()
