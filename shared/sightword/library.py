"""What every operation works on: the catalog, the object store, the source buckets and the encoders."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL

from sightword.catalog import collections, items, litter, models
from sightword.catalog.database import Catalog, Row
from sightword.images.buckets import SourceBuckets
from sightword.models import default_tagger
from sightword.models.encoders import Encoders
from sightword.models.shelf import Shelf
from sightword.naming import new_original_key
from sightword.settings import Settings
from sightword.storage.objects import FolderStore, ObjectStore

A = TypeVar("A")
B = TypeVar("B")


def open_catalog(settings: Settings) -> Catalog:
    return Catalog(settings.database_url or URL.create("sqlite", database=str(settings.home / "catalog.db")))


class Library:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        os.environ.setdefault("NUMBA_CACHE_DIR", str(settings.cache / "kernels"))
        self.encoders = Encoders(settings, lambda: self.objects)
        self.models = Shelf(self.encoders, lambda: self.objects)
        self.buckets = SourceBuckets(settings)
        self.catalog = open_catalog(settings)
        self._transfers = ThreadPoolExecutor(8, "sightword-transfer")

    @cached_property
    def objects(self) -> ObjectStore:
        settings = self.settings
        if not settings.s3_url:
            return FolderStore(settings.home / "objects")
        from sightword.storage.s3 import BucketStore

        credentials = (settings.s3_access_key, settings.s3_secret_key)
        store = BucketStore(settings.s3_url, *credentials, settings.s3_bucket, settings.cache / "objects")
        store.prepare()
        return store

    def side_by_side(self, transfer: Callable[[A], B], values: Iterable[A]) -> list[B]:
        """Run calls to a store at once, to hide their latency. If one raises, it is after all have ended."""
        futures = [self._transfers.submit(transfer, value) for value in values]
        wait(futures)
        return [future.result() for future in futures]

    def aside(self, work: Callable[..., object], *arguments: object) -> None:
        """Start work that nobody waits for, until the library is closed."""
        self._transfers.submit(work, *arguments)

    def encoders_for(self, collection: Row) -> Encoders:
        """The encoders, once it is certain that their vectors can be compared with the collection's."""
        self.encoders.require(collection.profile, collection.maker)
        return self.encoders

    def ensure_collection(self, name: str) -> Row:
        with self.catalog.read() as db:
            if collection := collections.find(db, name):
                return collection
        profile = self.settings.encoder
        maker = self.encoders.maker(profile)  # may download, so not under the write lock
        with self.catalog.write() as db:
            if not collections.find(db, name) and (made := collections.create(db, name, profile, maker)):
                models.add(db, made.key, maker=maker, state="active", **default_tagger.MODEL)
            return collections.named(db, name)

    def reserve_originals(self, collection: Row, count: int) -> list[str]:
        """Keys for new objects. Unless a commit claims them with `litter.keep`, the objects are swept in time."""
        keys = [new_original_key(collection.folder) for _ in range(count)]
        if keys:
            with self.catalog.write() as db:
                litter.add(db, keys, litter.UNCLAIMED_SECONDS)
        return keys

    def own_paths(self) -> list[Path]:
        """What no scan may touch. Merely closing a file of SQLite's would drop this process's locks on it."""
        suffixes = ("", "-wal", "-shm", ".lock", ".upkeep") if self.catalog.file else ()
        home = [self.settings.home / name for name in ("objects", "locks", "worker.log")]
        return [*(Path(f"{self.catalog.file}{suffix}") for suffix in suffixes), *home, self.settings.cache]

    def sweep(self, rounds: int = 100) -> None:
        """Remove expired datasets and, some in each round, old jobs' items and the objects that are due."""
        with self.catalog.read() as db:
            has_expired = bool(collections.expired(db))
        if has_expired:
            with self.catalog.write() as db:
                for dataset in collections.expired(db):
                    collections.drop(db, dataset)
        for _ in range(rounds):
            with self.catalog.read() as db:
                due, old = litter.due(db, 1000), items.expired(db)
            if not (due or old):
                return
            self.objects.delete(
                each for key in due for each in (self.objects.keys(key) if key.endswith("/") else [key])
            )
            with self.catalog.write() as db:
                litter.mark_swept(db, due)
                items.remove(db, old)

    def close(self) -> None:
        self._transfers.shutdown()
        self.catalog.close()
