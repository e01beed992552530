"""Models' versions and their results."""

from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog.database import Row
from sightword.catalog.tables import images, models, predictions, results
from sightword.words import fold


def every(db: Connection, collection: int) -> list[Row]:
    query = models.select().where(models.c.collection == collection)
    return list(db.execute(query.order_by(models.c.name, models.c.version)))


def add(db: Connection, **columns: Any) -> None:
    db.execute(models.insert(), columns)


def outstanding(db: Connection, collection: int, among: list[int] | None = None) -> list[Row]:
    """Pairs of `model` and `image` for which an active model has no result yet."""
    query = sql.select(models.c.key.label("model"), images.c.key.label("image")).where(
        models.c.collection == collection,
        models.c.active,
        images.c.collection == models.c.collection if among is None else images.c.key.in_(among),
        images.c.state == "live",
        ~sql.exists().where(results.c.image == images.c.key, results.c.model == models.c.key),
    )
    return list(db.execute(query if among is None else query.join_from(models, images, sql.true())))


def record(db: Connection, model: int, labels: Mapping[int, Iterable[tuple[str, float]]]) -> None:
    if labels:
        db.execute(results.insert(), [{"image": image, "model": model} for image in labels])
    rows = [
        {"image": image, "model": model, "word": fold(word), "spelling": word, "score": score}
        for image, scored in labels.items()
        for word, score in scored
    ]
    if rows:
        db.execute(predictions.insert(), rows)
