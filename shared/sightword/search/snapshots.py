"""What both indexes are made of: immutable shards from the object store, plus the rows committed since.

The catalog is the truth, so a shard that is lost or damaged only costs time: whoever finds it so builds it again.
"""

import copy
import functools
import logging
import mmap
import secrets
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from sightword.catalog import images, litter, shards
from sightword.catalog.database import Row
from sightword.catalog.shards import Shard
from sightword.errors import Outage, SightwordError
from sightword.library import Library
from sightword.models.shelf import put_bytes
from sightword.storage import arrays
from sightword.vision.arrays import Integers
from sightword.vision.scoring import Flags

Arrays = Sequence[NDArray[Any]]  # a shard's keys, and then whatever its index needs

MOST_KEPT = 64  # collections, whose indexes a process keeps at hand

log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    shard: Shard
    keys: Integers
    content: Any


class Index:
    """It never changes, so threads share it. `live` has a flag for each of `keys`."""

    MOST: ClassVar[int]  # images in a shard, give or take a commit

    def __init__(self, library: Library, collection: Row, model: Row | None = None) -> None:
        self._library, self._collection, self._model = library, collection, model
        self.owner = (collection.key, model.key if model else shards.EMBEDDINGS)
        self.seq = 0  # the commit that it reaches
        self.snapshot: list[Shard] = []
        self._loaded: list[Loaded] = []
        self._dead = self.keys = np.zeros(0, np.int64)
        self.live: Flags = np.zeros(0, bool)

    def _build(self, keys: list[int]) -> Arrays:
        """Of those of the images that are still there."""
        raise NotImplementedError

    def _open(self, *content: NDArray[Any]) -> Any:
        raise NotImplementedError

    def _spans(self, eligible: Flags) -> Iterator[tuple[Loaded, Flags]]:
        start = 0
        for each in self._loaded:
            if (flags := eligible[start : (start := start + len(each.keys))]).any():
                yield each, flags

    def stored(self, db: Connection) -> list[Shard]:
        return shards.listed(db, *self.owner)

    def swapped(self, snapshot: list[Shard]) -> Self:
        """An index of that snapshot alone. It shares the shards that this one has already."""
        known = {each.shard: each for each in self._loaded}
        new = type(self)(self._library, self._collection, self._model)
        new._loaded = [known.get(shard) or self._load(shard) for shard in snapshot]
        new.snapshot = [each.shard for each in new._loaded]
        with self._library.catalog.read() as db:
            self._library.objects.prune_copies(f"{self._collection.folder}/index/", shards.objects(db, self.owner[0]))
        return new

    def caught_up(self, db: Connection, seq: int) -> Self:
        if seq <= self.seq:
            return self
        new = copy.copy(self)
        new.seq, retired = seq, images.retired_after(db, self._collection.key, self.seq)
        kept, ranges = self._tail(db, [each.shard for each in self._loaded], seq, merges_stored=False)
        new._loaded = self._loaded[:kept] + [self._in_memory(*self._make(db, *each)) for each in ranges]
        if ranges or retired or not self.seq:
            new._dead = np.union1d(self._dead, np.array(retired, np.int64)) if retired else self._dead
            new.keys = np.concatenate([self._dead[:0], *(each.keys for each in new._loaded)])
            new.live = ~np.isin(new.keys, new._dead)
        return new

    def _tail(
        self, db: Connection, run: list[Shard], seq: int, *, merges_stored: bool, least: int = 1
    ) -> tuple[int, list[tuple[int, int]]]:
        """How many shards of the run stay, and the ranges of those that follow them.

        A shard takes in those before it that are not twice its size, so there are few, and a row is seldom built again.
        """
        kept, after = len(run), run[-1].upto if run else 0
        if (count := shards.count(db, *self.owner, after, seq, self.MOST)) < least:
            return kept, []
        for shard in reversed(run):
            if shard.images > min(2 * count, self.MOST - count) or (shard.object and not merges_stored):
                break
            kept, after, count = kept - 1, shard.after, count + shard.images
        ranges = []
        while after < seq:
            ranges.append((after, after := shards.end_of(db, *self.owner, after, seq, self.MOST)))
        return kept, ranges

    def write(self, seq: int, least: int) -> None:
        """Bring the stored snapshot up to date, if it lacks `least` images, and rid it of deleted ones."""
        with self._library.catalog.read() as db:
            run = self.stored(db)
            kept, ranges = self._tail(db, run, seq, merges_stored=True, least=least)
            hollow = [s for s in run[:kept] if shards.count(db, *self.owner, s.after, s.upto) < 0.8 * s.images]
        for old, wanted in [*(([shard], [shard[:2]]) for shard in hollow), (run[kept:], ranges)]:
            new = []
            for after, upto in wanted:
                with self._library.catalog.read() as db:
                    made = self._make(db, after, upto)
                new.append(self._put(*made))
            self._commit(old, new)

    def _make(self, db: Connection, after: int, upto: int) -> tuple[Shard, Arrays]:
        built = self._build(shards.members(db, *self.owner, after, upto))
        return Shard(after, upto, len(built[0])), built

    def _in_memory(self, shard: Shard, built: Arrays) -> Loaded:
        return Loaded(shard, np.array(built[0]), self._open(*built[1:]))

    def _put(self, shard: Shard, built: Arrays) -> Shard:
        key, data = f"{self._collection.folder}/index/{secrets.token_hex(8)}.v1", arrays.pack(built)
        with self._library.catalog.write() as db:
            litter.add(db, [key], litter.UNCLAIMED_SECONDS)
        put_bytes(self._library.objects, key, data)
        return shard._replace(object=key, checksum=zlib.crc32(data))

    def _commit(self, old: list[Shard], new: list[Shard]) -> None:
        if new:
            with self._library.catalog.write() as db:
                shards.replace(db, *self.owner, old, new)

    def _load(self, shard: Shard) -> Loaded:
        is_lost = True
        try:
            with self._library.objects.local_path(shard.object).open("rb") as file:
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if zlib.crc32(data) == shard.checksum:
                return self._in_memory(shard, arrays.unpack(data))
        except (OSError, ValueError, RuntimeError, Outage) as error:  # the third is faiss's
            is_lost = not isinstance(error, Outage)
        with self._library.catalog.read() as db:
            made, built = self._make(db, shard.after, shard.upto)
            is_lost = is_lost and shard in self.stored(db)
        if is_lost:
            with suppress(OSError, SightwordError):  # the search can go on without
                self._commit([shard], [new := self._put(made, built)])
                shard = new
        return self._in_memory(shard, built)


