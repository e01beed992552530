"""Entering what was read into the catalog: new images, new names for known ones, and names with new bytes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection

from sightword.catalog import collections, images, jobs, ledger, names, tags
from sightword.catalog.database import Row
from sightword.images.folders import Stamp
from sightword.images.formats import BadImage, NotAnImage
from sightword.vision.arrays import Floats
from sightword.vision.features.signature import same_picture


class Features(NamedTuple):
    width: int
    height: int
    signature: bytes
    vector: Floats


@dataclass
class Reading:
    """What is known so far of one item's file."""

    item: Row
    stamp: Stamp | None = None
    inode: int = 0
    id: str | None = None
    features: Features | None = None
    problem: tuple[str, str] | None = None  # the outcome and its reason

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        try:
            yield
        except BadImage as error:
            self.problem = ("skipped" if isinstance(error, NotAnImage) else "failed", str(error))
        except OSError as error:
            self.problem = ("failed", f"cannot read the file: {error.strerror}")

    def needs_features(self, known: dict[str, Row]) -> bool:
        if self.id is None:
            return False
        image = known.get(self.id)
        return image is None or image.state == "gone" or (image.state == "deleted" and self.item.named)


def register(db: Connection, job: int, collection: int, readings: list[Reading]) -> set[int]:
    """Returns the keys of the new images, which go on to annotation."""
    commit = _Commit(db, collection, readings)
    for reading in readings:
        commit.enter(reading)
    names.add(db, commit.new_names)
    names.update(db, commit.changed_names)
    images.retire_nameless(db, commit.seq, commit.renamed)
    jobs.settle(db, job, commit.outcomes)
    jobs.count(db, job, commit.counts)
    for stage, items in commit.onward.items():
        if items:
            jobs.move_items(db, items, ledger.enqueue(db, job, stage))
    return set(commit.onward["annotation"])


class _Commit:
    def __init__(self, db: Connection, collection: int, readings: list[Reading]) -> None:
        self.db = db
        self.collection = collection
        self.seq = collections.next_seq(db, collection)
        self.known = images.latest_by_id(db, collection, {reading.id for reading in readings if reading.id})
        self.names = names.at(db, collection, (reading.item.path for reading in readings))
        self.named_images = images.get(db, {name.image for name in self.names.values() if name.image})
        self.new_names: list[dict[str, Any]] = []
        self.changed_names: dict[int, dict[str, Any]] = {}
        self.renamed: set[int] = set()  # images that gained or lost a name
        self.outcomes: dict[int, tuple[str, int | None, str | None]] = {}
        self.counts: Counter[str] = Counter()
        self.onward: dict[str, dict[int, int | None]] = {"features": {}, "annotation": {}}

    def enter(self, reading: Reading) -> None:
        item = reading.item
        if reading.problem:
            outcome, reason = reading.problem
            self.outcomes[item.key] = (outcome, None, reason)
            if outcome == "skipped" and reading.stamp:  # remembered, so that it is not opened again
                self._name(reading, None, "present")
            return None
        assert reading.id
        if reading.needs_features(self.known) and not reading.features:  # its twin was retired meanwhile
            self.onward["features"][item.key] = None
            return None

        twin = self.known.get(reading.id)
        name = self.names.get(item.path)
        previous = self.named_images.get(name.image) if name else None
        likeness = reading.features or twin
        assert likeness
        is_rewrite = previous is not None and same_picture(previous.signature, likeness.signature)

        if not item.named and twin and twin.state == "deleted":
            return self._exclude(reading, twin)
        if not item.named and name and name.state == "deleted" and previous and is_rewrite:
            return self._exclude(reading, previous)

        if twin and twin.state == "live":
            image = twin
            self.outcomes[item.key] = ("duplicate", image.key, None)
            self.renamed.add(image.key)
        else:
            image = self._add(reading)
            if twin:
                tags.carry_over(self.db, twin.key, image.key)
        if name and previous and name.state != "deleted" and previous.key != image.key:
            if is_rewrite:
                tags.carry_over(self.db, previous.key, image.key)
            else:
                self.counts["replaced"] += 1
        return self._name(reading, image.key, "present")

    def _add(self, reading: Reading) -> Row:
        assert reading.id
        assert reading.features
        key = reading.item.key
        image = images.add(
            self.db,
            self.seq,
            key=key,
            collection=self.collection,
            id=reading.id,
            **reading.features._asdict(),
        )
        self.known[reading.id] = image
        self.onward["annotation"][key] = key
        return image

    def _exclude(self, reading: Reading, deleted: Row) -> None:
        self.outcomes[reading.item.key] = ("duplicate", None, "a person deleted it")
        self.counts["excluded"] += 1
        self._name(reading, deleted.key, "deleted")

    def _name(self, reading: Reading, image: int | None, state: str) -> None:
        assert reading.stamp
        item = reading.item
        columns = {"image": image, "state": state, "inode": reading.inode, "volume_depth": item.volume_depth}
        columns |= reading.stamp._asdict()
        if name := self.names.get(item.path):
            self.changed_names[name.key] = columns
            self.renamed.update([name.image] if name.image else [])
        else:
            self.new_names.append({"collection": self.collection, "path": item.path, **columns})
