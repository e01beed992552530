"""Rows of features other than embeddings."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection

from sightword.catalog.database import Row, insert_new, one_of
from sightword.catalog.tables import features


def get(db: Connection, maker: str, keys: Iterable[int]) -> dict[int, Row]:
    query = features.select().where(features.c.maker == maker, one_of(db, features.c.image, keys))
    return {row.image: row for row in db.execute(query)}


def present(db: Connection, maker: str, keys: Iterable[int]) -> set[int]:
    query = features.select().with_only_columns(features.c.image).where(features.c.maker == maker)
    return set(db.scalars(query.where(one_of(db, features.c.image, keys))))


def add(db: Connection, rows: list[dict[str, Any]]) -> None:
    if rows:
        db.execute(insert_new(db, features), rows)
