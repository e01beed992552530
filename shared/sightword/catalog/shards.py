"""Index snapshots, and the visual words that some are made of.

An index is of a collection's embeddings or, with a model's key, of that vocabulary's words. Its snapshot is a run of
shards. Each holds the live images that entered the index after one commit and up to another.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog import collections, litter
from sightword.catalog.database import insert_many, keys_of, one_of
from sightword.catalog.tables import images, shards, visual_words
from sightword.vision.arrays import Integers

EMBEDDINGS = 0  # in place of a model's key


class Shard(NamedTuple):
    after: int
    upto: int
    images: int
    object: str = ""  # none while it is only in memory
    checksum: int = 0


def listed(db: Connection, collection: int, model: int) -> list[Shard]:
    query = sql.select(*shards.c[Shard._fields]).where(shards.c.collection == collection, shards.c.model == model)
    return [Shard(*row) for row in db.execute(query.order_by(shards.c.after))]


def objects(db: Connection, collection: int) -> list[str]:
    return list(db.scalars(sql.select(shards.c.object).where(shards.c.collection == collection)))


def replace(db: Connection, collection: int, model: int, old: list[Shard], new: list[Shard]) -> None:
    """Unless another process has been quicker. The new objects are in the litter until then."""
    collections.lock(db, collection)
    if [s for s in listed(db, collection, model) if s.upto > new[0].after and s.after < new[-1].upto] == old:
        _remove(db, shards.c.object.in_([shard.object for shard in old]))
        db.execute(shards.insert().values(collection=collection, model=model), [shard._asdict() for shard in new])
        litter.keep(db, (shard.object for shard in new))


def forget(db: Connection, models: Iterable[int]) -> None:
    _remove(db, shards.c.model.in_(models))


def _remove(db: Connection, which: sql.ColumnElement[bool]) -> None:
    litter.add(db, db.scalars(shards.delete().where(which).returning(shards.c.object)).all())


def _members(collection: int, model: int, after: int, upto: int) -> sql.Select[*tuple[Any, ...]]:
    if model == EMBEDDINGS:
        query = sql.select(images.c.key, images.c.added_seq).filter_by(collection=collection, state="live")
    else:
        query = sql.select(visual_words.c.image, visual_words.c.seq).filter_by(model=model)
    return query.where(query.selected_columns[1].between(after + 1, upto))


def members(db: Connection, collection: int, model: int, after: int, upto: int) -> list[int]:
    return sorted(keys_of(db, _members(collection, model, after, upto)))


def count(db: Connection, collection: int, model: int, after: int, upto: int, most: int | None = None) -> int:
    found = _members(collection, model, after, upto).limit(most).subquery()
    return db.execute(sql.select(sql.func.count()).select_from(found)).scalar_one()


def end_of(db: Connection, collection: int, model: int, after: int, upto: int, most: int) -> int:
    """The commit at which a shard that starts `after` has `most` images, or else `upto`."""
    query = _members(collection, model, after, upto)
    last = db.execute(query.order_by(query.selected_columns[1]).offset(most - 1).limit(1)).first()
    return int(last[1]) if last else upto


def add_words(db: Connection, model: int, seq: int, found: Mapping[int, Integers]) -> None:
    rows = [(image, model, seq, np.unique(words).astype("<u4").tobytes()) for image, words in found.items()]
    insert_many(db, visual_words, rows)


def words(db: Connection, model: int, keys: Iterable[int]) -> dict[int, Any]:
    query = sql.select(visual_words.c.image, visual_words.c.words).where(visual_words.c.model == model)
    rows = db.execute(query.where(one_of(db, visual_words.c.image, keys)))
    return {image: np.frombuffer(data, "<u4") for image, data in rows}
