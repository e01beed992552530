"""What the trainable taggers share.

Their targets are a matrix of images by words, dense or sparse: 1 for a tag, -1 for a rejection, 0 for neither.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from sightword.errors import Invalid
from sightword.vision import scoring
from sightword.vision.arrays import Floats, best
from sightword.vision.estimator import Estimator, take

LEAST_TO_VALIDATE = 10  # held-out examples, and as many counter-examples, for a word to get a threshold of its own
PRECISION_BIAS = 0.8  # β of the F-measure that thresholds maximise: a wrong tag costs more than a missed one
MOST_TAGS = 30


def as_matrix(targets: Any) -> Any:
    return sparse.csr_array(targets, dtype=np.float32)


def tagged_only(samples: Any, targets: Any) -> tuple[Any, Any]:
    """The images that have a tag, and their tags without the rejections."""
    tags = as_matrix(as_matrix(targets) > 0)
    if not len(rows := np.flatnonzero(tags.sum(axis=1))):
        raise Invalid("This method needs at least one image with a tag.")
    return take(samples, rows), tags[rows]


def _best_cut(scores: Floats, true: scoring.Flags) -> float:
    order = np.argsort(-scores, kind="stable")
    ranked, right = scores[order], np.cumsum(true[order])
    merits = right / (PRECISION_BIAS**2 * right[-1] + np.arange(1, len(right) + 1))
    last = int(np.where(np.append(ranked[:-1] > ranked[1:], True), merits, 0).argmax())
    return float(ranked[last : last + 2].mean())


@dataclass(kw_only=True, eq=False)
class Tagger(Estimator):
    def scores(self, samples: Any) -> Floats:
        """Shaped (images, words), and about 0 to 1."""
        raise NotImplementedError

    def predict(self, samples: Any, top: int | None = None) -> list[list[tuple[int, float]]]:
        """For each image the words that pass their thresholds, or else the `top` best, with their scores."""
        scores = self.scores(samples)
        ranked = scores if top else np.where(scores > self.learnt["thresholds"], scores, -np.inf)
        places = best(ranked, top or MOST_TAGS)
        return [
            [(word, min(1, max(0, score))) for word, score in zip(words, values, strict=True) if score > -np.inf]
            for words, values in zip(places.tolist(), np.take_along_axis(ranked, places, 1).tolist(), strict=True)
        ]

    def _merit(self, scores: Floats, targets: Any) -> float:
        """F1 at five words. Under 20 words, five is too many to tell settings apart, and it is mean precision."""
        true = as_matrix(targets).toarray() > 0
        if true.shape[1] < 20:
            return float(np.mean([scoring.average_precision(*each) for each in zip(scores.T, true.T, strict=True)]))
        return float(scoring.Counts.of(scoring.five_best(scores), true).summary()["f1"])

    def _set_thresholds(self, scores: Floats, true: scoring.Flags, usual: float, limits: tuple[float, float]) -> None:
        """From held-out scores. A word's own best cut is drawn towards the pooled one, the more the rarer it is."""
        counts = true.sum(axis=0)
        is_validated = np.minimum(counts, len(true) - counts) >= LEAST_TO_VALIDATE
        pooled = usual
        for group in ((counts > 0) & ~is_validated, counts > 0):
            if min(true[:, group].sum(), (~true[:, group]).sum()) >= 3 * LEAST_TO_VALIDATE:
                likely = (scores[:, group] > limits[0] / 2) | true[:, group]
                pooled = _best_cut(scores[:, group][likely], true[:, group][likely])
                break
        thresholds = np.full(len(counts), pooled, np.float32)
        for word in np.flatnonzero(is_validated):
            trust = counts[word] / (counts[word] + LEAST_TO_VALIDATE)
            thresholds[word] += trust * (_best_cut(scores[:, word], true[:, word]) - pooled)
        self.learnt |= {"thresholds": thresholds.clip(*limits), "is_validated": is_validated}

    def _keep_thresholds(self, words: int) -> None:
        """For a method whose thresholds come from `tune`, and outlast another `fit`."""
        if len(self.learnt.get("thresholds", ())) != words:
            self.learnt |= {"thresholds": np.full(words, 0.25, np.float32), "is_validated": np.zeros(words, bool)}

    def _validated(self, validation: tuple[Any, Any]) -> Self:
        self._set_thresholds(self.scores(validation[0]), as_matrix(validation[1]).toarray() > 0, 0.25, (0.02, 0.9))
        return self
