"""Counting tags. Each collection's are kept in memory, and only those of changed images are read again."""

import functools
import threading

import numpy as np
from sqlalchemy import Connection

from sightword.catalog import collections, filters, images, tags
from sightword.catalog.database import Row
from sightword.library import Library
from sightword.schemas import Facet, FacetRequest, Facets
from sightword.search.snapshots import MOST_KEPT


class _Table:
    """A row for each image and each of its words."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._seq = -1
        self._numbers: dict[str, int] = {}
        self._spellings: list[str] = []
        self._images, self._words = np.zeros(0, np.int64), np.zeros(0, np.int32)

    def catch_up(self, db: Connection, collection: Row) -> None:
        if collection.seq <= self._seq:
            return
        changed = None if self._seq < collection.announced_seq else images.keys_after(db, collection.key, self._seq)
        kept = np.zeros(len(self._images), bool) if changed is None else ~np.isin(self._images, changed)
        keys, words = [self._images[kept]], [self._words[kept]]
        for word, spelling, found in tags.by_word(db, collection.key, changed):
            if (number := self._numbers.setdefault(word, len(self._numbers))) == len(self._spellings):
                self._spellings.append(spelling)
            elif changed is None or not (words[0] == number).any():
                self._spellings[number] = spelling
            keys.append(found)
            words.append(np.full(len(found), number, np.int32))
        self._seq, self._images, self._words = collection.seq, np.concatenate(keys), np.concatenate(words)

    def commonest(self, chosen: dict[int, float] | None, limit: int) -> list[Facet]:
        words = self._words if chosen is None else self._words[np.isin(self._images, np.fromiter(chosen, np.int64))]
        counts = np.bincount(words, minlength=len(self._numbers)).tolist()
        ranked = sorted((-counts[number], word, number) for word, number in self._numbers.items() if counts[number])
        return [Facet(name=self._spellings[number], images=counts[number]) for *_, number in ranked[:limit]]


class Counter:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._table = functools.lru_cache(MOST_KEPT)(lambda folder: _Table())

    def facets(self, collection_name: str, request: FacetRequest) -> Facets:
        with self._library.catalog.read() as db:
            collection = collections.named(db, collection_name)
            chosen = filters.matching(db, collection.key, request)
            with (table := self._table(collection.folder)).lock:
                table.catch_up(db, collection)
                found = table.commonest(chosen, request.limit)
            return Facets(images=images.count(db, collection.key) if chosen is None else len(chosen), tags=found)
