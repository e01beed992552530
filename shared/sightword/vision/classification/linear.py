"""The default classifier: logistic regression on embeddings, calibrated by cross-validation."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from sightword.vision.arrays import Floats, Integers, softmax, unit
from sightword.vision.classification.classifier import Classifier, checked, likelihood, sharpness
from sightword.vision.estimator import Positive, Progress, Share, Split, context, part, quietly
from sightword.vision.scoring import Flags

FOLDS, MOST_TO_CALIBRATE = 3, 10_000
CLEAR_GAIN = 2  # in the log likelihood; names like `A` and `B` gain less than this by chance


@dataclass(kw_only=True, eq=False)
class LinearClassifier(Classifier):
    """Samples are unit embeddings, shaped (images, d). `meanings` are the class names' text vectors, as for a tagger.

    An image is unsure if its cosine to every class's mean is under `likeness` times an example's usual cosine to its
    own, and also under that of all but 1% of the examples.
    """

    GRID: ClassVar = {"strength": (1.0, 100.0)}

    strength: Positive = 10.0  # C, the inverse of the penalty
    likeness: Share = 0.45
    meanings: Floats | None = context()

    def _regress(self, samples: Floats, classes: Integers) -> tuple[Floats, Floats]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        mean, scale = (
            samples.mean(axis=0),
            1 / np.sqrt(samples.var(axis=0).sum() + 1e-9),
        )  # for classes that differ little
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            warnings.filterwarnings("ignore", "The number of unique classes")
            model = LogisticRegression(C=self.strength, max_iter=200).fit((samples - mean) * scale, classes)
        weights, biases = scale * model.coef_.T, model.intercept_ - scale * model.coef_ @ mean
        if len(biases) == 1:
            weights, biases = weights * [-0.5, 0.5], biases * [-0.5, 0.5]
        return weights.astype(np.float32), biases.astype(np.float32)

    def fit(self, samples: Any, targets: Any, progress: Progress = quietly) -> Self:
        samples, classes = np.asarray(samples, np.float32), checked(targets)
        order = self._random().permutation(len(classes))
        order = order[np.argsort(classes[order], kind="stable")]
        rank = np.empty(len(classes), int)  # within its class
        rank[order] = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
        sizes = np.bincount(classes)

        is_sampled = rank < np.maximum(FOLDS, sizes * MOST_TO_CALIBRATE // len(classes))[classes]
        folds = np.where(sizes[classes] > 1, rank % FOLDS, -1)
        logits = np.zeros((len(classes), len(sizes)), np.float32)
        for fold in np.unique(folds[folds >= 0]):
            progress(fold / (FOLDS + 1))
            rest, out = is_sampled & (folds != fold), is_sampled & (folds == fold)
            weights, biases = self._regress(samples[rest], classes[rest])
            logits[out] = samples[out] @ weights + biases
        held = is_sampled & (folds >= 0)
        factor, text = self._calibrate(logits[held], samples[held], classes[held])
        weights, biases = self._regress(samples, classes)
        self.learnt = {"weights": np.float32(factor) * (weights + text), "biases": np.float32(factor) * biases}
        self._learn_reach(samples, classes)
        progress(1)
        return self

    def _calibrate(self, logits: Floats, samples: Floats, classes: Integers) -> tuple[float, Floats]:
        """From held-out logits: their factor, and the weights to add for the names' meanings if those help."""
        meanings = np.zeros((samples.shape[1], logits.shape[1])) if self.meanings is None else self.meanings.T
        texts = [(share * meanings).astype(np.float32) for share in (0, 0.25, 0.5, 1)]
        if not len(classes):
            return 1, texts[0]
        joined = [logits + samples @ text for text in texts[: 1 if self.meanings is None else None]]
        factors = [sharpness(each, classes) for each in joined]
        merits = [
            likelihood(factor * each, classes) / len(classes) for factor, each in zip(factors, joined, strict=True)
        ]
        chosen = int(np.argmax(merits)) if max(merits) > merits[0] + CLEAR_GAIN else 0
        return factors[chosen], texts[chosen]

    def _learn_reach(self, samples: Floats, classes: Integers) -> None:
        centred = unit(samples - (mean := samples.mean(axis=0)))
        sums = np.stack([centred[classes == number].sum(axis=0) for number in range(classes.max() + 1)])
        held_out = (centred * unit(sums[classes] - centred)).sum(axis=1)[np.bincount(classes)[classes] > 1]
        least = min(self.likeness * np.median(held_out), np.quantile(held_out, 0.01)) if len(held_out) else -1
        self.learnt |= {"mean": mean, "prototypes": unit(sums), "least": np.array(least if self.likeness else -1)}

    def _tune(self, training: Split, validation: Split, keep: Collection[str], progress: Progress) -> Self:
        def accuracy(each: Self) -> float:
            weights, biases = each._regress(np.asarray(training[0], np.float32), checked(training[1]))
            return float(((validation[0] @ weights + biases).argmax(axis=1) == validation[1]).mean())

        chosen = self._search(accuracy, keep, part(progress, 0, 0.5), margin=1.5 / len(validation[1]))
        return chosen.fit(*training, part(progress, 0.5, 1))

    def probabilities(self, samples: Any) -> Floats:
        weights = self.learnt["weights"]
        return softmax(np.asarray(samples, np.float32).reshape(-1, len(weights)) @ weights + self.learnt["biases"])

    def is_unsure(self, samples: Any) -> Flags:
        centred = unit(np.asarray(samples, np.float32).reshape(-1, len(self.learnt["mean"])) - self.learnt["mean"])
        return (centred @ self.learnt["prototypes"].T).max(axis=1) < self.learnt["least"]
