"""The embedding index: an immutable snapshot, mapped from the object store, plus the rows committed since.

A snapshot is a NumPy file of (key, float32 vector) records. Its object key holds its format's version and the
commit that it reaches. The catalog is the truth, so a snapshot that is lost or damaged only costs time.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from sightword.catalog import collections, images, jobs, ledger
from sightword.catalog.database import Row
from sightword.catalog.ledger import Lease
from sightword.library import Library
from sightword.vision.arrays import Floats, Integers

LEAST_CHANGES = 200  # fewer rows than this are read from the catalog as fast as from a snapshot


@dataclass(frozen=True)
class Index:
    keys: Integers
    live: np.ndarray[tuple[int], np.dtype[np.bool_]]
    blocks: list[Floats]

    def similarities(self, query: Floats) -> Floats:
        return np.concatenate([block @ query for block in self.blocks] or [query[:0]])


def _key(collection: int, seq: int) -> str:
    return f"{collection}/index/{seq}.v1.npy"


def _snapshot(library: Library, collection: Row) -> tuple[int, list[tuple[Integers, Floats]]]:
    """The commit that the snapshot reaches, and its rows; with no sound snapshot, commit 0 and none."""
    if collection.snapshot_seq is None:
        return 0, []
    try:
        records = np.load(library.objects.local_path(_key(collection.key, collection.snapshot_seq)), mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return 0, []
    return collection.snapshot_seq, [(records["key"], records["vector"])]


def load(library: Library, db: Connection, collection: Row) -> Index:
    seq, parts = _snapshot(library, collection)
    retired = images.retired_after(db, collection.key, seq) if parts else []
    parts += images.vectors(db, images.added_after(db, collection.key, seq))
    keys = np.concatenate([keys for keys, _ in parts] or [np.zeros(0, np.int64)])
    return Index(keys, ~np.isin(keys, retired), [vectors for _, vectors in parts])


def run(library: Library, lease: Lease) -> None:
    """The indexing stage: write a new snapshot once a twentieth of the collection has changed."""
    with library.catalog.read() as db:
        collection = collections.get(db, jobs.get(db, lease.job).collection)
        seq, parts = _snapshot(library, collection)
        changes = images.count(db, collection.key, added_after=seq) + len(images.retired_after(db, collection.key, seq))
        is_due = changes >= max(LEAST_CHANGES, sum(len(keys) for keys, _ in parts) // 20)
        if is_due and (keys := images.added_after(db, collection.key, 0)):
            library.objects.put(_key(collection.key, collection.seq), _serialise(db, keys), durable=True)
    library.sweep(collection.key)

    with library.catalog.write() as db:
        ledger.hold(db, lease)
        newest = collections.set_snapshot(db, collection.key, collection.seq) if is_due else seq
        ledger.finish(db, lease)
    snapshots = library.objects.keys(f"{collection.key}/index")
    library.objects.delete(key for key in snapshots if int(key.rpartition("/")[2].partition(".")[0]) < newest)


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
