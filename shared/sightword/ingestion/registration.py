"""Entering what was read into the catalog: new images, new names for known ones, and names with new bytes."""

from collections import Counter
from typing import Any, NamedTuple

from sqlalchemy import Connection

from sightword.catalog import collections, images, items, jobs, ledger, litter, names, tags
from sightword.catalog.database import Row
from sightword.catalog.items import Outcome
from sightword.ingestion import routing
from sightword.ingestion.reading import Reading
from sightword.vision.arrays import Floats
from sightword.vision.features.signature import same_picture


class _NewImage(NamedTuple):
    key: int
    id: str
    width: int
    height: int
    signature: bytes
    embedded: str | None
    original: str | None
    collection: int
    state: str = "live"


def register(db: Connection, job: int, collection: int, readings: list[Reading]) -> set[int]:
    """Returns the keys of the new images, which go on to the active models."""
    commit = _Commit(db, collection, readings)
    for reading in readings:
        commit.enter(reading)

    images.add(db, commit.seq, [image._asdict() for image in commit.new_images], commit.vectors)
    for image, original in commit.new_originals.items():
        images.set_original(db, image, original)
    for source, heir in commit.heirs:
        tags.carry_over(db, source, heir)
    names.add(db, commit.new_names)
    names.update(db, commit.changed_names)
    images.retire_nameless(db, commit.seq, commit.renamed)
    items.update(db, commit.warnings)

    added = {image.key for image in commit.new_images}
    adopted = {*(image.original for image in commit.new_images if image.original), *commit.new_originals.values()}
    copies = {reading.copy for reading in readings if reading.copy}
    litter.keep(db, copies)
    litter.add(db, copies - adopted)
    items.settle(db, job, commit.outcomes, adopted)
    jobs.count(db, job, commit.counts + Counter(warned=len(commit.warnings)))
    if added:
        items.update(db, {key: {"image": key, "object": None} for key in added})
        held = items.in_batch(db, readings[0].item.batch)
        routing.send_on(db, job, collection, "features", [item for item in held if item.key in added])
    if commit.to_read_again:
        ledger.move_items(db, job, "features", {key: {} for key in commit.to_read_again})
    return added


class _Commit:
    """Works out what the readings change, under the collection's lock."""

    def __init__(self, db: Connection, collection: int, readings: list[Reading]) -> None:
        self.collection = collection
        self.seq = collections.next_seq(db, collection)
        ids = {reading.id for reading in readings if reading.id}
        self.known: dict[str, Any] = images.latest_by_id(db, collection, ids)
        self.names = names.at(db, collection, (reading.name for reading in readings if reading.name))
        self.named_images = images.get(db, {name.image for name in self.names.values() if name.image})
        self.entered: set[str | None] = set()

        self.new_images: list[_NewImage] = []
        self.vectors: list[Floats] = []
        self.new_originals: dict[int, str] = {}
        self.heirs: list[tuple[int, int]] = []
        self.new_names: list[dict[str, Any]] = []
        self.changed_names: dict[int, dict[str, Any]] = {}
        self.renamed: set[int] = set()  # images that gained or lost a name
        self.outcomes: dict[Row, Outcome] = {}
        self.counts: Counter[str] = Counter()
        self.warnings: dict[int, dict[str, Any]] = {}
        self.to_read_again: list[int] = []

    def enter(self, reading: Reading) -> None:
        item = reading.item
        name = self.names.get(reading.name or "")
        twin = self.known.get(reading.id or "")
        if reading.problem:
            self.outcomes[item] = reading.problem
            if reading.problem.outcome == "skipped" and reading.stamp and not item.ref:  # not to be opened again
                self._name(reading, None, "present")
        elif name and name.item > item.key and not (twin and twin.key == name.image):
            self.outcomes[item] = Outcome("duplicate", reason="a later file has taken its name")
        elif reading.needs_features(self.known) and not reading.features:  # its twin was retired meanwhile
            self.to_read_again.append(item.key)
        else:
            self._enter_image(reading, name, twin)

    def _enter_image(self, reading: Reading, name: Row | None, twin: Any) -> None:
        previous = self.named_images.get(name.image) if name else None
        is_rewrite = previous is not None and same_picture(previous.signature, (reading.features or twin).signature)
        was_deleted = name is not None and name.state == "deleted"
        if twin and twin.state == "deleted" and not reading.restores:
            return self._exclude(reading, twin)
        if previous and was_deleted and is_rewrite and not reading.item.named:
            return self._exclude(reading, previous)

        if twin and twin.state == "live":
            image = twin
            self.outcomes[reading.item] = Outcome("duplicate", image.key)
            self.renamed.add(image.key)
            if reading.object and not image.original:
                self.new_originals.setdefault(image.key, reading.object)
        else:
            image = self._add(reading)
            self.heirs += [(twin.key, image.key)] if twin else []
            self.renamed.update([image.key] if image.embedded or reading.sidecar else [])
        if previous and not was_deleted and previous.key != image.key:
            self.heirs += [(previous.key, image.key)] * is_rewrite
            self.counts["replaced"] += not is_rewrite
        if reading.warning:
            self.warnings[reading.item.key] = {"warning": reading.warning}
            # What its sidecar last said of this picture stands.
            reading.sidecar = name.sidecar if name and is_rewrite else None
        return self._name(reading, image.key, "present")

    def _add(self, reading: Reading) -> _NewImage:
        assert reading.id
        assert reading.features
        width, height, signature, vector, embedded = reading.features
        image = _NewImage(
            reading.item.key, reading.id, width, height, signature, embedded, reading.object, self.collection
        )
        self.known[image.id] = image
        self.new_images.append(image)
        self.vectors.append(vector)
        return image

    def _exclude(self, reading: Reading, deleted: Row) -> None:
        self.outcomes[reading.item] = Outcome("duplicate", reason="a person deleted it")
        self.counts["excluded"] += 1
        self._name(reading, deleted.key, "deleted")

    def _name(self, reading: Reading, image: int | None, state: str) -> None:
        if reading.name in self.entered:  # the same bytes under the same name, twice in one upload
            return
        self.entered.add(reading.name)
        item = reading.item
        columns = {column: getattr(item, column) for column in ("kind", "path", "ref", "volume_depth")}
        columns |= {"image": image, "state": state, "inode": reading.inode, "item": item.key}
        # Under a stamp that no file has, a sidecar that could not be read is tried again.
        columns |= {"sidecar": reading.sidecar, "sidecar_stamp": "0:0" if reading.warning else item.sidecar_stamp}
        columns |= dict(zip(("size", "modified_ns", "changed_ns"), reading.stamp or [None] * 3, strict=True))
        if name := self.names.get(reading.name or ""):
            self.changed_names[name.key] = columns | {"item": max(item.key, name.item)}
            self.renamed.update([name.image] if name.image else [])
        else:
            self.new_names.append({"collection": self.collection, "name": reading.name, **columns})
