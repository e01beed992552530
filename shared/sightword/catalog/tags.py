"""People's verdicts, files' keywords, models' predictions, and the effective tags that follow from them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection, FromClause

from sightword.catalog.database import Row, chunks, insert_new, joined, one_of, split
from sightword.catalog.tables import branches, exported, images, keywords, models, predictions, verdicts
from sightword.schemas import Tag
from sightword.vision.arrays import Integers
from sightword.words import LEVEL, covers, fold, leaf

Wanted = Callable[[FromClause], ColumnElement[bool]]


def _has(table: FromClause, other: FromClause) -> ColumnElement[bool]:
    return sql.exists().where(table.c.image == other.c.image, table.c.word == other.c.word)


def _is_live_in(collection: int, table: FromClause) -> ColumnElement[bool]:
    """Not EXISTS, which PostgreSQL may turn into a walk over all the collection's images."""
    is_ours = (images.c.collection == collection) & (images.c.state == "live")
    return sql.select(is_ours).where(images.c.key == table.c.image).correlate(table).scalar_subquery()


def _given(collection: int, wanted: Wanted) -> list[sql.Select[*tuple[object, ...]]]:
    """People's tags: a verdict, yes or no, overrides a keyword."""
    return [
        sql.select(
            *table.c["image", "word", "spelling"],
            sql.literal(1.0).label("score"),
            sql.literal(source).label("source"),
            sql.literal(rank).label("rank"),
        ).where(
            wanted(table),
            stands,
            _is_live_in(collection, table),
        )
        for rank, (source, table, stands) in enumerate(
            [("person", verdicts, verdicts.c.accepted), ("metadata", keywords, ~_has(verdicts, keywords))]
        )
    ]


def _effective(collection: int, wanted: Wanted) -> sql.Subquery:
    """Both override every prediction of their word."""
    predicted = (
        sql.select(*predictions.c["image", "word", "spelling", "score"], models.c.name, sql.literal(2))
        .join(models)
        .where(
            wanted(predictions),
            models.c.collection == collection,
            models.c.state == "active",
            models.c.kind == "tagger",
        )
        .where(~_has(verdicts, predictions), ~_has(keywords, predictions))
    )
    return sql.union_all(*_given(collection, wanted), predicted).subquery()


def of_images(db: Connection, collection: int, keys: list[int]) -> dict[int, list[Tag]]:
    """Each image's effective tags: people's first, then by score."""
    tags = _effective(collection, lambda table: one_of(db, table.c.image, keys))
    found = defaultdict(list)
    query = sql.select(*tags.c["image", "spelling", "score", "source"])
    for image, name, score, source in db.execute(query.order_by(tags.c.rank, tags.c.score.desc(), tags.c.word)).all():
        found[image].append(Tag(name=name, score=score, source=source))
    return found


def note_branches(db: Connection, collection: int, folded: Iterable[str]) -> None:
    """Call it with the words of all tags that are written."""
    if rows := [{"collection": collection, "word": word} for word in set(folded) if LEVEL in word]:
        db.execute(insert_new(db, branches), rows)


def _covered(db: Connection, collection: int, word: str) -> Wanted:
    """The word itself, and every tag that has it as a level."""
    near = sql.select(branches.c.word).where(
        branches.c.collection == collection, branches.c.word.contains(word := fold(word), autoescape=True)
    )
    found = [word, *(each for each in db.scalars(near) if covers(word, each))]
    return lambda table: table.c.word.in_(sql.bindparam(None, found, expanding=True, literal_execute=len(found) > 999))


def _refused(db: Connection, collection: int, word: str) -> list[int]:
    query = sql.select(verdicts.c.image).where(verdicts.c.word == fold(word), ~verdicts.c.accepted)
    return list(db.scalars(query.where(_is_live_in(collection, verdicts))))


