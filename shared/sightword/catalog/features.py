"""Rows of features other than embeddings."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection

from sightword.catalog.database import Row, chunks, insert_new
from sightword.catalog.tables import features


def get(db: Connection, maker: str, keys: Iterable[int]) -> dict[int, Row]:
    query = features.select().where(features.c.maker == maker)
    return {row.image: row for some in chunks(keys) for row in db.execute(query.where(features.c.image.in_(some)))}


def present(db: Connection, maker: str, keys: Iterable[int]) -> set[int]:
    query = features.select().with_only_columns(features.c.image).where(features.c.maker == maker)
    return {key for some in chunks(keys) for key in db.scalars(query.where(features.c.image.in_(some)))}


def add(db: Connection, rows: list[dict[str, Any]]) -> None:
    if rows:
        db.execute(insert_new(db, features), rows)
