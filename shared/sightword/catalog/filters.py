"""Which images pass a query's filters."""

import os
from collections.abc import Iterator, Sequence

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

from sightword.catalog import tags
from sightword.catalog.database import keys_of, one_of
from sightword.catalog.images import LIVE
from sightword.catalog.tables import images, models, names, predictions
from sightword.naming import is_bucket
from sightword.schemas import Filters
from sightword.words import fold

Scored = dict[int, float]
FEW = 3000  # images, which are quicker to look up than a condition's own are to list


def matching(db: Connection, collection: int, filters: Filters, among: Sequence[int] | None = None) -> Scored | None:
    """Of all, or `among` these of the collection's, each with its least certain label's score. None with no filter."""
    if not filters.has_filter:
        return None
    narrowing = _Narrowing(db, collection, among)
    for passing in narrowing.each(filters):
        known = narrowing.found
        narrowing.found = passing if known is None else {k: min(s, known[k]) for k, s in passing.items() if k in known}
    if narrowing.found is None:
        narrowing.found = narrowing.images()
    for word in filters.not_tags:
        for key in tags.having(db, collection, word, narrowing.few):
            narrowing.found.pop(key, None)
    return narrowing.found


class _Narrowing:
    def __init__(self, db: Connection, collection: int, among: Sequence[int] | None) -> None:
        self._db, self._collection = db, collection
        self.found: Scored | None = None if among is None else dict.fromkeys(among, 1.0)

    @property
    def few(self) -> list[int] | None:
        return list(self.found) if self.found is not None and len(self.found) <= FEW else None

    def each(self, filters: Filters) -> Iterator[Scored]:
        db, collection = self._db, self._collection
        yield from (tags.having(db, collection, word, self.few) for word in filters.tags)
        if filters.any_tags:
            scored = (each for word in filters.any_tags for each in tags.having(db, collection, word, self.few).items())
            yield dict(sorted(scored, key=lambda each: each[1]))
        if filters.classes:
            yield self._predicted("classifier", predictions.c.word.in_(map(fold, filters.classes)))
        for name, least in filters.least_shares().items():
            yield self._predicted("segmenter", predictions.c.word == fold(name), predictions.c.score >= least)
        if filters.folder:
            separator = "/" if is_bucket(filters.folder) or not os.path.isabs(filters.folder) else os.sep
            folder = filters.folder.rstrip(separator)
            inside = (names.c.path > folder + separator, names.c.path < folder + chr(ord(separator) + 1))
            own = self._own(names.c.image, names.c.collection == collection)
            query = sql.select(names.c.image).where(
                own, names.c.state != "deleted", names.c.image.is_not(None), *inside
            )
            yield dict.fromkeys(keys_of(db, query), 1.0)
        if filters.taken_from or filters.taken_to:
            # Dates are ISO text, so a year or a month as the end takes in all of it.
            end = (filters.taken_to or "9999") + "9999-12-31T23:59:59"[len(filters.taken_to or "9999") :]
            yield self.images(images.c.taken.between(filters.taken_from or "0000", end))

    def _own(self, key: ColumnElement[int], otherwise: ColumnElement[bool]) -> ColumnElement[bool]:
        """One condition or the other, so that the database has no doubt which index to follow."""
        return otherwise if self.few is None else one_of(self._db, key, self.few)

    def images(self, *conditions: ColumnElement[bool]) -> Scored:
        own = self._own(images.c.key, images.c.collection == self._collection)
        return dict.fromkeys(keys_of(self._db, sql.select(images.c.key).where(own, LIVE, *conditions)), 1.0)

    def _predicted(self, kind: str, *conditions: ColumnElement[bool]) -> Scored:
        query = sql.select(predictions.c.image, predictions.c.score).join(models).order_by(predictions.c.score)
        query = query.where(models.c.collection == self._collection, models.c.state == "active", models.c.kind == kind)
        return dict(self._db.execute(query.where(self._own(predictions.c.image, sql.true()), *conditions)).all())


def page(db: Connection, collection: int, filters: Filters, before: int | None, limit: int) -> list[int]:
    """Newest first. A broad filter is tried on the next few alone, as it is slow to list in full."""
    query = sql.select(images.c.key).where(images.c.collection == collection, LIVE).order_by(images.c.key.desc())
    query = query if before is None else query.where(images.c.key < before)
    near = db.scalars(query.limit(count := min(FEW, 200 + 4 * limit) if filters.has_filter else limit)).all()
    if (passing := matching(db, collection, filters, near)) is None:
        return list(near)
    if len(passing) < limit and len(near) == count:
        passing = matching(db, collection, filters) or {}
    return sorted((key for key in passing if before is None or key < before), reverse=True)[:limit]
