"""Collections, and the sequence numbers that order their commits."""

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog.database import Row
from sightword.catalog.tables import collections
from sightword.errors import NotFound


def find(db: Connection, name: str) -> Row | None:
    return db.execute(collections.select().where(collections.c.name == name)).first()


def named(db: Connection, name: str) -> Row:
    if collection := find(db, name):
        return collection
    if others := [each.name for each in every(db)]:
        raise NotFound(f"There is no collection named {name!r}. This library has: {', '.join(others)}.")
    raise NotFound("This library is empty. Add photos with `sightword ingest FOLDER`.")


def get(db: Connection, key: int) -> Row:
    return db.execute(collections.select().where(collections.c.key == key)).one()


def every(db: Connection) -> list[Row]:
    return list(db.execute(collections.select().order_by(collections.c.name)))


def create(db: Connection, name: str, profile: str, maker: str) -> Row | None:
    """The new collection, or None if another process has just made it."""
    try:
        with db.begin_nested():
            insert = collections.insert().values(name=name, profile=profile, maker=maker)
            return db.execute(insert.returning(collections)).one()
    except sql.exc.IntegrityError:
        return None


def next_seq(db: Connection, key: int) -> int:
    """Number this commit. The collection stays locked until it ends, so numbers are in commit order."""
    update = collections.update().where(collections.c.key == key).values(seq=collections.c.seq + 1)
    return int(db.execute(update.returning(collections.c.seq)).scalar_one())


def set_snapshot(db: Connection, key: int, seq: int) -> int:
    """Point at the snapshot of commit `seq`, unless there is a newer one. Returns the one pointed at."""
    current = collections.c.snapshot_seq
    newest = sql.case((current > seq, current), else_=seq)
    update = collections.update().where(collections.c.key == key).values(snapshot_seq=newest)
    return int(db.execute(update.returning(current)).scalar_one())
