"""Classifying by bags of SIFT words and Laplacian spectra, after Sun Shan, Liang Dong, Bao Wenxia and Zhang Cheng.

Each kind of descriptor gets a dictionary from k-means within each class, and then over those centres. The two
histograms are joined, and one SVM for each class tells it from the rest.
"""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from sightword.vision.arrays import Floats, Integers, softmax
from sightword.vision.classification.classifier import Classifier, checked, sharpness
from sightword.vision.estimator import Positive, Progress, Share, Split, part, quietly
from sightword.vision.features.local import spectra

MOST_A_CLASS = 5000  # descriptors that its k-means sees


def _nearest(descriptors: Floats, words: Floats) -> Integers:
    return (descriptors @ words.T - (words**2).sum(axis=1) / 2).argmax(axis=1)


@dataclass(kw_only=True, eq=False)
class BagOfWords(Classifier):
    """Samples are results of `describe_points`."""

    GRID: ClassVar = {"gamma": (0.25, 1.0, 4.0), "strength": (1.0, 10.0, 100.0)}

    words: Annotated[int, Field(ge=2, le=20_000)] = 250  # K
    spectra_share: Share = 0.2  # α, of the words
    spectra_weight: Share = 0.05  # of the joined histogram. A few cells give a noisy one
    cells: Annotated[int, Field(ge=1, le=32)] = 4  # λ
    points: Annotated[int, Field(ge=2, le=200)] = 8  # m
    reach: Positive = 0.5  # S, in cell widths
    strength: Positive = 10.0  # the SVM's C
    gamma: Positive = 1.0

    def _descriptors(self, sample: Any) -> dict[str, Floats]:
        sift, corners = sample
        return {
            "sift": np.sqrt(sift / sift.sum(axis=1, keepdims=True).clip(1), dtype=np.float32),
            "spectra": spectra(corners, self.cells, self.points, self.reach),
        }

    def _cluster(self, descriptors: Floats, count: int) -> Floats:
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning

        if len(descriptors) <= count or not count:
            return descriptors[:count]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer distinct ones than that
            model = KMeans(count, init="random", n_init=1, max_iter=20, random_state=self.seed)
            return model.fit(descriptors).cluster_centers_

    def _learn_words(self, samples: Any, classes: Integers, progress: Progress) -> None:
        sizes = {"spectra": round(self.words * self.spectra_share)}
        sizes["sift"] = self.words - sizes["spectra"]
        centres: dict[str, list[Floats]] = {kind: [] for kind in sizes}
        for number in range(count := classes.max() + 1):
            progress(number / count)
            members = self._random().permutation(np.flatnonzero(classes == number))[:200]
            described = [self._descriptors(samples[member]) for member in members]
            for kind, size in sizes.items():
                own = self._random().permutation(np.concatenate([each[kind] for each in described]))[:MOST_A_CLASS]
                centres[kind].append(self._cluster(own, min(size, max(20, 8 * size // count))))
        self.learnt |= {kind: self._cluster(np.concatenate(centres[kind]), size) for kind, size in sizes.items()}

    def histograms(self, samples: Any) -> Floats:
        """Square-rooted, so that their distance is Hellinger's. An image with no descriptor has zeros."""
        weight = self.spectra_weight if 0 < self.spectra_share < 1 else self.spectra_share
        shares = {"sift": 1 - weight, "spectra": weight}
        rows = []
        for described in map(self._descriptors, samples):
            for kind in (kind for kind in shares if len(self.learnt[kind])):
                counts = np.bincount(_nearest(described[kind], self.learnt[kind]), minlength=len(self.learnt[kind]))
                rows.append(np.sqrt(shares[kind] * counts / max(1, counts.sum())))
        width = sum(len(self.learnt[kind]) for kind in shares)
        return np.concatenate([np.zeros(0), *rows]).reshape(len(samples), width).astype(np.float32)

    def _kernel(self, first: Floats, second: Floats) -> Floats:
        squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
        return np.exp(-self.gamma * squares)

    def _separate(self, histograms: Floats, classes: Integers) -> Self:
        from sklearn.svm import SVC

        kernel = self._kernel(histograms, histograms).astype(np.float64)
        duals, biases = np.zeros((len(classes), classes.max() + 1), np.float32), []
        for number in range(duals.shape[1]):
            machine = SVC(C=self.strength, kernel="precomputed").fit(kernel, classes == number)
            duals[machine.support_, number] = machine.dual_coef_[0]
            biases.append(machine.intercept_[0])
        support = duals.any(axis=1)
        self.learnt |= {"support": histograms[support], "duals": duals[support], "biases": np.float32(biases)}  # type: ignore[arg-type,dict-item]
        self.learnt.setdefault("sharpness", np.array(4, np.float32))  # `tune` calibrates it
        return self

    def _margins(self, histograms: Floats) -> Floats:
        margins: Floats = self._kernel(histograms, self.learnt["support"]) @ self.learnt["duals"]
        return margins + self.learnt["biases"]

    def fit(self, samples: Any, targets: Any, progress: Progress = quietly) -> Self:
        self._learn_words(samples, classes := checked(targets), part(progress, 0, 0.8))
        self._separate(self.histograms(samples), classes)
        progress(1)
        return self

    def probabilities(self, samples: Any) -> Floats:
        return softmax(self.learnt["sharpness"] * self._margins(self.histograms(samples)))

    def _tune(self, training: Split, validation: Split, keep: Collection[str], progress: Progress) -> Self:
        """The dictionary is built once, and the grid is the SVM's."""
        base, classes, true = self.but(), checked(training[1]), np.asarray(validation[1])
        base._learn_words(training[0], classes, part(progress, 0, 0.6))
        known, held = base.histograms(training[0]), base.histograms(validation[0])

        def accuracy(each: Self) -> float:
            return float((each._separate(known, classes)._margins(held).argmax(axis=1) == true).mean())

        chosen = base._search(accuracy, keep, part(progress, 0.6, 1), rounds=2)._separate(known, classes)
        chosen.learnt["sharpness"] = np.array(sharpness(chosen._margins(held), true), np.float32)
        return chosen
