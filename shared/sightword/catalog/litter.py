"""Objects that are to be removed. An object is listed here before it is written, until a row comes to own it."""

from collections.abc import Iterable

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog.database import Now, chunks
from sightword.catalog.tables import litter

UNCLAIMED_SECONDS = 86_400  # for a request or a batch to commit what it has stored
RETRY_SECONDS = 7 * 86_400  # for which the bytes of failed and cancelled uploads wait for a retry


def add(db: Connection, objects: Iterable[str], delay: float = 0) -> None:
    if rows := [{"object": key} for key in objects]:
        db.execute(litter.insert().values(due=Now() + delay), rows)


def add_selected(db: Connection, objects: sql.Select[str], delay: float) -> None:
    db.execute(litter.insert().from_select(["object", "due"], objects.add_columns(Now() + delay)))


def keep(db: Connection, objects: Iterable[str]) -> None:
    for some in chunks(objects):
        db.execute(litter.delete().where(litter.c.object.in_(some)))


def due(db: Connection, limit: int) -> list[str]:
    return list(db.scalars(sql.select(litter.c.object).where(litter.c.due <= Now()).limit(limit)))


def mark_swept(db: Connection, objects: list[str]) -> None:
    db.execute(litter.delete().where(litter.c.object.in_(objects), litter.c.due <= Now()))
