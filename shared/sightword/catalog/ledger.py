"""The ledger of work. A batch is a row; a worker holds it under a lease and commits under its attempt number.

A job goes through `PHASES` in order. Each begins as one batch of the stage with that name, which may add more,
and ends with the job's last batch. Finished batches are deleted.
"""

import time
from dataclasses import dataclass

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog import jobs
from sightword.catalog.database import Row
from sightword.catalog.tables import batches
from sightword.catalog.tables import jobs as jobs_table

PHASES = ("listing", "tidying", "annotation", "indexing")
MOST_CRASHES = 3
# Within a job, what is begun gets finished first, and suspects of a crash hold up nothing else.
_FIRST, _BULK, _SUSPECT = range(3)


@dataclass(frozen=True)
class Lease:
    batch: int
    attempt: int
    job: int
    stage: str
    suspect: bool  # it was running when a process died, so it must have a process to itself


class LeaseLost(Exception):
    """The batch was cancelled, or given to another worker. Nothing of this attempt may be committed."""


def enqueue(db: Connection, job: int, stage: str, *, crashes: int = 0) -> int:
    rank = _SUSPECT if crashes else _BULK if stage == "features" else _FIRST
    values = {"job": job, "stage": stage, "rank": rank, "crashes": crashes}
    return int(db.execute(batches.insert().returning(batches.c.key), values).scalar_one())


def begin(db: Connection, job: int, phase: str = PHASES[0]) -> None:
    jobs.update(db, job, phase=phase)
    enqueue(db, job, phase)


def next_job(db: Connection, *, suspects: bool) -> int | None:
    """Jobs take turns, so a small one is not stuck behind a bulk one."""
    waiting = sql.exists().where(batches.c.job == jobs_table.c.key, _claimable(suspects))
    query = sql.select(jobs_table.c.key).where(jobs.UNFINISHED, waiting)
    job: int | None = db.scalar(query.order_by(jobs_table.c.served_at, jobs_table.c.key).limit(1))
    return job


def _claimable(suspects: bool) -> sql.ColumnElement[bool]:
    return sql.and_(~batches.c.leased, batches.c.rank <= (_SUSPECT if suspects else _BULK))


def claim(db: Connection, job_key: int, *, suspects: bool) -> Lease | None:
    job = jobs.get(db, job_key, lock=True)
    query = batches.select().where(batches.c.job == job.key, _claimable(suspects))
    batch = db.execute(query.order_by(batches.c.rank, batches.c.key).limit(1)).first()
    if batch is None:
        return None
    db.execute(batches.update().where(batches.c.key == batch.key), {"leased": True, "attempt": batch.attempt + 1})
    now = time.time()
    jobs.update(db, job.key, state="running", served_at=now, started_at=job.started_at or now)
    return Lease(batch.key, batch.attempt + 1, job.key, batch.stage, batch.rank == _SUSPECT)


def hold(db: Connection, lease: Lease) -> Row:
    """Open every commit with this. It locks the job and returns it, or raises `LeaseLost`."""
    job = jobs.get(db, lease.job, lock=True)
    held = (batches.c.key == lease.batch, batches.c.attempt == lease.attempt, batches.c.leased)
    if db.scalar(sql.select(batches.c.key).where(*held)) is None:
        raise LeaseLost
    return job


def finish(db: Connection, lease: Lease) -> None:
    """Close a held batch, in the transaction that commits its work."""
    db.execute(batches.delete().where(batches.c.key == lease.batch))
    if db.scalar(sql.select(batches.c.key).where(batches.c.job == lease.job).limit(1)) is None:
        later = PHASES[PHASES.index(jobs.get(db, lease.job).phase) + 1 :]
        if later:
            begin(db, lease.job, later[0])
        else:
            stop(db, lease.job, "done")


def stop(db: Connection, job: int, state: str, error: str | None = None) -> None:
    """Put a locked job in a final state. Workers that hold its batches find their leases lost."""
    db.execute(batches.delete().where(batches.c.job == job))
    jobs.update(db, job, state=state, error=error, finished_at=time.time())


def crashed(db: Connection, lease: Lease, cause: str) -> None:
    """The batch's process died. Its files are tried again one by one, so that a culprit fails alone."""
    hold(db, lease)
    crashes = db.execute(sql.select(batches.c.crashes).where(batches.c.key == lease.batch)).scalar_one() + 1
    items = jobs.items_in(db, lease.batch)
    if crashes < MOST_CRASHES:
        groups = [[item] for item in items] if lease.stage == "features" else [items]
        for group in groups:
            batch = enqueue(db, lease.job, lease.stage, crashes=crashes)
            if group:
                jobs.move_items(db, {item.key: item.image for item in group}, batch)
    elif lease.stage == "features":
        reason = f"reading it stopped the worker {crashes} times ({cause})"
        jobs.settle(db, lease.job, {item.key: ("failed", None, reason) for item in items})
    else:
        stop(db, lease.job, "failed", f"The {lease.stage} stage stopped its worker {crashes} times ({cause}).")
        return
    finish(db, lease)


def release_all(db: Connection) -> None:
    """Take back every lease, when it is known that their holders are dead."""
    db.execute(batches.update().where(batches.c.leased).values(leased=False))
