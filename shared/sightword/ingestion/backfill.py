"""The backfill stage: make items of the images that lack a model's result."""

from collections.abc import Iterable

from sqlalchemy import Connection

from sightword.catalog import collections, items, jobs, ledger, models, names
from sightword.catalog.database import Row, chunks
from sightword.catalog.ledger import Lease
from sightword.ingestion import routing
from sightword.library import Library


def add_images(db: Connection, job: int, keys: Iterable[int], batch: int, kind: str = "image") -> list[Row]:
    """Returns all of the batch's items."""
    named = names.of_images(db, keys)
    items.add(db, job, [{"kind": kind, "image": k, "path": rows[0].path, "batch": batch} for k, rows in named.items()])
    return items.in_batch(db, batch)


def run(library: Library, lease: Lease) -> None:
    """For an activation, those of its version. For an ingest, what interrupted jobs have left of the active ones."""
    with library.catalog.read() as db:
        job = jobs.get(db, lease.job)
    if job.task == "ingest" and job.request["sources"]:
        with library.catalog.write() as db:
            models.forget_failures(db, ledger.hold(db, lease).collection)
    with library.catalog.read() as db:
        if job.task == "activate":
            keys = models.backlog(db, models.named(db, job.collection, job.model)) - items.images_of(db, job.key)
        else:
            own = items.images_read(db, job.key, "duplicate")  # these must be done when this job is
            work = models.outstanding(db, job.collection, None if job.request["sources"] else list(own), ["active"])
            keys = {each.image for each in work}
            keys -= items.under_way(db, job.collection) - own if keys else set()

    for some in chunks(sorted(keys), 2000):
        with library.catalog.write() as db:
            ledger.hold(db, lease)
            collections.lock(db, job.collection)
            held = add_images(db, job.key, some, lease.batch, "image" if job.task == "activate" else "leftover")
            routing.send_on(db, job.key, job.collection, None, held)
    with library.catalog.write() as db:
        ledger.hold(db, lease)
        ledger.finish(db, lease)
