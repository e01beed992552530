"""The ledger of work. A batch is a row; a worker holds it under a lease and commits under its attempt number.

A job's first phase reads its files, if it has any. Each later one in `PHASES` begins as one batch of the stage with
that name, if there is anything for it to do. A phase ends with the job's last batch. Finished batches are deleted.
"""

import functools
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

from sightword.catalog import collections, items, jobs, models, shards
from sightword.catalog.database import Now, Row
from sightword.catalog.tables import WAITING, batches
from sightword.catalog.tables import jobs as jobs_table

ROLES = ("features", "annotation", "segmentation", "indexing")
ROLE_OF = {"upload": "client", "segmentation": "segmentation"}
ROLE_OF |= dict.fromkeys(("wording", "indexing", "matching"), "indexing")
ROLE_OF |= dict.fromkeys(("listing", "unpacking", "features", "tidying", "gathering", "extraction"), "features")
ROLE_OF |= dict.fromkeys(("backfill", "annotation", "takeover"), "annotation")
TRAINING = {role: f"{role} training" for role in ROLES[1:]}  # queues of their own, each with a process of its own
TRAINING_STAGES = ("training", "evaluation")  # their job names their role
PHASES = {
    "ingest": ("listing", "tidying", "backfill", "indexing"),
    "dataset": ("listing",),
    "match": ("listing", "matching"),
    "train": ("listing", "gathering", "training"),
    "evaluate": ("listing", "gathering", "evaluation"),
    "activate": ("listing", "backfill", "indexing", "takeover"),
}
BATCH_SIZE = 16
MOST_CRASHES = 3
LONGEST_OUTAGE = 3600
LEAST_TO_INDEX = 200  # fewer rows than this are read from the catalog as fast as from a snapshot
# Within a job, what is begun gets finished first, and suspects of a crash hold up nothing else.
_FIRST, _BULK, _SUSPECT = range(3)
_NO_OUTAGE = {"outage": None, "outage_since": None}
_FINDERS = ("listing", "unpacking", "upload", "gathering", "backfill")


@dataclass(frozen=True)
class Lease:
    batch: int
    attempt: int
    job: int
    job_id: str
    stage: str
    suspect: bool  # it was running when a process died, so it must have a process to itself

    @property
    def runs_aside(self) -> bool:
        """Going through a large source can take minutes, for which other jobs must not lose a slot."""
        return self.stage in _FINDERS and not self.suspect

    @property
    def reads_images(self) -> bool:
        """One of them may be what stops or stalls the process."""
        return self.stage in ("features", "extraction", "segmentation")


class LeaseLost(Exception):
    """The batch was cancelled, or given to another worker. Nothing of this attempt may be committed."""


def enqueue(db: Connection, job: int, stage: str, *, crashes: int = 0) -> int:
    return _enqueue_many(db, job, stage, 1, crashes)[0]


def _enqueue_many(db: Connection, job: int, stage: str, count: int, crashes: int = 0) -> list[int]:
    rank = _SUSPECT if crashes else _BULK if stage == "features" else _FIRST
    role = ROLE_OF.get(stage) or TRAINING[jobs.get(db, job).request["role"]]
    values = {"job": job, "stage": stage, "role": role, "rank": rank, "crashes": crashes}
    return sorted(db.scalars(batches.insert().returning(batches.c.key), [values] * count)) if count else []


