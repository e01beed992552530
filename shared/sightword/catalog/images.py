"""Images and their embeddings. Functions that write take the commit's sequence number."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog.database import Row, chunks
from sightword.catalog.tables import embeddings, images, litter, names, predictions, results, verdicts
from sightword.errors import Invalid
from sightword.schemas import IMAGE_ID
from sightword.vision.arrays import Floats, Integers

LIVE = images.c.state == "live"


def get(db: Connection, keys: Iterable[int]) -> dict[int, Row]:
    return {row.key: row for some in chunks(keys) for row in db.execute(images.select().where(images.c.key.in_(some)))}


def latest_by_id(db: Connection, collection: int, ids: Collection[str]) -> dict[str, Row]:
    """For each id, its live image, or else the last one that there was."""
    query = images.select().where(images.c.collection == collection, images.c.id.in_(ids))
    return {row.id: row for row in sorted(db.execute(query), key=lambda row: (row.state == "live", row.seq))}


def find(db: Connection, collection: int, reference: str) -> tuple[int, int | None] | None:
    """The keys of the live image with that id, start of an id or path, and of the name if it is a path."""
    if re.fullmatch(IMAGE_ID, reference):
        starts = images.c.id.between(reference.ljust(64, "0"), reference.ljust(64, "f"))
        keys = db.scalars(sql.select(images.c.key).where(images.c.collection == collection, starts, LIVE)).all()
        if len(keys) > 1:
            raise Invalid(f"Several ids start with {reference}. Give more of it.")
        if keys:
            return keys[0], None
    else:
        named = (names.c.collection == collection, names.c.path == reference, names.c.state != "deleted")
        if name := db.execute(sql.select(names.c.image, names.c.key).join(images).where(*named, LIVE)).first():
            return name.image, name.key
    return None


def page(db: Connection, collection: int, after_id: str, limit: int) -> list[int]:
    query = sql.select(images.c.key).where(images.c.collection == collection, LIVE, images.c.id > after_id)
    return list(db.scalars(query.order_by(images.c.id).limit(limit)))


def count(db: Connection, collection: int, *, added_after: int = 0) -> int:
    recent = (images.c.collection == collection, images.c.added_seq > added_after)
    return db.execute(sql.select(sql.func.count()).where(*recent, LIVE)).scalar_one()


def add(db: Connection, seq: int, vector: Floats, **columns: Any) -> Row:
    image = db.execute(images.insert().returning(images), {"added_seq": seq, "seq": seq, **columns}).one()
    db.execute(embeddings.insert(), {"image": image.key, "vector": vector.astype("<f2").tobytes()})
    return image


def touch(db: Connection, seq: int, keys: Iterable[int]) -> None:
    for some in chunks(keys):
        db.execute(images.update().where(images.c.key.in_(some), LIVE).values(seq=seq))


def retire_nameless(db: Connection, seq: int, keys: Iterable[int], *, by_person: bool = False) -> set[int]:
    """After names were taken from these images, retire those left with none, and return them.

    Unless a person deleted the image, its verdicts stay, and come back if its bytes do.
    """
    named = sql.exists().where(names.c.image == images.c.key, names.c.state != "deleted")
    retired: set[int] = set()
    for some in chunks(keys):
        touch(db, seq, some)
        update = images.update().where(images.c.key.in_(some), LIVE, ~named)
        ended = db.scalars(update.values(state="deleted" if by_person else "gone").returning(images.c.key)).all()
        if ended:
            for table in (embeddings, predictions, results, *[verdicts] * by_person):
                db.execute(table.delete().where(table.c.image.in_(ended)))
            db.execute(litter.insert(), [{"image": key} for key in ended])
        retired.update(ended)
    return retired


def littered(db: Connection, collection: int) -> list[int]:
    owner = sql.select(images.c.collection).where(images.c.key == litter.c.image).scalar_subquery()
    return list(db.scalars(sql.select(litter.c.image).where(owner == collection)))


def mark_swept(db: Connection, keys: Iterable[int]) -> None:
    for some in chunks(keys):
        db.execute(litter.delete().where(litter.c.image.in_(some)))


def vectors(db: Connection, keys: Iterable[int]) -> Iterator[tuple[Integers, Floats]]:
    """Blocks of keys and embeddings, for those of the images that are live."""
    for some in chunks(keys):
        if rows := db.execute(embeddings.select().where(embeddings.c.image.in_(some))).all():
            found, blobs = zip(*rows, strict=True)
            yield (
                np.array(found),
                np.frombuffer(b"".join(blobs), "<f2").reshape(len(rows), -1).astype(np.float32),
            )


def added_after(db: Connection, collection: int, seq: int) -> list[int]:
    recent = (images.c.collection == collection, images.c.added_seq > seq)
    return sorted(db.scalars(sql.select(images.c.key).where(*recent, LIVE)))


def retired_after(db: Connection, collection: int, seq: int) -> list[int]:
    return list(
        db.scalars(sql.select(images.c.key).where(images.c.collection == collection, images.c.seq > seq, ~LIVE))
    )
