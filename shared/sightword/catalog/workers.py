"""Which roles have live workers."""

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog.database import Now
from sightword.catalog.tables import workers


def announce(db: Connection, id: str, role: str, slots: int, seconds: float) -> None:
    """Also forgets workers that have long been silent."""
    db.execute(workers.delete().where((workers.c.id == id) | (workers.c.expires < Now() - 3600)))
    db.execute(workers.insert().values(id=id, role=role, slots=slots, expires=Now() + seconds))


def slots(db: Connection) -> dict[str, int]:
    query = sql.select(workers.c.role, sql.func.sum(workers.c.slots)).where(workers.c.expires > Now())
    return {role: int(count) for role, count in db.execute(query.group_by(workers.c.role))}
