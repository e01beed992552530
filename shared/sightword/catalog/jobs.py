"""Jobs and their counters."""

import secrets
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

from sightword.catalog.database import Row
from sightword.catalog.tables import OUTCOMES, WAITING, jobs, requests
from sightword.errors import NotFound

KEPT_SECONDS = 30 * 86_400
UNFINISHED = jobs.c.state.in_(("queued", "running"))
_OPEN_FILES = jobs.c.total - jobs.c.done - jobs.c.duplicate - jobs.c.skipped - jobs.c.failed


def create(db: Connection, collection: int, request: dict[str, Any], **columns: Any) -> Row:
    now = time.time()
    insert = jobs.insert().values(
        id=secrets.token_hex(8), state="queued", phase="listing", created_at=now, served_at=now
    )
    return db.execute(
        insert.returning(jobs), {"collection": collection, "request": request, "unread": {}, **columns}
    ).one()


def _one(db: Connection, condition: ColumnElement[bool], lock: bool) -> Row | None:
    query = jobs.select().where(condition)
    return db.execute(query.with_for_update(key_share=True) if lock else query).first()


def by_id(db: Connection, id: str, *, lock: bool = False) -> Row:
    if job := _one(db, jobs.c.id == id, lock):
        return job
    raise unknown(id)


def unknown(id: str) -> NotFound:
    return NotFound(f"There is no job {id}. `sightword jobs list` shows them.")


def get(db: Connection, key: int, *, lock: bool = False) -> Row:
    if job := _one(db, jobs.c.key == key, lock):
        return job
    raise NotFound("The job's collection has been deleted.")


def is_expired(job: Row) -> bool:
    """Its counts stay, but not what became of each file, and it cannot be retried."""
    return bool(job.finished_at and job.finished_at < time.time() - KEPT_SECONDS)


def unfinished(db: Connection, *, owned: bool = False) -> list[Row]:
    query = jobs.select().where(UNFINISHED).order_by(jobs.c.key)
    return list(db.execute(query.where(jobs.c.owner.is_not(None)) if owned else query))


def count_unfinished(db: Connection) -> int:
    return db.execute(sql.select(sql.func.count()).where(UNFINISHED)).scalar_one()


def page(db: Connection, collection: int, before: int | None, limit: int) -> list[Row]:
    query = jobs.select().where(jobs.c.collection == collection).order_by(jobs.c.key.desc()).limit(limit)
    return list(db.execute(query.where(jobs.c.key < before) if before else query))


def update(db: Connection, key: int, **columns: Any) -> None:
    db.execute(jobs.update().where(jobs.c.key == key), columns)


def count(db: Connection, key: int, changes: Mapping[str, int]) -> None:
    """Add to the job's counters, which spare a poll from counting items."""
    if sums := {counter: jobs.c[counter] + change for counter, change in changes.items() if change}:
        db.execute(jobs.update().where(jobs.c.key == key).values(sums))


def set_unread(db: Connection, job: Row, unread: Mapping[str, int]) -> None:
    """Replace the counts of the files that have no item. Doing it twice counts nothing twice."""
    changes = Counter(unread)
    changes.subtract(job.unread)
    count(db, job.key, changes)
    update(db, job.key, unread=dict(unread))


def backlog(db: Connection) -> dict[str, int]:
    """Files that wait for each role, over all unfinished jobs."""
    sums = (sql.func.coalesce(sql.func.sum(files), 0) for files in (_OPEN_FILES, *jobs.c[tuple(WAITING.values())]))
    open_files, *later = map(int, db.execute(sql.select(*sums).where(UNFINISHED)).one())
    return {"features": open_files - sum(later), **dict(zip(WAITING, later, strict=True))}


def totals(db: Connection) -> list[Row]:
    """For each state: its `jobs`, the `seconds` that they took, and their files by outcome."""
    seconds = sql.func.coalesce(sql.func.sum(jobs.c.finished_at - jobs.c.created_at), 0).label("seconds")
    files = (sql.func.sum(jobs.c[outcome]).label(outcome) for outcome in OUTCOMES)
    return list(
        db.execute(sql.select(jobs.c.state, sql.func.count().label("jobs"), seconds, *files).group_by(jobs.c.state))
    )


def earlier_request(db: Connection, collection: int, token: str) -> Row | None:
    return db.execute(requests.select().where(requests.c.collection == collection, requests.c.token == token)).first()


def record_request(db: Connection, job: Row, token: str, fingerprint: str) -> None:
    db.execute(
        requests.insert(), {"collection": job.collection, "token": token, "fingerprint": fingerprint, "job": job.key}
    )
