"""An image's keywords, date and camera. They follow from its own metadata and from its names' sidecars."""

import json
from collections import defaultdict
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog import tags
from sightword.catalog.tables import exported, images, keywords, names
from sightword.words import LEVEL, fold


def refresh(db: Connection, keys: list[int]) -> None:
    """Work them out again, for up to a thousand images of one collection."""
    said: dict[int, list[dict[str, Any]]] = defaultdict(list)
    beside = sql.select(names.c.image, names.c.sidecar).where(names.c.image.in_(keys), names.c.state != "deleted")
    for image, sidecar in db.execute(beside.where(names.c.sidecar.is_not(None)).order_by(names.c.key)):
        said[image].append(json.loads(sidecar))
    columns = images.c["key", "collection", "embedded", "taken", "camera"]
    live = db.execute(sql.select(*columns).where(images.c.key.in_(keys), images.c.state == "live")).all()
    predicted = defaultdict(set)
    for image, word in db.execute(exported.select().where(exported.c.image.in_(keys))):
        predicted[image].add(word)

    rows, facts = [], []
    for image in live:
        sources = [*said[image.key], json.loads(image.embedded or "{}")]  # a sidecar may correct a date
        ours = predicted[image.key].union(fold(word) for each in sources for word in each.get("predicted", ()))
        found = {fold(word): word for each in reversed(sources) for word in each.get("keywords", ())}
        # A flat word may be an echo of a path in another of the image's files.
        echoes = {level for word in found.keys() - ours if LEVEL in word for level in word.split(LEVEL)}
        stated = {fold(word) for each in sources for word in _beside_its_path(each.get("keywords", []))}
        kept = found.keys() - ours - (echoes - stated)
        rows += [{"image": image.key, "word": word, "spelling": found[word]} for word in kept]
        taken, camera = (next((each[fact] for each in sources if fact in each), None) for fact in ("taken", "camera"))
        if (taken, camera) != (image.taken, image.camera):
            facts.append({"which": image.key, "taken": taken, "camera": camera})

    db.execute(keywords.delete().where(keywords.c.image.in_(keys)))
    if rows:
        db.execute(keywords.insert(), rows)
        tags.note_branches(db, live[0].collection, (row["word"] for row in rows))
    if facts:
        db.execute(images.update().where(images.c.key == sql.bindparam("which")), facts)


def _beside_its_path(words: list[str]) -> list[str]:
    """Flat words that one file lists as tags of their own, though it has them as a level too."""
    levels = {level for word in words if LEVEL in word for level in fold(word).split(LEVEL)}
    return [word for word in words if fold(word) in levels]
