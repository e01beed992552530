"""Which images pass a query's filters."""

from sqlalchemy import Connection

from sightword.catalog import tags
from sightword.schemas import Filters


def matching(db: Connection, collection: int, filters: Filters) -> dict[int, float] | None:
    """Each with the score of its least certain tag. None if there is no filter."""
    return tags.matching(db, collection, filters.tags) if filters.tags else None
