"""API keys. Only a digest is stored; the secrets are long and random, so a fast hash is enough."""

import hashlib
import secrets
import time

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog.database import Row
from sightword.catalog.tables import keys
from sightword.errors import NotFound
from sightword.schemas import Key, KeyRequest, NewKey

FROM_SETTINGS = "SIGHTWORD_API_KEY"


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _key(row: Row) -> Key:
    return Key.model_validate(row._asdict())


def create(db: Connection, request: KeyRequest, secret: str | None = None) -> NewKey:
    secret = secret or f"sw_{secrets.token_urlsafe(32)}"
    values = {"id": secrets.token_hex(6), "digest": _digest(secret), "created_at": time.time(), **dict(request)}
    return NewKey(**dict(_key(db.execute(keys.insert().returning(keys), values).one())), key=secret)


def adopt(db: Connection, secret: str) -> None:
    """Make the operator's setting an admin key, in place of its earlier value. If revoked, it stays revoked."""
    if db.scalar(sql.select(keys.c.id).where(keys.c.digest == _digest(secret))):
        return
    try:
        with db.begin_nested():
            db.execute(keys.update().where(keys.c.name == FROM_SETTINGS).values(revoked=True))
            create(db, KeyRequest(name=FROM_SETTINGS, scope="admin"), secret)
    except sql.exc.IntegrityError:
        pass  # another gateway was quicker


def find(db: Connection, secret: str) -> Key | None:
    row = db.execute(keys.select().where(keys.c.digest == _digest(secret), ~keys.c.revoked)).first()
    return _key(row) if row else None


def every(db: Connection) -> list[Key]:
    return [_key(row) for row in db.execute(keys.select().order_by(keys.c.created_at))]


def revoke(db: Connection, id: str) -> Key:
    if row := db.execute(keys.update().where(keys.c.id == id).values(revoked=True).returning(keys)).first():
        return _key(row)
    raise NotFound(f"There is no key {id}. `sightword keys list` shows their ids.")
