"""The listing stage: walk a job's sources, and cut the files that need reading into batches."""

import os
from collections import Counter
from collections.abc import Iterator

from sqlalchemy import Connection

from sightword.catalog import collections, images, jobs, ledger, names
from sightword.catalog.database import Row, chunks
from sightword.catalog.ledger import Lease
from sightword.images.folders import Found, Stamp, walk
from sightword.library import Library

BATCH_SIZE = 16


def run(library: Library, lease: Lease) -> None:
    """Safe to run again after a crash: files with an item are passed over, and the rest are counted anew."""
    with library.catalog.write() as db:
        job = ledger.hold(db, lease)
        jobs.count(db, job.key, {counter: -count for counter, count in job.unread.items()})
        jobs.update(db, job.key, unread={})

    seen: set[int] = set()
    for files in chunks(walk(job.request["sources"], avoid=library.own_paths())):
        with library.catalog.write() as db:
            _sort_out(db, ledger.hold(db, lease), files, seen)

    with library.catalog.read() as db:
        known = (
            name for source in job.request["sources"] for name in names.under(db, job.collection, source, "present")
        )
        unseen = [name for name in known if name.key not in seen]
    vanished = [name for name in unseen if not os.path.isfile(name.path)]
    with library.catalog.write() as db:
        ledger.hold(db, lease)
        set_presence(db, job.collection, vanished, "missing")
        jobs.update(db, job.key, listed=True)
        ledger.finish(db, lease)


def set_presence(db: Connection, collection: int, named: list[Row], state: str) -> None:
    if named:
        images.touch(db, collections.next_seq(db, collection), {name.image for name in named if name.image})
        names.set_presence(db, (name.key for name in named), state)


def _sort_out(db: Connection, job: Row, files: list[Found], seen: set[int]) -> None:
    paths = [file.path for file in files]
    known = names.at(db, job.collection, paths)
    seen.update(name.key for name in known.values())
    already_listed = jobs.paths_with_items(db, job.key, paths)
    unread: Counter[str] = Counter()
    to_read, failed, returned = [], [], []
    for file in files:
        name = known.get(file.path)
        if file.path in already_listed:
            continue
        if file.problem:
            failed.append({"path": file.path, "outcome": "failed", "reason": file.problem})
        elif file.stamp is None:
            unread.update(["total", "skipped"])
        elif name is None or _needs_reading(file, name):
            to_read.append({"path": file.path, "volume_depth": file.volume_depth, "named": file.named})
        else:
            unread.update(["total", "duplicate" if name.image else "skipped"])
            unread["excluded"] += name.state == "deleted"
            if name.state == "missing":
                returned.append(name)

    set_presence(db, job.collection, returned, "present")
    jobs.add_items(db, job.key, failed)
    for start, end in batch_bounds(len(to_read)):
        jobs.add_items(db, job.key, to_read[start:end], ledger.enqueue(db, job.key, "features"))
    jobs.count(db, job.key, unread + Counter(total=len(to_read) + len(failed), failed=len(failed)))
    jobs.update(db, job.key, unread=unread + Counter(job.unread))


def _needs_reading(file: Found, name: Row) -> bool:
    restores = name.state == "deleted" and file.named
    return restores or file.stamp != Stamp(name.size, name.modified_ns, name.changed_ns)


def batch_bounds(count: int) -> Iterator[tuple[int, int]]:
    """Batches shrink towards the end, so that the cores finish together. Sizes are even, as the encoder's is."""
    start = 0
    while start < count:
        size = max(2, min(BATCH_SIZE, (count - start) // 8 * 2))
        yield start, min(start + size, count)
        start += size
