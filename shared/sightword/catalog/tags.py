"""People's verdicts, models' predictions, and the effective tags that follow from them."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection, FromClause

from sightword.catalog.database import chunks
from sightword.catalog.tables import images, models, predictions, verdicts
from sightword.schemas import Tag


def fold(word: str) -> str:
    """The form in which words are compared: without regard to letter case or Unicode form."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", word).casefold())


def _effective(collection: int, wanted: Callable[[FromClause], ColumnElement[bool]]) -> sql.Subquery:
    """A verdict, yes or no, overrides every prediction of its word."""
    accepted = sql.select(
        *verdicts.c["image", "word", "spelling"],
        sql.literal(1.0).label("score"),
        sql.literal("person").label("source"),
    ).where(
        wanted(verdicts),
        verdicts.c.accepted,
        sql.exists().where(
            images.c.key == verdicts.c.image, images.c.collection == collection, images.c.state == "live"
        ),
    )
    overridden = sql.exists().where(verdicts.c.image == predictions.c.image, verdicts.c.word == predictions.c.word)
    predicted = (
        sql.select(*predictions.c["image", "word", "spelling", "score"], models.c.name)
        .join(models)
        .where(wanted(predictions), models.c.collection == collection, models.c.active, ~overridden)
    )
    return sql.union_all(accepted, predicted).subquery()


def of_images(db: Connection, collection: int, keys: list[int]) -> dict[int, list[Tag]]:
    """Each image's effective tags: people's first, then by score."""
    tags = _effective(collection, lambda table: table.c.image.in_(keys))
    found = defaultdict(list)
    for row in db.execute(tags.select().order_by(tags.c.source != "person", tags.c.score.desc(), tags.c.word)):
        found[row.image].append(Tag(name=row.spelling, score=row.score, source=row.source))
    return found


def matching(db: Connection, collection: int, words: Iterable[str]) -> dict[int, float]:
    """The images that have all the words, each with the score of its least certain one."""
    folded = {fold(word) for word in words}
    tags = _effective(collection, lambda table: table.c.word.in_(folded))
    query = sql.select(tags.c.image, sql.func.min(tags.c.score)).group_by(tags.c.image)
    return dict(db.execute(query.having(sql.func.count(tags.c.word.distinct()) == len(folded))).all())


def rejected(db: Connection, keys: list[int]) -> dict[int, list[str]]:
    found = defaultdict(list)
    query = verdicts.select().where(verdicts.c.image.in_(keys), ~verdicts.c.accepted)
    for row in db.execute(query.order_by(verdicts.c.word)):
        found[row.image].append(row.spelling)
    return found


def verdicts_on(db: Connection, collection: int, word: str) -> dict[int, bool]:
    query = sql.select(verdicts.c.image, verdicts.c.accepted).join(images)
    return dict(db.execute(query.where(verdicts.c.word == fold(word), images.c.collection == collection)).all())


def judged(db: Connection, keys: Iterable[int]) -> set[int]:
    """Those of the images on which a person has given any verdict."""
    query = sql.select(verdicts.c.image)
    return {key for some in chunks(keys) for key in db.scalars(query.where(verdicts.c.image.in_(some)))}


def judge(db: Connection, keys: Iterable[int], words: Mapping[str, bool]) -> None:
    """Record a yes or a no for each word on each image, in place of any earlier verdict."""
    rows = {fold(word): {"spelling": word, "accepted": accepted} for word, accepted in words.items()}
    for some in chunks(keys):
        db.execute(verdicts.delete().where(verdicts.c.image.in_(some), verdicts.c.word.in_(rows)))
        db.execute(verdicts.insert(), [{"image": key, "word": word, **rows[word]} for key in some for word in rows])


def carry_over(db: Connection, source: int, heir: int) -> None:
    """Copy verdicts to another file of the same picture. The heir's own verdicts stand."""
    own = sql.select(verdicts.c.word).where(verdicts.c.image == heir).correlate(None)
    copied = sql.select(sql.literal(heir), *verdicts.c["word", "spelling", "accepted"]).where(
        verdicts.c.image == source, verdicts.c.word.not_in(own)
    )
    db.execute(verdicts.insert().from_select(["image", "word", "spelling", "accepted"], copied))
