"""Which roles have live workers."""

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog.database import Now
from sightword.catalog.tables import workers


def announce(db: Connection, id: str, role: str, slots: int, seconds: float) -> None:
    withdraw(db, id)
    db.execute(workers.insert().values(id=id, role=role, slots=slots, expires=Now() + seconds))


def withdraw(db: Connection, id: str) -> None:
    db.execute(workers.delete().where(workers.c.id == id))


def forget_silent(db: Connection) -> None:
    db.execute(workers.delete().where(workers.c.expires < Now() - 3600))


def slots(db: Connection) -> dict[str, int]:
    query = sql.select(workers.c.role, sql.func.sum(workers.c.slots)).where(workers.c.expires > Now())
    return {role: int(count) for role, count in db.execute(query.group_by(workers.c.role))}
