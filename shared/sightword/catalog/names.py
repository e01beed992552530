"""Names: the paths and refs that lead to images, and what each file looked like when it was last read."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog import collections, images
from sightword.catalog.database import Row, chunks, one_of
from sightword.catalog.tables import names
from sightword.naming import is_bucket

VANISHED = ("missing", "removed")


def at(db: Connection, collection: int, wanted: Iterable[str]) -> dict[str, Row]:
    owned = names.select().where(names.c.collection == collection)
    return {row.name: row for some in chunks(wanted) for row in db.execute(owned.where(names.c.name.in_(some)))}


def with_paths(db: Connection, collection: int, paths: Iterable[str]) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for some in chunks(paths):
        for name in db.execute(names.select().where(names.c.collection == collection, names.c.path.in_(some))):
            found[name.path].append(name)
    return found


def page_under(db: Connection, collection: int, root: str, after: str | None, states: Iterable[str] = ()) -> list[Row]:
    """The name `root` and those below it, in order, a thousand at a time."""
    separator = "/" if is_bucket(root) else os.sep
    folder = root.rstrip(separator)
    query = names.select().where(names.c.collection == collection, *([names.c.state.in_(states)] if states else []))
    itself = db.execute(query.where(names.c.name == folder)).all() if after is None else []
    start = folder + separator if after in (None, folder) else after
    inside = query.where(names.c.name > start, names.c.name < folder + chr(ord(separator) + 1))
    return [*itself, *db.execute(inside.order_by(names.c.name).limit(1000))]


def under(db: Connection, collection: int, root: str, states: Iterable[str] = ()) -> Iterator[Row]:
    after = None
    while page := page_under(db, collection, root, after, states):
        yield from page
        after = page[-1].name


def of_images(db: Connection, keys: Iterable[int]) -> dict[int, list[Row]]:
    """Each image's names, oldest first, without those that a person deleted."""
    found = defaultdict(list)
    query = names.select().where(one_of(db, names.c.image, keys), names.c.state != "deleted")
    for name in db.execute(query.order_by(names.c.key)).all():
        found[name.image].append(name)
    return found


def count_missing(db: Connection, collection: int) -> int:
    missing = (names.c.collection == collection, names.c.state.in_(VANISHED))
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


def set_presence(db: Connection, collection: int, states: Mapping[Row, str]) -> None:
    """Commit what has become of names' files. A name that a person has deleted stays so."""
    changed = {name: state for name, state in states.items() if name.state not in (state, "deleted")}
    if changed:
        images.touch(db, collections.next_seq(db, collection), {name.image for name in changed if name.image})
        statement = names.update().where(names.c.key == sql.bindparam("which"), names.c.state != "deleted")
        db.execute(statement, [{"which": name.key, "state": state} for name, state in changed.items()])


def unchanged(db: Connection, collection: int, stale: list[Row]) -> list[Row]:
    """Those of the names, read in an earlier transaction, that no other has changed since."""
    now = at(db, collection, (name.name for name in stale))
    return [name for name in stale if now.get(name.name) == name]


def remove(db: Connection, keys: Iterable[int]) -> None:
    for some in chunks(keys):
        db.execute(names.delete().where(names.c.key.in_(some)))
