"""Jobs as users see them. A poll reads counters, so it costs the same whatever the job's size."""

import time
from datetime import UTC, datetime

from sqlalchemy import Connection

from sightword.catalog import collections, items, jobs, ledger, models, workers
from sightword.catalog.database import Row
from sightword.catalog.tables import COUNTERS, OUTCOMES, WAITING
from sightword.library import Library
from sightword.schemas import FINAL_STATES, Failure, FileOutcome, FilePage, Job, JobPage, StageCounts

SHOWN_FAILURES = 1000


def files_left(library: Library, job_key: int) -> int | None:
    """None once the job has finished."""
    with library.catalog.read() as db:
        job = jobs.get(db, job_key)
    return None if job.state in FINAL_STATES else _unsettled(job)


def _unsettled(job: Row) -> int:
    return int(job.total - sum(getattr(job, outcome) for outcome in OUTCOMES))


def describe(library: Library, job_key: int) -> Job:
    with library.catalog.read() as db:
        return _describe(library, db, jobs.get(db, job_key), SHOWN_FAILURES)


def page(library: Library, collection_name: str, cursor: int | None, limit: int) -> JobPage:
    with library.catalog.read() as db:
        collection = collections.find(db, collection_name)
        rows = jobs.page(db, collection.key, cursor, limit) if collection else []
        described = [_describe(library, db, job, failures=0) for job in rows]
    return JobPage(jobs=described, cursor=str(rows[-1].key) if len(rows) == limit else None)


def files(library: Library, job_key: int, cursor: int | None, limit: int, outcome: str | None) -> FilePage:
    with library.catalog.read() as db:
        rows = items.page(db, job_key, cursor or 0, limit, outcome)
    found = [
        FileOutcome(path=r.path, ref=r.ref, id=r.id, outcome=r.outcome or "pending", reason=r.reason) for r in rows
    ]
    return FilePage(files=found, cursor=str(rows[-1].key) if len(rows) == limit else None)


def _segments(db: Connection, job: Row) -> bool:
    return any(model.kind == "segmenter" and model.state != "stored" for model in models.every(db, job.collection))


def _describe(library: Library, db: Connection, job: Row, failures: int) -> Job:
    is_over = job.state in FINAL_STATES
    rate = (
        job.read / max((job.finished_at or time.time()) - job.started_at, 1e-3) if job.read and job.started_at else None
    )
    left = _unsettled(job)
    waiting = {role: getattr(job, counter) for role, counter in WAITING.items()}
    stages = {"features": StageCounts(waiting=(unread := left - sum(waiting.values())), done=job.total - unread)}
    stages["annotation"] = StageCounts(
        waiting=waiting["annotation"], done=job.done + waiting["segmentation"] + waiting["indexing"]
    )
    stages["segmentation"] = StageCounts(waiting=waiting["segmentation"], done=job.done if _segments(db, job) else 0)
    indexed = job.done if job.state == "done" else 0
    stages["indexing"] = StageCounts(waiting=job.done - indexed + waiting["indexing"], done=indexed)
    unserved = []
    if library.settings.broker_url and not is_over:
        live = workers.slots(db)
        unserved = [role for role in ledger.ROLES if role not in live and ledger.needs_role(db, job.key, role)]
    return Job(
        **{
            column: getattr(job, column)
            for column in ("id", "task", "model", "step", "progress", "state", "error", "listed", *COUNTERS)
        },
        collection=collections.public_name(collections.get(db, job.collection)),
        sources=job.request["sources"],
        failures=[
            Failure(path=item.path, ref=item.ref, reason=item.reason)
            for item in (items.page(db, job.key, 0, failures, "failed") if job.failed and failures else [])
        ],
        warnings=[
            Failure(path=item.path, ref=item.ref, reason=item.warning)
            for item in (items.warnings(db, job.key, failures) if job.warned and failures else [])
        ],
        stages=stages,
        originals=job.request.get("originals"),
        waiting_for=unserved,
        notice=f"No {' or '.join(unserved)} worker is running: `sightword worker ROLE` starts one."
        if unserved
        else job.outage,
        rate=rate,
        seconds_left=left / rate if rate and job.listed and not is_over else None,
        created_at=datetime.fromtimestamp(job.created_at, UTC),
        finished_at=job.finished_at and datetime.fromtimestamp(job.finished_at, UTC),
    )
