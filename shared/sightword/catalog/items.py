"""Items: a job's files, each on its way to an outcome."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog import jobs, litter
from sightword.catalog.database import Row, chunks
from sightword.catalog.tables import batches, images, items
from sightword.catalog.tables import jobs as jobs_table

_BLANK = dict.fromkeys(column.name for column in items.c if column.name not in ("key", "job")) | {"named": False}


class Outcome(NamedTuple):
    outcome: str
    image: int | None = None
    reason: str | None = None


def add(db: Connection, job: int, rows: list[dict[str, Any]]) -> None:
    """Add and count files. An archive is not counted, as its entries will be."""
    if rows:
        db.execute(items.insert().values(job=job), [_BLANK | row for row in rows])
        counts = Counter(row["outcome"] for row in rows if row.get("outcome"))
        jobs.count(
            db,
            job,
            counts + Counter(total=sum(row.get("unpacked") is None and row["kind"] != "leftover" for row in rows)),
        )


def names_taken(db: Connection, job: int, names: Iterable[str]) -> set[str]:
    query = sql.select(items.c.name).where(items.c.job == job)
    return {name for some in chunks(names) for name in db.scalars(query.where(items.c.name.in_(some)))}


def in_batch(db: Connection, batch: int) -> list[Row]:
    return list(db.execute(items.select().where(items.c.batch == batch).order_by(items.c.key)))


def page(db: Connection, job: int, after: int, limit: int, outcome: str | None = None) -> list[Row]:
    """Items with their images' ids."""
    id = sql.select(images.c.id).where(images.c.key == items.c.image).scalar_subquery().label("id")
    query = sql.select(items, id).where(items.c.job == job, items.c.key > after)
    is_file = (items.c.unpacked.is_(None) & (items.c.kind != "leftover")) | items.c.outcome.is_not(None)
    query = query.where(items.c.outcome == outcome if outcome else is_file)
    return list(db.execute(query.order_by(items.c.key).limit(limit)))


def warnings(db: Connection, job: int, limit: int) -> list[Row]:
    query = items.select().where(items.c.job == job, items.c.warning.is_not(None))
    return list(db.execute(query.order_by(items.c.key).limit(limit)))


def images_read(db: Connection, job: int, outcome: str) -> set[int]:
    """The images of the files that were read and had this outcome."""
    query = sql.select(items.c.image).where(items.c.job == job, items.c.outcome == outcome, items.c.reason.is_(None))
    return set(db.scalars(query.where(items.c.image.is_not(None))))


def update(db: Connection, changes: Mapping[int, dict[str, Any]]) -> None:
    """Set columns by the item's key. All the changes set the same columns."""
    if changes:
        statement = items.update().where(items.c.key == sql.bindparam("which"))
        db.execute(statement, [{"which": key, **columns} for key, columns in changes.items()])


def put_in_batch(db: Connection, keys: Sequence[int], batch: int) -> None:
    db.execute(items.update().where(items.c.key.in_(keys)).values(batch=batch))


def images_of(db: Connection, job: int) -> set[int]:
    return set(db.scalars(sql.select(items.c.image).where(items.c.job == job, items.c.image.is_not(None))))


def rebatch(db: Connection, old: Sequence[int], new: int) -> None:
    if old:
        db.execute(items.update().where(items.c.batch.in_(old)).values(batch=new))


def remove(db: Connection, keys: Iterable[int]) -> None:
    for some in chunks(keys):
        db.execute(items.delete().where(items.c.key.in_(some)))


def expired(db: Connection) -> list[int]:
    """Some items of the oldest job that has any, if it finished long ago."""
    oldest = sql.select(items.c.job).order_by(items.c.key).limit(1).scalar_subquery()
    job = db.execute(jobs_table.select().where(jobs_table.c.key == oldest)).first()
    if job is None or not jobs.is_expired(job):
        return []
    return list(db.scalars(sql.select(items.c.key).where(items.c.job == job.key).limit(5000)))


def forget_images(db: Connection, job: int) -> None:
    """For a job on known images that starts again."""
    gone = Counter(
        db.scalars(items.delete().where(items.c.job == job, items.c.image.is_not(None)).returning(items.c.outcome))
    )
    jobs.count(db, job, {"total": -gone.total(), "done": -gone["done"], "failed": -gone["failed"]})


def under_way(db: Connection, collection: int) -> set[int]:
    """The images that some job's batch holds."""
    query = (
        sql.select(items.c.image)
        .join(batches, batches.c.key == items.c.batch)
        .join(jobs_table, jobs_table.c.key == batches.c.job)
    )
    return set(db.scalars(query.where(jobs_table.c.collection == collection, items.c.image.is_not(None))))


def settle(db: Connection, job: int, outcomes: Mapping[Row, Outcome], adopted: Iterable[str] = ()) -> None:
    """Give items their outcomes and count them. Their objects go, unless an image has `adopted` them."""
    remove(db, (item.key for item in outcomes if item.kind == "leftover"))
    outcomes = {item: outcome for item, outcome in outcomes.items() if item.kind != "leftover"}
    failed = {item for item, outcome in outcomes.items() if outcome.outcome == "failed"}
    litter.add(db, (item.object for item in failed if item.object), litter.RETRY_SECONDS)
    litter.add(db, {item.object for item in outcomes.keys() - failed if item.object}.difference(adopted))
    changes = {
        item.key: {"batch": None, "object": item.object if item in failed else None, **outcome._asdict()}
        for item, outcome in outcomes.items()
    }
    update(db, changes)
    archives = sum(item.unpacked is not None for item in outcomes)
    jobs.count(
        db, job, Counter(each.outcome for each in outcomes.values()) + Counter(read=len(changes), total=archives)
    )


def abandon(db: Connection, job: int) -> None:
    """The job has stopped early. The bytes of what it had yet to read wait for a retry."""
    waiting = (items.c.job == job, items.c.outcome.is_(None), items.c.object.is_not(None))
    litter.add_selected(db, sql.select(items.c.object).where(*waiting), litter.RETRY_SECONDS)


def reopen(db: Connection, job: int) -> list[Row]:
    """The items that a retry can take up again, now without outcomes. Those that listing will find anew are dropped."""
    owned = items.c.job == job
    unfinished = items.c.outcome.is_(None) | (items.c.outcome == "failed")
    rows = db.execute(items.select().where(owned, unfinished).order_by(items.c.key)).all()
    again = [item for item in rows if item.object or item.image or item.unpacked is not None]
    dropped = {item.key: item for item in rows if item.kind != "upload"}
    for item in again:
        dropped.pop(item.key, None)
    remove(db, dropped)
    update(db, {item.key: {"outcome": None, "reason": None} for item in again})
    litter.keep(db, (item.object for item in again if item.object))
    failed = [item for item in (*again, *dropped.values()) if item.outcome]
    jobs.count(db, job, {"failed": -len(failed), "total": -len(dropped) - sum(i.unpacked is not None for i in failed)})
    return again
