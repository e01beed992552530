"""Compact codes for embeddings, whose scan gives a shortlist.

The vectors are turned onto their principal axes, which are dealt out so that each group of three has a like share of
the variance. Each group is then one of 16 centres: 128 bytes for 768 dimensions. The query is not quantised. Both
matter for text, which lies far from the images: with a random rotation, a shortlist misses half of its true neighbours.
"""

from collections.abc import Iterable
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from sightword.vision.arrays import Floats, Integers
from sightword.vision.scoring import Flags

AXES_IN_A_GROUP = 3
SAMPLE = 8000  # vectors that are enough to learn the codes from


def encode(sample: Floats, blocks: Iterable[Floats]) -> tuple[NDArray[Any], ...]:
    """The arguments of `Codes`, for the vectors in `blocks`."""
    faiss.omp_set_num_threads(1)  # its own pool does not survive a fork
    mean = sample.mean(axis=0)
    centred = sample - mean
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    axes = np.pad(axes, [(0, 0), (0, -len(mean) % (2 * AXES_IN_A_GROUP))])
    rounds = np.arange(axes.shape[1]).reshape(AXES_IN_A_GROUP, -1)
    rounds[1::2] = rounds[1::2, ::-1]
    axes = np.ascontiguousarray(axes[:, rounds.T.ravel()], np.float32)

    index = faiss.IndexPQFastScan(axes.shape[1], rounds.shape[1], 4, faiss.METRIC_INNER_PRODUCT)
    index.pq.cp.niter = 10
    index.train(centred @ axes)
    for block in blocks:
        index.add((block - mean) @ axes)
    return mean, axes, faiss.serialize_index(index)


class Codes:
    def __init__(self, mean: Floats, axes: Floats, index: NDArray[np.uint8]) -> None:
        self._mean, self._axes = np.array(mean), np.array(axes)
        self._index = faiss.deserialize_index(index)

    def nearest(self, query: Floats, count: int, eligible: Flags | None) -> tuple[Integers, Floats]:
        """Places and rough inner products."""
        faiss.omp_set_num_threads(1)
        options = faiss.SearchParameters()
        if eligible is not None:
            bitmap = np.packbits(eligible, bitorder="little")
            options.sel = selector = faiss.IDSelectorBitmap(bitmap)  # noqa: F841  # the names keep both alive
        (scores,), (places,) = self._index.search((query @ self._axes)[None], count, params=options)
        return places[places >= 0], scores[places >= 0] + query @ self._mean
