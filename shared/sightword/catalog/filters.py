"""Which images pass a query's filters, and what those images are tagged with."""

import os
from collections import Counter
from collections.abc import Iterator

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

from sightword.catalog import tags
from sightword.catalog.images import LIVE
from sightword.catalog.tables import images, models, names, predictions
from sightword.naming import is_bucket
from sightword.schemas import Filters
from sightword.words import fold


def matching(db: Connection, collection: int, filters: Filters) -> dict[int, float] | None:
    """Each with the score of its least certain label. None if there is no filter."""
    found = None
    for passing in _each(db, collection, filters):
        found = passing if found is None else {key: min(s, passing[key]) for key, s in found.items() if key in passing}
    if filters.not_tags:
        found = _images(db, collection) if found is None else found
        barred = {key for word in filters.not_tags for key in tags.having(db, collection, word)}
        found = {key: score for key, score in found.items() if key not in barred}
    return found


def _each(db: Connection, collection: int, filters: Filters) -> Iterator[dict[int, float]]:
    yield from (tags.having(db, collection, word) for word in filters.tags)
    if filters.any_tags:
        scored = (each for word in filters.any_tags for each in tags.having(db, collection, word).items())
        yield dict(sorted(scored, key=lambda each: each[1]))
    if filters.classes:
        yield _predicted(db, collection, "classifier", predictions.c.word.in_(map(fold, filters.classes)))
    for name, least in filters.least_shares().items():
        yield _predicted(db, collection, "segmenter", predictions.c.word == fold(name), predictions.c.score >= least)
    if filters.folder:
        separator = "/" if is_bucket(filters.folder) or not os.path.isabs(filters.folder) else os.sep
        folder = filters.folder.rstrip(separator)
        inside = (names.c.path > folder + separator, names.c.path < folder + chr(ord(separator) + 1))
        query = sql.select(names.c.image).where(names.c.collection == collection, names.c.state != "deleted", *inside)
        yield dict.fromkeys(db.scalars(query.where(names.c.image.is_not(None))), 1.0)
    if filters.taken_from or filters.taken_to:
        # Dates are ISO text, so a year or a month as the end takes in all of it.
        end = (filters.taken_to or "9999") + "9999-12-31T23:59:59"[len(filters.taken_to or "9999") :]
        yield _images(db, collection, images.c.taken.between(filters.taken_from or "0000", end))


def _images(db: Connection, collection: int, *conditions: ColumnElement[bool]) -> dict[int, float]:
    query = sql.select(images.c.key).where(images.c.collection == collection, LIVE, *conditions)
    return dict.fromkeys(db.scalars(query), 1.0)


def _predicted(db: Connection, collection: int, kind: str, *conditions: ColumnElement[bool]) -> dict[int, float]:
    query = sql.select(predictions.c.image, sql.func.max(predictions.c.score)).join(models)
    query = query.where(models.c.collection == collection, models.c.state == "active", models.c.kind == kind)
    return dict(db.execute(query.where(*conditions).group_by(predictions.c.image)).all())


def facets(db: Connection, collection: int, chosen: dict[int, float] | None, limit: int) -> list[tuple[str, int]]:
    """The commonest tags of the chosen images, or of all, with the number of images that have each."""
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for word, spelling, count in tags.counts(db, collection, None if chosen is None else list(chosen)):
        counts[word] += count
        spellings.setdefault(word, spelling)
    return [
        (spellings[word], count) for word, count in sorted(counts.items(), key=lambda each: (-each[1], each[0]))[:limit]
    ]
