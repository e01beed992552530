"""Segmenters' results. Each class's share is also a row of `predictions`, for filters."""

import json
from collections import defaultdict
from collections.abc import Mapping

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog.database import Row, one_of
from sightword.catalog.tables import masks, models
from sightword.schemas import Segment


def add(db: Connection, model: int, found: Mapping[int, tuple[bytes, list[Segment]]]) -> None:
    rows = [
        {"image": image, "png": png, "segments": json.dumps([each.model_dump(exclude={"source"}) for each in segments])}
        for image, (png, segments) in found.items()
    ]
    db.execute(masks.insert().values(model=model), rows)


def get(db: Connection, model: Row, image: int) -> tuple[bytes, list[Segment]] | None:
    row = db.execute(masks.select().where(masks.c.image == image, masks.c.model == model.key)).first()
    return (bytes(row.png), _parsed(row.segments, model.name)) if row else None


def segments(db: Connection, collection: int, keys: list[int]) -> dict[int, list[Segment]]:
    """Those of the active segmenters."""
    query = sql.select(masks.c.image, masks.c.segments, models.c.name).join(models)
    query = query.where(one_of(db, masks.c.image, keys))
    found: dict[int, list[Segment]] = defaultdict(list)
    for row in db.execute(
        query.where(models.c.collection == collection, models.c.state == "active").order_by(models.c.name)
    ):
        found[row.image] += _parsed(row.segments, row.name)
    return found


def _parsed(text: str, source: str) -> list[Segment]:
    return [Segment(**each, source=source) for each in json.loads(text)]
