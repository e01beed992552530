"""Compact codes for embeddings, whose scan gives a shortlist.

The vectors are turned onto their principal axes, which are dealt out so that each group of three has a like share of
the variance. Each group is then one of 16 centres: 128 bytes for 768 dimensions. The query is not quantised. Both
matter for text, which lies far from the images: with a random rotation, a shortlist misses half of its true neighbours.

Codes are ranked by their distance from a multiple of the query. For unit vectors any multiple gives the order of the
inner products, and a code's error counts least if the multiple is 1 over the cosine of the query to its neighbours.
"""

from collections.abc import Callable, Iterable
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from sightword.vision.arrays import Floats, Integers, unit
from sightword.vision.scoring import Flags

AXES_IN_A_GROUP = 3
MOST_STRETCH = 5  # the multiple for text
BLOCK = 64  # codes that are scanned together
SAMPLE = 8000  # vectors that are enough to learn the codes from


def encode(sample: Floats, blocks: Iterable[Floats]) -> tuple[NDArray[Any], ...]:
    """The arguments of `Codes`, for the unit vectors in `blocks`."""
    faiss.omp_set_num_threads(1)  # its own pool does not survive a fork
    mean = sample.mean(axis=0)
    axes = _dealt_axes(sample - mean)
    index = faiss.IndexPQFastScan(axes.shape[1], axes.shape[1] // AXES_IN_A_GROUP, 4, faiss.METRIC_L2, BLOCK)
    lost = _train(index, (sample - mean) @ axes)
    for block in blocks:
        index.add((block - mean) @ axes)
    return mean, axes, np.array([lost]), faiss.serialize_index(index)


def _dealt_axes(centred: Floats) -> Floats:
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    axes = np.pad(axes, [(0, 0), (0, -len(axes) % (2 * AXES_IN_A_GROUP))])
    rounds = np.arange(axes.shape[1]).reshape(AXES_IN_A_GROUP, -1)
    rounds[1::2] = rounds[1::2, ::-1]
    return np.ascontiguousarray(axes[:, rounds.T.ravel()], np.float32)


def _train(index: Any, turned: Floats) -> np.float32:
    """Returns the mean squared error of a code."""
    index.pq.cp.niter = 10
    index.train(turned)
    turned -= index.pq.decode(index.pq.compute_codes(turned))
    return np.einsum("ij,ij->i", turned, turned).mean()


def _reader(data: NDArray[np.uint8]) -> Callable[[int], bytes]:
    def read(size: int) -> bytes:
        nonlocal data
        piece, data = data[:size], data[size:]
        return piece.tobytes()

    return read


class Codes:
    def __init__(self, mean: Floats, axes: Floats, lost: Floats, index: NDArray[np.uint8]) -> None:
        """`lost` is the mean squared error of a code."""
        self._mean, self._axes, self._lost = np.array(mean), np.array(axes), float(lost[0])
        # In pieces: `deserialize_index` makes a second copy, whose memory the allocator would keep.
        self._index = faiss.read_index(faiss.PyCallbackIOReader(_reader(index)))

    def nearest(self, query: Floats, count: int, eligible: Flags | None) -> tuple[Integers, Floats]:
        """Places and rough inner products."""
        faiss.omp_set_num_threads(1)
        options = faiss.SearchParameters()
        if eligible is not None:
            bitmap = np.packbits(eligible, bitorder="little")
            options.sel = selector = faiss.IDSelectorBitmap(bitmap)  # noqa: F841  # the names keep both alive
        direction = unit(query)
        stretch = 1 / np.clip(direction @ self._mean / (self._mean @ self._mean + 1e-9), 1 / MOST_STRETCH, 1)
        target = ((stretch * direction - self._mean) @ self._axes).astype(np.float32)
        (squares,), (places,) = self._index.search(target[None], count, params=options)
        cosines = (stretch**2 + 1 - self._lost - squares[places >= 0]) / (2 * stretch)
        return places[places >= 0], cosines * np.linalg.norm(query)
