"""Images and their embeddings. Functions that write take the commit's sequence number."""

import itertools
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog import collections, keywords, litter
from sightword.catalog.database import Row, chunks, keys_of, one_of
from sightword.catalog.tables import (
    RESULTS,
    Key,
    embeddings,
    exported,
    features,
    hashes,
    images,
    names,
    verdicts,
)
from sightword.naming import thumbnail_key
from sightword.vision.arrays import Floats, Integers

LIVE = images.c.state == "live"
_RETIRED = images.c.state != sql.literal_column("'live'")  # with a parameter, the partial index is passed over


def get(db: Connection, keys: Iterable[int]) -> dict[int, Row]:
    return {row.key: row for row in db.execute(images.select().where(one_of(db, images.c.key, keys))).all()}


def ids(db: Connection, keys: Iterable[int]) -> dict[int, str]:
    return dict(db.execute(sql.select(images.c.key, images.c.id).where(one_of(db, images.c.key, keys))).all())


def latest_by_id(db: Connection, collection: int, ids: Collection[str]) -> dict[str, Row]:
    """For each id, its live image, or else the last one that there was."""
    query = images.select().where(images.c.collection == collection, images.c.id.in_(ids))
    return {row.id: row for row in sorted(db.execute(query), key=lambda row: (row.state == "live", row.seq))}


def live_by_id(db: Connection, family: Iterable[Row], ids: Iterable[str]) -> dict[str, list[Row]]:
    """The images with these bytes in any of the collections, in their order."""
    found: dict[str, list[Row]] = {}
    for some, collection in itertools.product(chunks(ids), family):
        for row in db.execute(
            images.select().where(images.c.collection == collection.key, images.c.id.in_(some), LIVE)
        ):
            found.setdefault(row.id, []).append(row)
    return found


def starting_with(db: Connection, collection: int, id: str) -> list[int]:
    """Up to two live images whose ids start so."""
    starts = images.c.id.between(id.ljust(64, "0"), id.ljust(64, "f"))
    return list(db.scalars(sql.select(images.c.key).where(images.c.collection == collection, starts, LIVE).limit(2)))


def changed_after(db: Connection, collection: Row, seq: int, key: int, limit: int) -> list[Row]:
    """The `key`, `id`, `state` and `seq` of images, live or not, in the order of their latest commits.

    An announcement counts as a commit of every image that was live then, without a write to each.
    """
    announced, own = collection.announced_seq, sql.select(*images.c["key", "id", "state"])
    own = own.where(images.c.collection == collection.key)
    later = sql.tuple_(images.c.seq, images.c.key) > sql.tuple_(sql.literal(seq, Key), sql.literal(key, Key))
    in_order = own.add_columns(images.c.seq).order_by(images.c.seq, images.c.key)
    queries = [in_order.where(later)]
    if seq <= announced > 0:
        # `+ 0` keeps the database to the keys' index.
        untouched = own.where(LIVE, images.c.seq + 0 < announced, images.c.key > (key if seq == announced else 0))
        queries = [
            in_order.where(_RETIRED, later, images.c.seq < announced),
            untouched.add_columns(sql.literal(announced, Key).label("seq")).order_by(images.c.key),
            in_order.where(images.c.seq > announced),
        ]
    found: list[Row] = []
    for query in queries:
        found += db.execute(query.limit(limit - len(found)))
    return found


def keys_after(db: Connection, collection: int, seq: int) -> list[int]:
    """Of the images, live or not, that a later commit has written to."""
    return keys_of(db, sql.select(images.c.key).where(images.c.collection == collection, images.c.seq > seq))


def count(db: Connection, collection: int) -> int:
    return db.execute(sql.select(sql.func.count()).where(images.c.collection == collection, LIVE)).scalar_one()


def add(db: Connection, seq: int, rows: list[dict[str, Any]], vectors: list[Floats]) -> None:
    if rows:
        db.execute(images.insert().values(added_seq=seq, seq=seq), rows)
        blobs = (vector.astype("<f2").tobytes() for vector in vectors)
        db.execute(embeddings.insert(), [{"image": r["key"], "vector": b} for r, b in zip(rows, blobs, strict=True)])


def set_original(db: Connection, key: int, original: str) -> None:
    db.execute(images.update().where(images.c.key == key).values(original=original))


def touch(db: Connection, seq: int, keys: Iterable[int]) -> None:
    for some in chunks(keys):
        db.execute(images.update().where(images.c.key.in_(some), LIVE).values(seq=seq))


def retire_nameless(db: Connection, seq: int, keys: Iterable[int], *, by_person: bool = False) -> set[int]:
    """After these images' names have changed, bring their keywords up to date, and retire and return those with none.

    Unless a person deleted the image, its verdicts stay, and come back if its bytes do.
    """
    named = sql.exists().where(names.c.image == images.c.key, names.c.state != "deleted")
    retired: set[int] = set()
    for some in chunks(keys):
        touch(db, seq, some)
        update = images.update().where(images.c.key.in_(some), LIVE, ~named)
        ended = db.execute(update.values(state="deleted" if by_person else "gone").returning(images)).all()
        if ended:
            bulky = features.c.image.in_([image.key for image in ended]) & features.c.object.is_not(None)
            litter.add_selected(db, sql.select(features.c.object).where(bulky), 0)
            for table in (embeddings, features, hashes, *RESULTS, *[verdicts, exported] * by_person):
                db.execute(table.delete().where(table.c.image.in_([image.key for image in ended])))
            folder = collections.get(db, ended[0].collection).folder
            litter.add(
                db, [key for image in ended for key in (thumbnail_key(folder, image.key), image.original) if key]
            )
        keywords.refresh(db, some)
        retired.update(image.key for image in ended)
    return retired


def vectors(db: Connection, keys: Iterable[int]) -> Iterator[tuple[Integers, Floats]]:
    """Blocks of keys and embeddings, for those of the images that are live."""
    for some in chunks(keys):
        if rows := db.execute(embeddings.select().where(one_of(db, embeddings.c.image, some))).all():
            found, blobs = zip(*rows, strict=True)
            yield (
                np.array(found),
                np.frombuffer(b"".join(blobs), "<f2").reshape(len(rows), -1).astype(np.float32),
            )


def every(db: Connection, collection: int) -> list[int]:
    return sorted(keys_of(db, sql.select(images.c.key).where(images.c.collection == collection, LIVE)))


def retired_after(db: Connection, collection: int, seq: int) -> list[int]:
    return keys_of(db, sql.select(images.c.key).where(images.c.collection == collection, images.c.seq > seq, _RETIRED))
