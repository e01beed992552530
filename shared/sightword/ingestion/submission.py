"""Starting, following, cancelling and retrying jobs."""

import os
from pathlib import Path

from sightword.catalog import collections, jobs, ledger, names
from sightword.errors import Conflict, Invalid, NotFound
from sightword.images.folders import canonical
from sightword.library import Library
from sightword.schemas import FINAL_STATES, IngestRequest, Job, JobPage


def submit(library: Library, collection_name: str, request: IngestRequest, owner: str) -> Job:
    sources = [canonical(source) for source in request.sources]
    for source in sources:
        _check_source(library, collection_name, source)
    collection = library.ensure_collection(collection_name)
    library.encoders_for(collection)
    with library.catalog.write() as db:
        job = jobs.create(db, collection.key, {"sources": sources, "prune": request.prune}, owner)
        ledger.begin(db, job.key)
        return jobs.describe(db, job)


def _check_source(library: Library, collection_name: str, source: str) -> None:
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


def is_finished(library: Library, job_id: str) -> bool:
    with library.catalog.read() as db:
        return jobs.by_id(db, job_id).state in FINAL_STATES


def describe(library: Library, job_id: str) -> Job:
    with library.catalog.read() as db:
        return jobs.describe(db, jobs.by_id(db, job_id))


def page(library: Library, collection_name: str, cursor: int | None, limit: int) -> JobPage:
    with library.catalog.read() as db:
        collection = collections.find(db, collection_name)
        rows = jobs.page(db, collection.key, cursor, limit) if collection else []
        described = [jobs.describe(db, job, failures=0) for job in rows]
    return JobPage(jobs=described, cursor=str(rows[-1].key) if len(rows) == limit else None)


def cancel(library: Library, job_id: str) -> Job:
    """What is committed stays. Cancelling a finished job changes nothing."""
    with library.catalog.write() as db:
        job = jobs.by_id(db, job_id, lock=True)
        if job.state not in FINAL_STATES:
            ledger.stop(db, job.key, "cancelled", "Cancelled. `sightword jobs retry` goes on with it.")
        return jobs.describe(db, jobs.get(db, job.key))


def retry(library: Library, job_id: str, owner: str) -> Job:
    """List the sources again, and take up every file that failed or was never finished."""
    with library.catalog.write() as db:
        job = jobs.by_id(db, job_id, lock=True)
        if job.state not in FINAL_STATES:
            raise Conflict(f"Job {job_id} is still running. Wait for it, or cancel it first.")
        for unannotated in jobs.forget_unread_items(db, job):
            jobs.move_items(db, unannotated, ledger.enqueue(db, job.key, "annotation"))
        jobs.update(db, job.key, state="queued", owner=owner, listed=False, read=0)
        jobs.update(db, job.key, error=None, started_at=None, finished_at=None)
        ledger.begin(db, job.key)
        return jobs.describe(db, jobs.get(db, job.key))
