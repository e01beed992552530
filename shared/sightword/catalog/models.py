"""Models' versions and their results. Change a state only under the collection's lock."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

from sightword.catalog import collections, litter, shards, tags
from sightword.catalog.database import Row, chunks, insert_many, keys_of, one_of
from sightword.catalog.tables import RESULTS, features, images, models, names, predictions, results
from sightword.catalog.tables import collections as collections_table
from sightword.errors import NotFound
from sightword.schemas import Tag
from sightword.words import fold

WANTED = ("active", "pending")
Labels = Mapping[int, Iterable[tuple[str, float]]]


def every(db: Connection, collection: int) -> list[Row]:
    query = models.select().where(models.c.collection == collection, models.c.state != "deleted")
    return list(db.execute(query.order_by(models.c.name, models.c.version)))


def active(db: Connection, collection: int, kind: str) -> list[Row]:
    """In the order in which they were trained."""
    query = models.select().where(models.c.collection == collection, models.c.kind == kind, models.c.state == "active")
    return list(db.execute(query.order_by(models.c.key)))


def versions(db: Connection, collection: int, name: str) -> list[Row]:
    """Those that NAME or NAME@VERSION stands for, oldest first. There is at least one."""
    wanted = re.sub(r"@0+(?=\d)", "@", name)
    if found := [model for model in every(db, collection) if wanted in (model.name, title(model))]:
        return found
    raise NotFound(f"There is no model {name!r}. `sightword models list` shows them.")


def named(db: Connection, collection: int, name: str) -> Row:
    return versions(db, collection, name)[-1]


def title(model: Row) -> str:
    return f"{model.name}@{model.version}"


def add(db: Connection, collection: int, name: str, **columns: Any) -> Row:
    """As the name's next version."""
    last = db.scalar(
        sql.select(sql.func.max(models.c.version)).where(models.c.collection == collection, models.c.name == name)
    )
    values = {"collection": collection, "name": name, "version": (last or 0) + 1, **columns}
    return db.execute(models.insert().returning(models), values).one()


def set_facts(db: Connection, model: Row, facts: str) -> None:
    db.execute(models.update().where(models.c.key == model.key).values(facts=facts))


def _set(db: Connection, which: ColumnElement[bool], state: str, job: int | None = None) -> None:
    db.execute(models.update().where(which).values(state=state, job=job))


def _kin(model: Row) -> ColumnElement[bool]:
    return sql.and_(models.c.collection == model.collection, models.c.name == model.name)


def begin_activation(db: Connection, model: Row, job: int) -> None:
    """From now on, new images get its results too. It takes the place of any other version that is pending."""
    collections.lock(db, model.collection)
    _set(db, _kin(model) & (models.c.state == "pending"), "stored")
    _set(db, (models.c.key == model.key) & (models.c.state == "stored"), "pending", job)
    db.execute(results.delete().where(results.c.model == model.key, results.c.failed))


def give_up(db: Connection, job: int) -> None:
    _set(db, (models.c.job == job) & (models.c.state == "pending"), "stored")


def take_over(db: Connection, model: Row) -> None:
    """The version that it replaces keeps its results, for a quick rollback. Older ones lose theirs."""
    _forget(db, db.scalars(sql.select(models.c.key).where(_kin(model), models.c.state == "stored")).all())
    _set(db, _kin(model) & (models.c.state == "active"), "stored")
    _set(db, models.c.key == model.key, "active")
    collections.announce(db, model.collection)


def withdraw(db: Connection, chosen: list[Row], state: str) -> None:
    """Make versions `stored` or `deleted`."""
    _set(db, models.c.key.in_([model.key for model in chosen]), state)
    if state == "deleted":
        _forget(db, [model.key for model in chosen])
        litter.add(db, (model.object for model in chosen))
    if any(model.state == "active" for model in chosen):
        collections.announce(db, chosen[0].collection)