def having(db: Connection, collection: int, word: str, among: Sequence[int] | None = None) -> dict[int, float]:
    """The images that have the word or a child of it, with their scores, unless a person has rejected it there."""
    covered = _covered(db, collection, word)
    tags = _effective(collection, covered if among is None else lambda t: covered(t) & one_of(db, t.c.image, among))
    found = dict(db.execute(sql.select(tags.c.image, sql.func.max(tags.c.score)).group_by(tags.c.image)).all())
    for image in _refused(db, collection, word):
        found.pop(image, None)
    return found


def by_word(db: Connection, collection: int, keys: Sequence[int] | None) -> Iterator[tuple[str, str, Integers]]:
    """Each word, with a spelling and the images that have it, among `keys` or all."""
    tags = _effective(collection, lambda table: sql.true() if keys is None else one_of(db, table.c.image, keys))
    query = sql.select(tags.c.word, sql.func.min(tags.c.spelling), joined(tags.c.image)).group_by(tags.c.word)
    return ((word, spelling, np.unique(split(listed))) for word, spelling, listed in db.execute(query))


def rejected(db: Connection, keys: list[int]) -> dict[int, list[str]]:
    found = defaultdict(list)
    query = verdicts.select().where(one_of(db, verdicts.c.image, keys), ~verdicts.c.accepted)
    for row in db.execute(query.order_by(verdicts.c.word)):
        found[row.image].append(row.spelling)
    return found


def verdicts_on(db: Connection, collection: int, word: str) -> dict[int, bool]:
    """What people have said of the word, here or in files' metadata."""
    given = sql.union_all(*_given(collection, _covered(db, collection, word))).subquery()
    refused = _refused(db, collection, word)
    return dict.fromkeys(db.scalars(sql.select(given.c.image)), True) | dict.fromkeys(refused, False)


def of_people(db: Connection, collection: int) -> Iterator[Row]:
    """Every `image`, `spelling` and whether it is `accepted`, from verdicts and from keywords."""
    live = (images.c.collection == collection, images.c.state == "live")
    yield from db.execute(sql.select(*verdicts.c["image", "spelling", "accepted"]).join(images).where(*live))
    listed = sql.select(*keywords.c["image", "spelling"], sql.true().label("accepted")).join(images)
    yield from db.execute(listed.where(*live, ~_has(verdicts, keywords)))


def judged(db: Connection, keys: Iterable[int]) -> set[int]:
    """Those of the images that have anything to carry over."""
    return {
        key
        for some in chunks(keys)
        for table in (verdicts, exported)
        for key in db.scalars(sql.select(table.c.image).where(table.c.image.in_(some)))
    }


def judge(db: Connection, collection: int, said: Mapping[int, Mapping[str, bool]]) -> None:
    """Record a yes or a no for each image's words, in place of any earlier verdict."""
    rows = {
        (image, fold(word)): {"image": image, "word": fold(word), "spelling": word, "accepted": accepted}
        for image, words in said.items()
        for word, accepted in words.items()
    }
    if rows:
        same = (verdicts.c.image == sql.bindparam("image"), verdicts.c.word == sql.bindparam("word"))
        db.execute(verdicts.delete().where(*same), list(rows.values()))
        db.execute(verdicts.insert(), list(rows.values()))
        note_branches(db, collection, (word for _, word in rows))


def note_exported(db: Connection, written: Mapping[int, Iterable[str]]) -> None:
    """A path's last level is written as a flat word too. Unless the image has that from people, it is ours as well."""
    own = {
        tuple(row)
        for some in chunks(written)
        for row in db.execute(sql.select(*keywords.c["image", "word"]).where(keywords.c.image.in_(some)))
    }
    pairs = {(image, fold(form)) for image, words in written.items() for word in words for form in (word, leaf(word))}
    if rows := [{"image": image, "word": word} for image, word in pairs - own]:
        db.execute(insert_new(db, exported), rows)


def carry_over(db: Connection, source: int, heir: int) -> None:
    """Copy verdicts, and the record of exports, to another file of the same picture. The heir's own stand."""
    for table in (verdicts, exported):
        rest = [column for column in table.c if column.name != "image"]
        copied = sql.select(sql.literal(heir), *rest).where(table.c.image == source)
        db.execute(insert_new(db, table).from_select(["image", *(column.name for column in rest)], copied))
