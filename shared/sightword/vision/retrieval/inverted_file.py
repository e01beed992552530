"""Ranking images by the cosine of their tf-idf vectors of visual words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sightword.vision.arrays import Floats, Integers


def _weights(words: Integers, idf: Floats) -> tuple[Integers, Floats]:
    """A word counts once however often it occurs, or a wall of bricks would be all that an image is."""
    distinct = np.unique(words)
    return distinct, idf[distinct] / np.linalg.norm(idf[distinct])


class InvertedFile(NamedTuple):
    words: Integers  # those that occur, in order
    starts: Integers  # of each word's run in `images`, and the last one's end
    images: NDArray[np.uint16]  # places
    scales: Floats  # for each image, one over the length of its vector

    @classmethod
    def of(cls, documents: Sequence[NDArray[Any]], idf: Floats) -> "InvertedFile":
        """Takes the distinct words of each of up to 65,536 images."""
        words = np.concatenate([np.zeros(0, np.uint32), *documents])
        places = np.repeat(np.arange(len(documents), dtype=np.uint16), [len(each) for each in documents])
        counts = np.bincount(words)
        lengths = np.sqrt(np.bincount(places, idf[words] ** 2, len(documents)))
        starts = np.concatenate([[0], counts[counts > 0].cumsum()])
        scales = (1 / lengths.clip(1e-9)).astype(np.float32)
        return cls(np.flatnonzero(counts), starts, places[np.argsort(words, kind="stable")], scales)

    def cosines(self, query: Integers, idf: Floats) -> Floats:
        words, weights = _weights(query, idf)
        runs = np.searchsorted(self.words, words)
        first, end = self.starts[runs], self.starts[np.searchsorted(self.words, words, "right")]
        images = np.concatenate([self.images[:0], *(self.images[a:b] for a, b in zip(first, end, strict=True))])
        sums = np.bincount(images, np.repeat(weights * idf[words], end - first), len(self.scales))
        return (sums * self.scales).astype(np.float32)
