"""What every operation works on: the catalog, the object store and the encoders."""

import os
from pathlib import Path

from sqlalchemy import URL, Connection

from sightword.catalog import collections, images, models
from sightword.catalog.database import Catalog, Row
from sightword.errors import NotFound
from sightword.images.folders import canonical
from sightword.models import default_tagger
from sightword.models.encoders import Encoders
from sightword.settings import Settings
from sightword.storage.objects import FolderStore, thumbnail_key


class Library:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.encoders = Encoders(settings)
        self.objects = FolderStore(settings.home / "objects")
        self.catalog = Catalog(
            settings.database_url or URL.create("sqlite", database=str(settings.home / "catalog.db"))
        )

    def encoders_for(self, collection: Row) -> Encoders:
        """The encoders, once it is certain that their vectors can be compared with the collection's."""
        self.encoders.require(collection.profile, collection.maker)
        return self.encoders

    def ensure_collection(self, name: str) -> Row:
        profile = self.settings.encoder
        maker = self.encoders.maker(profile)  # may download, so not under the write lock
        with self.catalog.write() as db:
            if not collections.find(db, name) and (made := collections.create(db, name, profile, maker)):
                models.add(db, collection=made.key, maker=maker, **default_tagger.MODEL.model_dump())
            return collections.named(db, name)

    def own_paths(self) -> list[Path]:
        """What no scan may touch. Merely closing a file of SQLite's would drop this process's locks on it."""
        catalog = [
            Path(f"{self.catalog.file}{suffix}") for suffix in ("", "-wal", "-shm", ".lock") if self.catalog.file
        ]
        home = [self.settings.home / name for name in ("objects", "locks", "worker.log")]
        return [*catalog, *home, self.settings.cache]

    def sweep(self, collection: int) -> None:
        """Remove the objects of images that are no longer live."""
        with self.catalog.read() as db:
            littered = images.littered(db, collection)
        if littered:
            self.objects.delete(thumbnail_key(collection, image) for image in littered)
            with self.catalog.write() as db:
                images.mark_swept(db, littered)

    def close(self) -> None:
        self.catalog.close()


def resolve(db: Connection, collection: int, reference: str) -> tuple[int, int | None]:
    """As `images.find`, for a path that may be spelled with links or `..`."""
    found = images.find(db, collection, reference)
    if not found and os.path.isabs(reference):
        found = images.find(db, collection, canonical(reference))
    if not found:
        raise NotFound(f"No image in the collection has the id or path {reference}. `sightword ingest` adds files.")
    return found
