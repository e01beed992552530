"""Starting, cancelling and retrying jobs."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from sightword import naming
from sightword.catalog import collections, items, jobs, ledger, models, names
from sightword.catalog.database import Row
from sightword.catalog.tables import WAITING
from sightword.errors import Busy, Conflict, Forbidden, Invalid, NotFound
from sightword.images.folders import canonical
from sightword.ingestion.listing import listed_sources
from sightword.library import Library
from sightword.schemas import FINAL_STATES, DatasetRequest, IngestRequest, Schema

UPLOAD_LEASES = 4  # how many leases' time a client may stay silent


class Sender(NamedTuple):
    owner: str | None = None  # the command that its jobs live and die with
    reads_paths: bool = False  # whether it may have this machine's files read


def check_backlog(library: Library, collection_name: str = "", token: str | None = None) -> None:
    """Raises `Busy`, except for the repeat of a request that was accepted."""
    with library.catalog.read() as db:
        collection = collections.find(db, collection_name) if token else None
        if token and collection and jobs.earlier_request(db, collection.key, token):
            return
        waiting = sum(jobs.backlog(db).values())
    if waiting >= library.settings.max_backlog:
        raise Busy(f"{waiting:,} files are waiting, and SIGHTWORD_MAX_BACKLOG is {library.settings.max_backlog:,}.")


def fingerprint(request: Schema) -> str:
    return hashlib.sha256(request.to_json().encode()).hexdigest()


def replayed(db: Connection, collection: int, token: str | None, fingerprint: str) -> int | None:
    """The job of an earlier request with this Idempotency-Key."""
    earlier = jobs.earlier_request(db, collection, token) if token else None
    if earlier and earlier.fingerprint != fingerprint:
        raise Invalid("This Idempotency-Key was used for a different request. Use a new key for each.")
    return earlier.job if earlier else None


def once(db: Connection, collection: int, token: str | None, fingerprint: str, create: Callable[[], Row]) -> int:
    """Create a job, unless an earlier request with this Idempotency-Key did."""
    if token is None:
        return int(create().key)
    collections.lock(db, collection)
    if earlier := replayed(db, collection, token, fingerprint):
        return earlier
    jobs.record_request(db, job := create(), token, fingerprint)
    return int(job.key)


def submit(
    library: Library, collection_name: str, request: IngestRequest, sender: Sender, token: str | None = None
) -> int:
    """Returns the job's key. With `request.host`, the job stays open for that client to upload its files."""
    stored = {**request.model_dump(by_alias=True), "sources": []}
    for source in request.sources:
        if naming.is_bucket(source):
            library.buckets.locate(source := source.rstrip("/"))
        elif not request.host:
            _check_path(library, collection_name, source := _local(source, sender))
        stored["sources"].append(source)
    collection = library.ensure_collection(collection_name)
    library.encoders_for(collection)
    check_backlog(library, collection_name, token)

    def create() -> Row:
        job = jobs.create(db, collection.key, stored, owner=sender.owner, uploading=bool(request.host))
        if listed_sources(stored):
            ledger.enqueue(db, job.key, "listing")
        if request.host:
            _await_uploads(library, db, job)
        return job

    with library.catalog.write() as db:
        return once(db, collection.key, token, fingerprint(request), create)


def submit_dataset(library: Library, collection_name: str, request: DatasetRequest, sender: Sender) -> int:
    """As `submit`, for labelled images that are not to join the collection."""
    paths = [_local(path, sender) for path in request.paths]
    collection = library.ensure_collection(collection_name)
    library.encoders_for(collection)
    check_backlog(library)
    with library.catalog.write() as db:
        dataset = collections.use_dataset(db, collection)
        columns = {"task": "dataset", "owner": sender.owner, "uploading": bool(request.host)}
        job = jobs.create(db, dataset.key, {"sources": [], "host": request.host}, **columns)
        ledger.add_items(db, job.key, [{"kind": "file", "name": path, "path": path} for path in dict.fromkeys(paths)])
        if request.host:
            _await_uploads(library, db, job)
        ledger.advance(db, job.key, found_files=True)
        return int(job.key)


def _await_uploads(library: Library, db: Connection, job: Row) -> None:
    ledger.enqueue(db, job.key, "upload")
    ledger.claim(db, job.key, ["client"], seconds=UPLOAD_LEASES * library.settings.lease_seconds)


def _local(source: str, sender: Sender) -> str:
    if not sender.reads_paths:
        raise Forbidden("The server reads neither its own disk nor URLs. Upload the files, or give an s3:// source.")
    return canonical(source)


def _check_path(library: Library, collection_name: str, source: str) -> None:
    if any(map(Path(source).is_relative_to, library.own_paths())):
        raise Invalid(f"{source} is part of the library or its cache. Give the folder of the originals.")
    try:
        os.stat(source)
    except OSError as error:
        with library.catalog.read() as db:
            collection = collections.find(db, collection_name)
            was_known = collection and any(True for _ in names.under(db, collection.key, source))
        advice = "Mount its drive or, if it has moved, run `sightword relocate OLD NEW`."
        raise NotFound(
            f"Cannot read {source}: {error.strerror}. {advice if was_known else 'Check the path.'}"
        ) from None


def cancel(library: Library, job_key: int) -> None:
    """What is committed stays. Cancelling a finished job changes nothing."""
    with library.catalog.write() as db:
        if jobs.get(db, job_key, lock=True).state not in FINAL_STATES:
            ledger.stop(db, job_key, "cancelled", "Cancelled. `sightword jobs retry` goes on with it.")


def retry(library: Library, job_key: int, sender: Sender) -> None:
    """Take up every file that failed or was never finished, and list the sources again."""
    with library.catalog.write() as db:
        job = jobs.get(db, job_key, lock=True)
        if job.state not in FINAL_STATES:
            raise Conflict(f"Job {job.id} is still running. Wait for it, or cancel it first.")
        if jobs.is_expired(job):
            raise Conflict(f"Job {job.id} ended over 30 days ago, and its files are forgotten. Run its command again.")
        sources = listed_sources(job.request)
        for source in (source for source in sources if not naming.is_bucket(source)):
            _local(source, sender)
        jobs.update(db, job.key, **dict.fromkeys(WAITING.values(), 0))
        if job.task == "train" and job.state == "done":
            raise Conflict(f"Job {job.id} has made {job.model}. Train again for a new version.")
        if job.task not in ("ingest", "dataset"):
            items.forget_images(db, job.key)
        if job.task == "activate":
            models.begin_activation(db, models.named(db, job.collection, job.model), job.key)
        again = items.reopen(db, job.key) if job.task in ("ingest", "dataset") else []
        ledger.count_waiting(db, job.key, "annotation", known := [item for item in again if item.image])
        models.forget_failures(db, job.collection, [item.image for item in known])
        rows = [{"key": i.key, "image": i.image, "unpacked": i.unpacked} for i in again]
        items.update(db, {row["key"]: {"batch": row["batch"]} for row in ledger.assign(db, job.key, rows)})
        if sources:
            ledger.enqueue(db, job.key, "listing")
        afresh = dict.fromkeys(("error", "started_at", "finished_at")) | {"listed": False, "read": 0}
        jobs.update(db, job.key, state="queued", phase="listing", owner=sender.owner, **afresh)
        ledger.advance(db, job.key, found_files=True)
