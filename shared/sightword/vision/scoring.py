"""How well words and classes were predicted."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sightword.vision.arrays import Floats, Integers, best

Flags = NDArray[np.bool_]


def ratio(part: Any, whole: Any) -> Any:
    """0 where there is nothing to divide by."""
    return part / np.maximum(whole, 1e-12)


def f1(precision: Any, recall: Any) -> Any:
    return ratio(2 * precision * recall, precision + recall)


class Counts(NamedTuple):
    """For each label, how often it was rightly predicted, predicted at all, and true."""

    right: Integers
    predicted: Integers
    true: Integers

    @classmethod
    def of(cls, predicted: Flags, true: Flags) -> "Counts":
        return cls((predicted & true).sum(axis=0), predicted.sum(axis=0), true.sum(axis=0))

    @classmethod
    def of_confusions(cls, confusions: Integers) -> "Counts":
        """Rows are true classes. Any columns past the last row are abstentions."""
        return cls(confusions.diagonal(), confusions.sum(axis=0)[: len(confusions)], confusions.sum(axis=1))

    @property
    def precisions(self) -> Any:
        return ratio(self.right, self.predicted)

    @property
    def recalls(self) -> Any:
        return ratio(self.right, self.true)

    @property
    def overlaps(self) -> Any:
        """Intersection over union."""
        return ratio(self.right, self.predicted + self.true - self.right)

    def mean(self, values: Any) -> float:
        """Over the labels that are ever true."""
        return float(values[self.true > 0].mean()) if self.true.any() else 0.0

    def summary(self) -> dict[str, Any]:
        """As in the annotation literature, F1 is that of the two means over words."""
        precision, recall = self.mean(self.precisions), self.mean(self.recalls)
        return {
            "precision": precision,
            "recall": recall,
            "f1": float(f1(precision, recall)),
            "n_plus": int((self.right > 0).sum()),
            "overall_precision": float(ratio(self.right.sum(), self.predicted.sum())),
            "overall_recall": float(ratio(self.right.sum(), self.true.sum())),
        }


def five_best(scores: Floats) -> Flags:
    chosen = np.zeros(scores.shape, bool)
    np.put_along_axis(chosen, best(scores, 5), True, axis=1)
    return chosen


def confusions(true: Integers, predicted: Integers, count: int) -> Integers:
    """Shaped (count, count + 1). A prediction of -1 goes in the last column."""
    cells = true.astype(np.int64) * (count + 1) + predicted.astype(np.int64) % (count + 1)
    return np.bincount(cells.ravel(), minlength=count * (count + 1)).reshape(count, count + 1)


def average_precision(scores: Floats, true: Flags) -> float:
    ranks = np.flatnonzero(true[np.argsort(-scores, kind="stable")]) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).mean()) if len(ranks) else 0.0
