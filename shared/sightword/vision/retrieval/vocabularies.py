"""Visual vocabularies, which turn an image's keypoints into words."""

import functools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from sightword.errors import Invalid
from sightword.vision import threads
from sightword.vision.arrays import Floats, Integers, Pixels, blocks
from sightword.vision.estimator import Estimator, Progress, part, quietly
from sightword.vision.features.keypoints import Keypoints, unpacked
from sightword.vision.retrieval import hamming

Size = Annotated[int, Field(ge=2, le=1_000_000)]
LEAST_DESCRIPTORS = 100


@dataclass(kw_only=True, eq=False)
class Vocabulary(Estimator):
    """It has no more words than half the descriptors that it learns from. `learnt["idf"]` has each word's weight."""

    words: Size
    iterations: Annotated[int, Field(ge=1, le=1000)] = 10
    descriptors: Annotated[int, Field(ge=LEAST_DESCRIPTORS, le=5_000_000)] = 1_000_000  # the most to learn from

    def fit(self, samples: Sequence[Keypoints], targets: None = None, progress: Progress = quietly) -> Self:
        counts = [len(descriptors) for descriptors, _ in samples]
        if sum(counts) < LEAST_DESCRIPTORS:
            raise Invalid(f"The images have {sum(counts)} keypoints, too few for a vocabulary. Give more photographs.")
        chosen = np.sort(self._random().permutation(sum(counts))[: self.descriptors])
        descriptors = np.concatenate([descriptors for descriptors, _ in samples])[chosen]
        self.build(descriptors, part(progress, 0, 0.9))

        size, owners = len(self.learnt["centres"]), np.repeat(np.arange(len(samples)), counts)[chosen]
        images = np.bincount(np.unique(owners * size + self._assign(descriptors)) % size, minlength=size)
        self.learnt["idf"] = np.log1p(len(samples) / (1 + images)).astype(np.float32)
        return self

    def build(self, descriptors: Pixels, progress: Progress = quietly) -> None:
        """Learn the words alone."""
        raise NotImplementedError

    def predict(self, samples: Sequence[Keypoints]) -> list[Integers]:
        """Each keypoint's word."""
        if not samples:
            return []
        words = self._assign(np.concatenate([descriptors for descriptors, _ in samples]))
        return np.split(words, np.cumsum([len(descriptors) for descriptors, _ in samples[:-1]], dtype=int))

    def _assign(self, descriptors: Pixels) -> Integers:
        raise NotImplementedError


@dataclass(kw_only=True, eq=False)
class BinaryVocabulary(Vocabulary):
    """Sun and Peng 2016: descriptors are hashed to 64 bits by PCA-ITQ, and clustered in Hamming space."""

    words: Size = 50_000

    def build(self, descriptors: Pixels, progress: Progress = quietly) -> None:
        random = self._random()
        sample = unpacked(descriptors[random.choice(len(descriptors), min(len(descriptors), 10_000), replace=False)])
        mean = sample.mean(axis=0)
        projection = itq(sample - mean, 64, random)
        # In whole numbers every sum is exact, so a code depends neither on its batch nor on the CPU.
        self.learnt["projection"] = projection = (projection * 4096).round()
        self.learnt["thresholds"] = mean @ projection
        count = min(self.words, len(descriptors) // 2)
        self.learnt["centres"] = hamming.k_means(self.hashed(descriptors), count, self.iterations, random, progress)
        vars(self).pop("_centres", None)

    def hashed(self, descriptors: Pixels) -> hamming.Bits:
        def codes(some: slice) -> Pixels:
            above = unpacked(descriptors[some]) @ self.learnt["projection"] > self.learnt["thresholds"]
            return np.packbits(above, bitorder="little")

        return np.concatenate(threads.side_by_side(codes, blocks(len(descriptors) + 1, 2048))).view("<u8")

    @functools.cached_property
    def _centres(self) -> hamming.Centres:
        return hamming.Centres(self.learnt["centres"])

    def _assign(self, descriptors: Pixels) -> Integers:
        return self._centres.nearest(self.hashed(descriptors))


def itq(centred: Floats, bits: int, random: np.random.Generator, iterations: int = 50) -> Floats:
    """Gong and Lazebnik 2011: the principal axes, turned so that the points lie nearest to the cube's corners."""
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -bits:]
    projected = centred @ axes
    rotation = np.linalg.qr(random.standard_normal((bits, bits), np.float32))[0]
    for _ in range(iterations):
        left, _, right = np.linalg.svd(projected.T @ np.copysign(np.float32(1), projected @ rotation))
        rotation = left @ right
    return axes @ rotation


@dataclass(kw_only=True, eq=False)
class KMeansVocabulary(Vocabulary):
    """The paper's baseline: Lloyd's k-means on the descriptors themselves."""

    words: Size = 10_000

    def build(self, descriptors: Pixels, progress: Progress = quietly) -> None:
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning

        progress(0)
        count = min(self.words, len(descriptors) // 2)
        lloyd = KMeans(count, init="random", n_init=1, max_iter=self.iterations, random_state=self.seed, copy_x=False)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of centres that coincide
            self.learnt["centres"] = lloyd.fit(unpacked(descriptors)).cluster_centers_

    def _assign(self, descriptors: Pixels) -> Integers:
        centres = self.learnt["centres"]
        halves = (centres**2).sum(axis=1) / 2

        def nearest(some: slice) -> Integers:
            return (unpacked(descriptors[some]) @ centres.T - halves).argmax(axis=1)

        return np.concatenate(threads.side_by_side(nearest, blocks(len(descriptors) + 1, 2**22 // len(centres))))
