"""Names: the paths that lead to images, and what each file looked like when it was last read."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

from sightword.catalog.database import Row, chunks
from sightword.catalog.tables import names


def _under(collection: int, path: str) -> ColumnElement[bool]:
    folder = path.rstrip(os.sep)
    inside = sql.and_(names.c.path > folder + os.sep, names.c.path < folder + chr(ord(os.sep) + 1))
    owned = names.c.collection == collection  # in both arms, so that each can use the index
    return sql.or_(sql.and_(owned, names.c.path == folder), sql.and_(owned, inside))


def at(db: Connection, collection: int, paths: Iterable[str]) -> dict[str, Row]:
    owned = names.select().where(names.c.collection == collection)
    return {row.path: row for some in chunks(paths) for row in db.execute(owned.where(names.c.path.in_(some)))}


def under(db: Connection, collection: int, path: str, state: str | None = None) -> Iterator[Row]:
    """The name at `path`, and all below it."""
    query = names.select().where(_under(collection, path)).execution_options(yield_per=1000)
    with db.execute(query.where(names.c.state == state) if state else query) as found:
        yield from found


def of_images(db: Connection, images: Iterable[int]) -> dict[int, list[Row]]:
    """Each image's names, oldest first, without those that a person deleted."""
    found = defaultdict(list)
    for some in chunks(images):
        query = names.select().where(names.c.image.in_(some), names.c.state != "deleted")
        for name in db.execute(query.order_by(names.c.key)):
            found[name.image].append(name)
    return found


def count_missing(db: Connection, collection: int) -> int:
    missing = (names.c.collection == collection, names.c.state == "missing")
    return db.execute(sql.select(sql.func.count()).where(*missing)).scalar_one()


def add(db: Connection, rows: list[dict[str, Any]]) -> None:
    if rows:
        db.execute(names.insert(), rows)


def update(db: Connection, changes: dict[int, dict[str, Any]]) -> None:
    """Set columns by the name's key. All the changes set the same columns."""
    if changes:
        statement = names.update().where(names.c.key == sql.bindparam("which"))
        db.execute(statement, [{"which": key, **columns} for key, columns in changes.items()])


def mark_deleted(db: Connection, keys: Iterable[int]) -> None:
    update(db, {key: {"state": "deleted"} for key in keys})


def set_presence(db: Connection, keys: Iterable[int], state: str) -> None:
    """Mark names present or missing, except any that a person has deleted in the meantime."""
    for some in chunks(keys):
        db.execute(names.update().where(names.c.key.in_(some), names.c.state != "deleted").values(state=state))


def remove_unchanged(db: Connection, collection: int, stale: list[Row]) -> set[int]:
    """Remove names that were read in an earlier transaction, unless another has since given them new bytes
    or deleted them. Returns the images that lost a name."""
    now = at(db, collection, (name.path for name in stale))
    same = [n for n in stale if n.path in now and now[n.path].image == n.image and now[n.path].state != "deleted"]
    remove(db, (name.key for name in same))
    return {name.image for name in same if name.image}


def remove(db: Connection, keys: Iterable[int]) -> None:
    for some in chunks(keys):
        db.execute(names.delete().where(names.c.key.in_(some)))
