"""Copies: the hashes that find them, the pairs that were found, and those that a person has told apart."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog.database import chunks, insert_many, insert_new
from sightword.catalog.images import LIVE
from sightword.catalog.tables import hashes, images, twins

MOST_IN_A_BUCKET = 200  # of the newest; blank pages would otherwise all be compared


def _unhashed(collection: int) -> sql.Select[int]:
    query = sql.select(images.c.key).where(images.c.collection == collection, LIVE)
    return query.where(~sql.exists().where(hashes.c.image == images.c.key))


def unhashed(db: Connection, collection: int) -> list[int]:
    return sorted(db.scalars(_unhashed(collection)))


def count_unhashed(db: Connection, collection: int) -> int:
    return db.execute(sql.select(sql.func.count()).select_from(_unhashed(collection).subquery())).scalar_one()


def buckets(db: Connection, collection: int, bands: Iterable[int]) -> dict[int, list[int]]:
    found: dict[int, list[int]] = defaultdict(list)
    for some in chunks(bands):
        query = sql.select(hashes.c.band, hashes.c.image).where(
            hashes.c.collection == collection, hashes.c.band.in_(some)
        )
        for band, image in db.execute(query.order_by(hashes.c.band, hashes.c.image)):
            found[band].append(image)
    return found


def record(db: Connection, collection: int, bands: Mapping[int, list[int]], pairs: Iterable[tuple[int, int]]) -> None:
    """Under the collection's lock. Another job may have done some of the images meanwhile."""
    new = db.scalars(_unhashed(collection).where(images.c.key.in_(bands)))
    insert_many(db, hashes, [(image, band, collection) for image in new.all() for band in bands[image]])
    if rows := [{"image": max(pair), "other": min(pair), "collection": collection, "apart": False} for pair in pairs]:
        db.execute(insert_new(db, twins), rows)


def tell_apart(db: Connection, collection: int, keys: Iterable[int]) -> None:
    rows = [{"image": b, "other": a} for a, b in itertools.combinations(sorted(set(keys)), 2)]
    db.execute(
        twins.delete().where(twins.c.image == sql.bindparam("image"), twins.c.other == sql.bindparam("other")), rows
    )
    db.execute(twins.insert().values(collection=collection, apart=True), rows)


def groups(db: Connection, collection: int) -> list[list[int]]:
    """The live images that pairs connect, even through a deleted one. No group joins two that were told apart."""
    pairs = db.execute(
        twins.select().where(twins.c.collection == collection).order_by(twins.c.image, twins.c.other)
    ).all()
    barred, members = defaultdict(set), {key: {key} for pair in pairs for key in (pair.image, pair.other)}
    for pair in (pair for pair in pairs if pair.apart):
        barred[pair.image].add(pair.other)
        barred[pair.other].add(pair.image)
    for pair in (pair for pair in pairs if not pair.apart):
        small, large = sorted((members[pair.image], members[pair.other]), key=len)
        if small is not large and not any(barred[key] & large for key in small):
            large |= small
            members |= dict.fromkeys(small, large)
    live = {
        key
        for some in chunks(members)
        for key in db.scalars(sql.select(images.c.key).where(images.c.key.in_(some), LIVE))
    }
    found = (sorted(group & live) for group in {id(group): group for group in members.values()}.values())
    return sorted(group for group in found if group[1:])
