"""Collections, and the sequence numbers that order their commits.

A collection may have a dataset: a hidden collection, which expires, for labelled images that are not its own.
"""

import secrets

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog import litter, tables
from sightword.catalog.database import Now, Row
from sightword.catalog.tables import collections
from sightword.errors import NotFound

DATASET = "/dataset"  # ends its name, as no other can
DATASET_SECONDS = 30 * 86_400  # from its last use


def find(db: Connection, name: str) -> Row | None:
    return db.execute(collections.select().where(collections.c.name == name)).first()


def named(db: Connection, name: str) -> Row:
    if collection := find(db, name):
        return collection
    raise NotFound(f"There is no collection named {name!r} yet. `sightword ingest FOLDER` makes it.")


def get(db: Connection, key: int) -> Row:
    if collection := db.execute(collections.select().where(collections.c.key == key)).first():
        return collection
    raise NotFound("The collection has been deleted.")


def every(db: Connection, *, datasets: bool = False) -> list[Row]:
    found = db.execute(collections.select().order_by(collections.c.name))
    return [collection for collection in found if datasets or not collection.name.endswith(DATASET)]


def public_name(collection: Row) -> str:
    return str(collection.name.removesuffix(DATASET))


def family(db: Connection, collection: Row) -> list[Row]:
    """The collection and any dataset, in that order, from either."""
    names = [public_name(collection), public_name(collection) + DATASET]
    return sorted(db.execute(collections.select().where(collections.c.name.in_(names))), key=lambda row: len(row.name))


def use_dataset(db: Connection, collection: Row) -> Row:
    if not find(db, name := collection.name + DATASET):
        create(db, name, collection.profile, collection.maker)
    db.execute(collections.update().where(collections.c.name == name).values(expires=Now() + DATASET_SECONDS))
    return named(db, name)


def expired(db: Connection) -> list[Row]:
    return list(db.execute(collections.select().where(collections.c.expires < Now())))


def create(db: Connection, name: str, profile: str, maker: str) -> Row | None:
    """The new collection, or None if another process has just made it."""
    try:
        with db.begin_nested():
            insert = collections.insert().values(name=name, folder=secrets.token_hex(8), profile=profile, maker=maker)
            return db.execute(insert.returning(collections)).one()
    except sql.exc.IntegrityError:
        return None


def next_seq(db: Connection, key: int) -> int:
    """Number this commit. The collection stays locked until it ends, so numbers are in commit order."""
    update = collections.update().where(collections.c.key == key).values(seq=collections.c.seq + 1)
    if (seq := db.scalar(update.returning(collections.c.seq))) is None:
        raise NotFound("The collection has been deleted.")
    return int(seq)


def announce(db: Connection, key: int) -> None:
    """Every image's record may have changed."""
    db.execute(collections.update().where(collections.c.key == key).values(announced_seq=next_seq(db, key)))


def lock(db: Connection, key: int) -> None:
    """Hold off the collection's other commits, without being one."""
    db.execute(sql.select(collections.c.key).where(collections.c.key == key).with_for_update(key_share=True))


def drop(db: Connection, collection: Row) -> None:
    """Remove the collection and all that it owns. Its objects are left to the sweep."""
    t = tables
    jobs = sql.select(t.jobs.c.key).where(t.jobs.c.collection == collection.key)
    images = sql.select(t.images.c.key).where(t.images.c.collection == collection.key)
    db.execute(jobs.order_by(t.jobs.c.key).with_for_update())
    db.execute(collections.select().where(collections.c.key == collection.key).with_for_update())
    for table in (t.items, t.batches):
        db.execute(table.delete().where(table.c.job.in_(jobs)))
    for table in (t.embeddings, t.features, t.verdicts, t.keywords, t.exported, *t.RESULTS):
        db.execute(table.delete().where(table.c.image.in_(images)))
    for table in (t.shards, t.hashes, t.twins, t.requests, t.jobs, t.names, t.images, t.models, t.branches):
        db.execute(table.delete().where(table.c.collection == collection.key))
    db.execute(collections.delete().where(collections.c.key == collection.key))
    for delay in (0, 3600):  # again later, for what a worker was writing just then
        litter.add(db, [f"{collection.folder}/"], delay)