def _forget(db: Connection, keys: Iterable[int]) -> None:
    shards.forget(db, keys)
    for table in RESULTS if keys else ():
        db.execute(table.delete().where(table.c.model.in_(keys)))


@functools.cache
def _has_features() -> ColumnElement[bool]:
    """Whether the image has what the model takes, without its original being read."""
    stored = sql.exists().where(features.c.image == images.c.key, features.c.maker == models.c.maker)
    embeds = sql.exists().where(
        collections_table.c.key == models.c.collection, collections_table.c.maker == models.c.maker
    )
    return embeds | stored


def _lacking(collection: int, which: ColumnElement[bool]) -> sql.Select[*tuple[Any, ...]]:
    columns = (models.c.key.label("model"), models.c.kind, models.c.maker, images.c.key.label("image"))
    query = sql.select(*columns, _has_features().label("has_features")).join_from(models, images, sql.true())
    has_result = sql.exists().where(results.c.image == images.c.key, results.c.model == models.c.key)
    return query.where(models.c.collection == collection, which, images.c.state == "live", ~has_result)


def outstanding(db: Connection, collection: int, among: list[int] | None, states: Iterable[str] = WANTED) -> list[Row]:
    """Each `model` in one of the states, with its `kind` and `maker`, and each `image` that lacks its result."""
    query = _lacking(collection, models.c.state.in_(states))
    if among is None:
        return list(db.execute(query.where(images.c.collection == collection)))
    return list(db.execute(query.where(one_of(db, images.c.key, among))).all())


def backlog(db: Connection, model: Row) -> set[int]:
    """The images that lack its result."""
    query = _lacking(model.collection, models.c.key == model.key).where(images.c.collection == model.collection)
    return set(keys_of(db, query.with_only_columns(images.c.key)))


def count_backlog(db: Connection, model: Row) -> tuple[int, int]:
    """How many images lack its result, and how many of those have the features."""
    query = _lacking(model.collection, models.c.key == model.key).where(images.c.collection == model.collection)
    if model.maker == collections.get(db, model.collection).maker:
        return (count := db.execute(query.with_only_columns(sql.func.count())).scalar_one()), count
    counts = query.with_only_columns(sql.func.count(), sql.func.count().filter(_has_features()))
    lacking, described = db.execute(counts).one()
    return lacking, described


def record(db: Connection, collection: int, model: int, found: Labels) -> None:
    insert_many(db, results, [(image, model, False) for image in found])
    rows = [(image, model, fold(word), word, score) for image, scored in found.items() for word, score in scored]
    insert_many(db, predictions, rows)
    tags.note_branches(db, collection, (row[2] for row in rows))


def record_failures(db: Connection, work: Iterable[Row]) -> None:
    """So that an unreadable original holds nothing up."""
    insert_many(db, results, [(each.image, each.model, True) for each in work])


def forget_failures(db: Connection, collection: int, among: Iterable[int] | None = None) -> None:
    """Have them tried again: for these images, or for all that have a file."""
    failures = results.delete().where(results.c.failed)
    if among is not None:
        for some in chunks(among):
            db.execute(failures.where(results.c.image.in_(some)))
    elif readers := [model.key for model in every(db, collection) if model.object and model.state == "active"]:
        is_there = sql.exists().where(names.c.image == results.c.image, names.c.state == "present")
        db.execute(failures.where(results.c.model.in_(readers), is_there))


def labels(db: Connection, collection: int, keys: list[int], kind: str) -> dict[int, list[Tag]]:
    """What the active models of a kind say of each image."""
    query = sql.select(*predictions.c["image", "spelling", "score"], models.c.name).join(models)
    query = query.where(models.c.collection == collection, models.c.state == "active", models.c.kind == kind)
    found = defaultdict(list)
    for row in db.execute(
        query.where(one_of(db, predictions.c.image, keys)).order_by(models.c.name, predictions.c.score.desc())
    ):
        found[row.image].append(Tag(name=row.spelling, score=row.score, source=row.name))
    return found