T = TypeVar("T", bound=Index)


@dataclass
class _Slot(Generic[T]):
    lock: threading.Lock = field(default_factory=threading.Lock)
    index: T | None = None


class Keeper(Generic[T]):
    """Keeps a kind of index between queries. A newer snapshot is loaded aside, while the older one serves."""

    def __init__(self, library: Library, kind: type[T]) -> None:
        self._library, self._kind = library, kind
        self._slot = functools.lru_cache(MOST_KEPT)(lambda folder: _Slot[T]())
        self._swapping = threading.Lock()

    def get(self, db: Connection, collection: Row, model: Row | None = None) -> T:
        """It reaches at least the commit that `db` sees, and may have images that `db` does not see yet."""
        with (slot := self._slot(collection.folder)).lock:
            blank, index = self._kind(self._library, collection, model), slot.index
            snapshot = blank.stored(db)
            if index is None or index.owner != blank.owner:
                index = blank.swapped(snapshot)
            elif snapshot != index.snapshot and self._swapping.acquire(blocking=False):
                self._library.aside(self._swap, slot, index, snapshot)
            slot.index = index.caught_up(db, collection.seq)
            return slot.index

    def _swap(self, slot: _Slot[T], old: T, snapshot: list[Shard]) -> None:
        try:
            new = old.swapped(snapshot)
            with slot.lock:
                slot.index = new
        except Exception as error:
            log.warning("A snapshot could not be loaded. %s", error)
        finally:
            self._swapping.release()
