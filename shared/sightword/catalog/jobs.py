"""Jobs, their counts, and their items: the files that had to be read."""

import secrets
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog.database import Row, chunks
from sightword.catalog.tables import COUNTERS, OUTCOMES, collections, items, jobs
from sightword.errors import NotFound
from sightword.schemas import FINAL_STATES, Failure, Job

UNFINISHED = jobs.c.state.in_(("queued", "running"))


def create(db: Connection, collection: int, request: dict[str, Any], owner: str) -> Row:
    values = {"collection": collection, "request": request, "owner": owner, "unread": {}, "served_at": 0}
    insert = jobs.insert().values(id=secrets.token_hex(8), state="queued", phase="listing", created_at=time.time())
    return db.execute(insert.returning(jobs), values).one()


def by_id(db: Connection, id: str, *, lock: bool = False) -> Row:
    query = jobs.select().where(jobs.c.id == id)
    if job := db.execute(query.with_for_update(key_share=True) if lock else query).first():
        return job
    raise NotFound(f"There is no job {id}. `sightword jobs list` shows them.")


def get(db: Connection, key: int, *, lock: bool = False) -> Row:
    query = jobs.select().where(jobs.c.key == key)
    return db.execute(query.with_for_update(key_share=True) if lock else query).one()


def unfinished(db: Connection) -> list[Row]:
    return list(db.execute(jobs.select().where(UNFINISHED).order_by(jobs.c.key)))


def page(db: Connection, collection: int, before: int | None, limit: int) -> list[Row]:
    query = jobs.select().where(jobs.c.collection == collection).order_by(jobs.c.key.desc()).limit(limit)
    return list(db.execute(query.where(jobs.c.key < before) if before else query))


def update(db: Connection, key: int, **columns: Any) -> None:
    db.execute(jobs.update().where(jobs.c.key == key), columns)


def count(db: Connection, key: int, changes: Mapping[str, int]) -> None:
    """Add to the job's counters, which spare a poll from counting items."""
    if sums := {counter: jobs.c[counter] + change for counter, change in changes.items() if change}:
        db.execute(jobs.update().where(jobs.c.key == key).values(sums))


def describe(db: Connection, job: Row, *, failures: int = 1000) -> Job:
    failed = sql.select(*items.c["path", "reason"]).where(items.c.job == job.key, items.c.outcome == "failed")
    listed = db.execute(failed.order_by(items.c.key).limit(failures)).all() if job.failed and failures else []
    rate = job.read / max((job.finished_at or time.time()) - job.started_at, 1e-3) if job.read > 0 else None
    left = job.total - sum(getattr(job, outcome) for outcome in OUTCOMES)
    return Job(
        **{column: getattr(job, column) for column in ("id", "state", "error", "listed", *COUNTERS)},
        collection=db.execute(sql.select(collections.c.name).where(collections.c.key == job.collection)).scalar_one(),
        sources=job.request["sources"],
        failures=[Failure(path=item.path, reason=item.reason) for item in listed],
        rate=rate,
        seconds_left=left / rate if rate and job.listed and job.state not in FINAL_STATES else None,
        created_at=datetime.fromtimestamp(job.created_at, UTC),
        finished_at=job.finished_at and datetime.fromtimestamp(job.finished_at, UTC),
    )


def add_items(db: Connection, job: int, rows: list[dict[str, Any]], batch: int | None = None) -> None:
    if rows:
        db.execute(items.insert().values(job=job, batch=batch), rows)


def paths_with_items(db: Connection, job: int, paths: Iterable[str]) -> set[str]:
    return set(db.scalars(sql.select(items.c.path).where(items.c.job == job, items.c.path.in_(paths))))


def items_in(db: Connection, batch: int) -> list[Row]:
    return list(db.execute(items.select().where(items.c.batch == batch).order_by(items.c.key)))


def images_with_outcome(db: Connection, job: int, outcome: str) -> set[int]:
    query = sql.select(items.c.image).where(items.c.job == job, items.c.outcome == outcome)
    return set(db.scalars(query.where(items.c.image.is_not(None))))


def move_items(db: Connection, images: Mapping[int, int | None], batch: int) -> None:
    """Put items into another batch, each with its image if it has one yet."""
    statement = items.update().where(items.c.key == sql.bindparam("which")).values(batch=batch)
    db.execute(statement, [{"which": key, "image": image} for key, image in images.items()])


def settle(db: Connection, job: int, outcomes: Mapping[int, tuple[str, int | None, str | None]]) -> None:
    """Give items their outcome, image and reason, and count them."""
    statement = items.update().where(items.c.key == sql.bindparam("which")).values(batch=None)
    rows = [
        {"which": key, "outcome": outcome, "image": image, "reason": reason}
        for key, (outcome, image, reason) in outcomes.items()
    ]
    if rows:
        db.execute(statement, rows)
        count(db, job, Counter(outcome for outcome, _, _ in outcomes.values()) + Counter(read=len(rows)))


def forget_unread_items(db: Connection, job: Row) -> Iterable[dict[int, int | None]]:
    """Drop items that failed or were never read. Returns, in groups, those that only lack annotation."""
    owned, open_ = items.c.job == job.key, items.c.outcome.is_(None)
    dropped = db.execute(items.delete().where(owned, (open_ & items.c.image.is_(None)) | (items.c.outcome == "failed")))
    count(db, job.key, {"total": -dropped.rowcount, "failed": -job.failed})
    return (dict(some) for some in chunks(db.execute(sql.select(items.c.key, items.c.image).where(owned, open_)).all()))
