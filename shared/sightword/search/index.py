"""The embedding index. A small shard has the vectors; a large one has codes, and its shortlist is scored exactly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightword import samples
from sightword.catalog.database import chunks
from sightword.search import snapshots
from sightword.vision.arrays import Floats, Integers, best
from sightword.vision.scoring import Flags

LEAST_TO_ENCODE = 10_000


def shortlist_for(count: int) -> int:
    return 200 + 4 * count


class EmbeddingIndex(snapshots.Index):
    MOST = 250_000

    def nearest(self, query: Floats, count: int, eligible: Flags, *, roughly: bool = False) -> tuple[Integers, Floats]:
        """Keys and inner products, best first. `eligible` has a flag for each of `keys`.

        `roughly`, the codes alone decide, and no row is read.
        """
        query, wanted = query.astype(np.float32), count if roughly else shortlist_for(count)
        exact, rough = [(self.keys[:0], query[:0])], []
        for (_, keys, content), flags in self._spans(eligible):
            if isinstance(content, np.ndarray):
                exact.append((keys[flags], (content @ query)[flags]))
            else:
                places, scores = content.nearest(query, min(wanted, len(keys)), None if flags.all() else flags)
                rough.append((keys[places], scores))
        if roughly:
            return _best_of(exact + rough, count)
        for some in chunks(np.sort(_best_of(rough, wanted)[0]).tolist() if rough else (), 10_000):
            found, vectors = self._vectors(some)
            exact.append((found, vectors @ query) if len(found) else exact[0])
        return _best_of(exact, count)

    def _vectors(self, keys: list[int]) -> tuple[Integers, Floats]:
        found, vectors = samples.load(self._library, self._collection, self._collection.maker, keys)
        return np.array(found, np.int64), vectors

    def _build(self, keys: list[int]) -> snapshots.Arrays:
        if len(keys) < LEAST_TO_ENCODE:
            return self._vectors(keys)
        from sightword.vision.retrieval import codes  # faiss would slow every small search's start

        found = []

        def block(some: list[int]) -> Floats:
            present, vectors = self._vectors(some)
            found.append(present)
            return vectors.reshape(len(present), sample.shape[1])

        sample = self._vectors(np.sort(np.random.default_rng(0).permutation(keys)[: codes.SAMPLE]).tolist())[1]
        content = codes.encode(sample, map(block, chunks(keys, 4096)))
        return np.concatenate(found), *content

    def _open(self, *content: NDArray[Any]) -> Any:
        if len(content) == 1:
            return content[0]
        from sightword.vision.retrieval import codes

        return codes.Codes(*content)


def _best_of(parts: list[tuple[Integers, Floats]], count: int) -> tuple[Integers, Floats]:
    keys, scores = (np.concatenate(each) for each in zip(*parts, strict=True))
    top = best(scores, count)
    return keys[top], scores[top]