def batch_bounds(count: int) -> Iterator[tuple[int, int]]:
    """Batches shrink towards the end, so that the cores finish together. Sizes are even, as the encoder's is."""
    start = 0
    while start < count:
        size = max(2, min(BATCH_SIZE, (count - start) // 8 * 2))
        yield start, min(start + size, count)
        start += size


def assign(db: Connection, job: int, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Make the batches for these items, and set each unsettled one's `batch`."""
    waiting: dict[str, list[dict[str, Any]]] = {"unpacking": [], "features": [], "annotation": []}
    for row in (row for row in rows if not row.get("outcome")):
        waiting[
            "annotation" if row.get("image") else "features" if row.get("unpacked") is None else "unpacking"
        ].append(row)
    for stage, group in waiting.items():
        bounds = [(n, n + 1) for n in range(len(group))] if stage == "unpacking" else list(batch_bounds(len(group)))
        for batch, (start, end) in zip(_enqueue_many(db, job, stage, len(bounds)), bounds, strict=True):
            for row in group[start:end]:
                row["batch"] = batch
    return rows


def add_items(db: Connection, job: int, rows: list[dict[str, Any]]) -> None:
    items.add(db, job, assign(db, job, rows))


def move_items(db: Connection, job: int, stage: str, changes: dict[int, dict[str, Any]], *, crashes: int = 0) -> None:
    batch = enqueue(db, job, stage, crashes=crashes)
    items.update(db, {key: {"batch": batch, **columns} for key, columns in changes.items()})


def count_waiting(db: Connection, job: int, stage: str, moved: Iterable[Row], sign: int = 1) -> None:
    """Note that items have come to a stage, or with a `sign` of -1 that they have left it."""
    if counter := WAITING.get(ROLE_OF[stage]):
        jobs.count(db, job, {counter: sign * sum(item.kind != "leftover" for item in moved)})


def _claimable(roles: Iterable[str], suspects: bool) -> ColumnElement[bool]:
    waiting = batches.c.role.in_(roles) & (batches.c.leased == sql.false()) & (batches.c.due <= Now())
    return waiting & (batches.c.rank <= (_SUSPECT if suspects else _BULK))


@functools.cache  # dispatchers ask many times a second, and building a statement takes longer than running it
def _next_job(roles: tuple[str, ...], suspects: bool) -> sql.Select[int]:
    waiting = sql.select(batches.c.key).where(batches.c.job == jobs_table.c.key, _claimable(roles, suspects)).limit(1)
    query = sql.select(jobs_table.c.key).where(jobs.UNFINISHED, waiting.scalar_subquery().is_not(None))
    return query.order_by(jobs_table.c.served_at, jobs_table.c.key).limit(1)


@functools.cache
def _next_batch(role: str, suspects: bool) -> sql.Select[*tuple[Any, ...]]:
    """One query for each role can follow the index, however many batches the job has."""
    query = batches.select().where(batches.c.job == sql.bindparam("job"), _claimable([role], suspects))
    return query.order_by(*batches.c["rank", "key"]).limit(1)


def next_job(db: Connection, roles: Iterable[str] = ROLES, *, suspects: bool = True) -> int | None:
    """Jobs take turns, so a small one is not stuck behind a bulk one."""
    return db.scalar(_next_job(tuple(roles), suspects))


def claim(
    db: Connection, job_key: int, roles: Iterable[str] = ROLES, *, suspects: bool = True, seconds: float | None = None
) -> Lease | None:
    """Lease the job's next batch, for `seconds` unless it is renewed, or else until it is released."""
    job = jobs.get(db, job_key, lock=True)
    candidates = [batch for role in roles for batch in db.execute(_next_batch(role, suspects), {"job": job.key})]
    if not candidates:
        return None
    batch = min(candidates, key=lambda each: (each.rank, each.key))
    taken = {"leased": True, "attempt": batch.attempt + 1, "expires": Now() + seconds if seconds else None}
    db.execute(batches.update().where(batches.c.key == batch.key).values(taken))
    now = time.time()
    jobs.update(db, job.key, state="running", served_at=now, started_at=job.started_at or now)
    return Lease(batch.key, batch.attempt + 1, job.key, job.id, batch.stage, batch.rank == _SUSPECT)


def widen(db: Connection, lease: Lease, more: int) -> int:
    """Join up to `more` waiting batches of its stage to one that was just claimed. Returns how many."""
    if lease.suspect or lease.stage not in ("features", "annotation") or not more:
        return 0
    rank = _BULK if lease.stage == "features" else _FIRST
    alike = (batches.c.job == lease.job, _claimable([ROLE_OF[lease.stage]], False), batches.c.rank == rank)
    waiting = (
        sql.select(batches.c.key)
        .where(*alike, batches.c.stage == lease.stage)
        .order_by(*batches.c["rank", "key"])
        .limit(more)
    )
    joined = db.scalars(batches.delete().where(batches.c.key.in_(waiting)).returning(batches.c.key)).all()
    items.rebatch(db, joined, lease.batch)
    return len(joined)


def _held(lease: Lease) -> ColumnElement[bool]:
    return (batches.c.key == lease.batch) & (batches.c.attempt == lease.attempt) & batches.c.leased


def renew(db: Connection, lease: Lease, seconds: float) -> None:
    db.execute(batches.update().where(_held(lease)).values(expires=Now() + seconds))


def release(db: Connection, lease: Lease, delay: float = 0) -> None:
    """Give a batch back, with nothing counted against it."""
    db.execute(batches.update().where(_held(lease)).values(leased=False, expires=None, due=Now() + delay))


def is_held(db: Connection, lease: Lease) -> bool:
    return db.scalar(sql.select(batches.c.key).where(_held(lease))) is not None


def hold(db: Connection, lease: Lease) -> Row:
    """Open every commit with this. It locks the job and returns it, or raises `LeaseLost`."""
    job = db.execute(jobs_table.select().where(jobs_table.c.key == lease.job).with_for_update(key_share=True)).first()
    if job is None or not is_held(db, lease):
        raise LeaseLost
    return job


def _has_batch(db: Connection, job: int, *conditions: ColumnElement[bool]) -> bool:
    return db.scalar(sql.select(batches.c.key).where(batches.c.job == job, *conditions).limit(1)) is not None


def finish(db: Connection, lease: Lease) -> None:
    """Close a held batch, in the transaction that commits its work."""
    db.execute(batches.delete().where(batches.c.key == lease.batch))
    db.execute(jobs_table.update().where(jobs_table.c.key == lease.job, jobs_table.c.outage.is_not(None)), _NO_OUTAGE)
    advance(db, lease.job, found_files=lease.stage in _FINDERS)


def advance(db: Connection, job_key: int, *, found_files: bool) -> None:
    """Move a locked job on, if its batches allow it."""
    if found_files and not _has_batch(db, job_key, batches.c.stage.in_(_FINDERS)):
        jobs.update(db, job_key, listed=True)
    if _has_batch(db, job_key):
        return
    job = jobs.get(db, job_key)
    later = PHASES[job.task][PHASES[job.task].index(job.phase) + 1 :]
    if job.uploading:
        stop(db, job.key, "failed", "The upload was cut off. What had arrived is done; the ingest has to be run again.")
    elif phase := next((each for each in later if _needs(db, job, each)), None):
        jobs.update(db, job.key, phase=phase)
        enqueue(db, job.key, phase)
    else:
        stop(db, job.key, "done")


def _needs(db: Connection, job: Row, phase: str) -> bool:
    if (job.task, phase) == ("activate", "indexing"):
        return bool(job.request["kind"] == "vocabulary")
    if job.task != "ingest" or job.request["sources"]:
        return True
    if phase == "indexing":
        index, seq = (job.collection, shards.EMBEDDINGS), collections.get(db, job.collection).seq
        after = max((shard.upto for shard in shards.listed(db, *index)), default=0)
        return shards.count(db, *index, after, seq, LEAST_TO_INDEX) == LEAST_TO_INDEX
    return phase == "backfill" and job.duplicate > 0


def stop(db: Connection, job: int, state: str, error: str | None = None) -> None:
    """Put a locked job in a final state. Workers that hold its batches find their leases lost."""
    db.execute(batches.delete().where(batches.c.job == job))
    jobs.update(db, job, state=state, error=error, finished_at=time.time(), **_NO_OUTAGE)
    items.abandon(db, job)
    models.give_up(db, job)


def postpone(db: Connection, lease: Lease, outage: str, seconds: float = 2) -> None:
    """Give a batch back because a server is away."""
    job = hold(db, lease)
    since = job.outage_since or time.time()
    if job.owner or time.time() - since > LONGEST_OUTAGE:  # an owner is a person at a terminal
        stop(db, job.key, "failed", outage)
    else:
        release(db, lease, seconds)
        jobs.update(db, job.key, outage=outage, outage_since=since)


def crashed(db: Connection, lease: Lease, cause: str) -> None:
    """The batch's process died. Its files are tried again one by one, so that a culprit fails alone."""
    hold(db, lease)
    crashes = db.execute(sql.select(batches.c.crashes).where(batches.c.key == lease.batch)).scalar_one() + 1
    held = items.in_batch(db, lease.batch)
    if lease.stage == "upload":
        pass  # nobody else can send the rest
    elif crashes < MOST_CRASHES:
        for group in [[item] for item in held] if lease.reads_images else [held]:
            move_items(db, lease.job, lease.stage, {item.key: {} for item in group}, crashes=crashes)
    elif lease.reads_images or lease.stage == "unpacking":
        reason = f"reading it stopped the worker {crashes} times ({cause})"
        count_waiting(db, lease.job, lease.stage, held, -1)
        items.settle(db, lease.job, dict.fromkeys(held, items.Outcome("failed", reason=reason)))
    else:
        stop(db, lease.job, "failed", f"The {lease.stage} stage stopped its worker {crashes} times ({cause}).")
        return
    finish(db, lease)


def _leases(db: Connection, *conditions: ColumnElement[bool]) -> list[Lease]:
    query = sql.select(batches, jobs_table.c.id).join(jobs_table).where(batches.c.leased, *conditions)
    return [Lease(b.key, b.attempt, b.job, b.id, b.stage, b.rank == _SUSPECT) for b in db.execute(query)]


def expired(db: Connection) -> list[Lease]:
    return _leases(db, batches.c.expires < Now())


def upload_lease(db: Connection, job: int) -> Lease | None:
    """The lease of the client that is sending the job's files."""
    return next(iter(_leases(db, batches.c.job == job, batches.c.role == "client")), None)


def release_local(db: Connection) -> None:
    """Take back a local runner's leases, when it is known to be dead."""
    db.execute(batches.update().where(batches.c.leased, batches.c.expires.is_(None)).values(leased=False))


def claimable(db: Connection, roles: Iterable[str], most: int) -> int:
    waiting = sql.select(batches.c.key).where(_claimable(roles, True)).limit(most)
    return db.execute(sql.select(sql.func.count()).select_from(waiting.subquery())).scalar_one()


def needs_role(db: Connection, job: int, role: str) -> bool:
    return _has_batch(db, job, batches.c.role.in_((role, TRAINING.get(role))))


def batches_by_role(db: Connection) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for queue, count in db.execute(sql.select(batches.c.role, sql.func.count()).group_by(batches.c.role)):
        counts[queue.split()[0]] += count
    return counts
