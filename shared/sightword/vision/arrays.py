"""The array types that the methods pass around."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Pixels = NDArray[np.uint8]


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length 1. Zeros stay zeros."""
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)
    return scaled


def softmax(logits: NDArray[Any], axis: int = -1) -> Floats:
    weights = np.exp(logits - logits.max(axis=axis, keepdims=True))
    shares: Floats = (weights / weights.sum(axis=axis, keepdims=True)).astype(np.float32, copy=False)
    return shares


def blocks(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def best(scores: NDArray[Any], count: int) -> Integers:
    """Places of the highest scores along the last axis, highest first."""
    if count >= scores.shape[-1]:
        return np.argsort(-scores, kind="stable")
    places = np.sort(np.argpartition(-scores, count)[..., :count])
    return np.take_along_axis(places, np.argsort(-np.take_along_axis(scores, places, -1), kind="stable"), -1)
