"""Finding where a picture, or a part of one, appears: rank by visual words, then verify the geometry."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from sightword import samples
from sightword.catalog import models, records, shards
from sightword.catalog.database import Row
from sightword.errors import Conflict
from sightword.library import Library
from sightword.schemas import Hit
from sightword.search import snapshots
from sightword.vision.arrays import Floats, Integers, best
from sightword.vision.retrieval.inverted_file import InvertedFile
from sightword.vision.scoring import Flags

if TYPE_CHECKING:  # OpenCV would slow every other search's start
    from sightword.vision.features.keypoints import Keypoints
    from sightword.vision.retrieval.geometry import Placement

ROUND = 100  # candidates are verified this many at a time, until a round finds no copy or the limit is reached
MOST_VERIFIED = 5000
HALF_SURE = 20  # the number of points in agreement that scores 0.5


def vocabulary(db: Connection, collection: Row) -> Row:
    """Of several active ones, the one that was trained last."""
    if active := models.active(db, collection.key, "vocabulary"):
        return active[-1]
    raise Conflict(
        "Finding copies needs an active vocabulary. "
        "Run `sightword train vocabulary --name copies`, then `sightword models activate copies`."
    )


class WordIndex(snapshots.Index):
    MOST = 20_000

    @property
    def _vocabulary(self) -> Any:
        return self._library.models.get(self._model, self._collection.maker).estimator

    def nearest(self, query: "Keypoints", count: int, eligible: Flags) -> tuple[Integers, Floats]:
        """Keys and tf-idf cosines, best first, of images that have a word in common with it."""
        words, idf = self._vocabulary.predict([query])[0], self._vocabulary.learnt["idf"]
        found = [each.content.cosines(words, idf) for each, _ in self._spans(np.ones_like(eligible))]
        scores = np.concatenate([idf[:0], *found]) * eligible
        top = best(scores, count)
        top = top[scores[top] > 0]
        return self.keys[top], scores[top]

    def _build(self, keys: list[int]) -> snapshots.Arrays:
        with self._library.catalog.read() as db:
            found = shards.words(db, self.owner[1], keys)
        return np.array(list(found), np.int64), *InvertedFile.of(list(found.values()), self._vocabulary.learnt["idf"])

    def _open(self, *content: NDArray[Any]) -> InvertedFile:
        return InvertedFile(*content)


def verified(
    library: Library, collection: Row, model: Row, query: "Keypoints", ranked: list[int], limit: int
) -> "dict[int, Placement]":
    from sightword.vision.retrieval import geometry

    found: dict[int, Placement] = {}
    with ThreadPoolExecutor(library.encoders.cores) as pool:
        for start in range(0, len(ranked), ROUND):
            keys, stored = samples.load(library, collection, model.maker, ranked[start : start + ROUND])
            placements = pool.map(lambda image: geometry.place(query, image), stored)
            found |= (new := {key: each for key, each in zip(keys, placements, strict=True) if each})
            if not new or len(found) >= limit:
                break
    return dict(sorted(found.items(), key=lambda each: -each[1].points)[:limit])


def hits(db: Connection, found: "dict[int, Placement]", query_size: tuple[int, int]) -> list[Hit]:
    from sightword.vision.retrieval import geometry

    described = records.hits_by_key(db, {key: each.points / (each.points + HALF_SURE) for key, each in found.items()})
    for key, hit in described.items():
        corners = geometry.corners(found[key].affine, query_size, size := (hit.width, hit.height)).round().astype(int)
        start = corners.min(axis=0).clip(0, np.subtract(size, 1))
        hit.box = (*start.tolist(), *(corners.max(axis=0).clip(start + 1, size) - start).tolist())
        hit.corners = list(map(tuple, corners.tolist()))
    return list(described.values())
