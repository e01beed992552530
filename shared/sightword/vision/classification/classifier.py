"""What the classifiers share. Their targets are class numbers from 0, each with at least one image."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sightword.errors import Invalid
from sightword.vision.arrays import Floats, Integers, best, softmax
from sightword.vision.estimator import Estimator
from sightword.vision.scoring import Flags


def checked(targets: Any) -> Integers:
    classes = np.asarray(targets, np.int64)
    if len(np.unique(classes)) < 2:
        raise Invalid("A classifier needs images of at least two classes. For one word, train a tagger.")
    if not np.bincount(classes).all():
        raise Invalid("Each class needs at least one image.")
    return classes


def likelihood(logits: Any, classes: Integers) -> float:
    """Of the true classes, in logs, with one error's worth of doubt."""
    wanted = np.eye(logits.shape[1])[classes] * len(classes) + 1 / logits.shape[1]
    return float((wanted * np.log(softmax(logits) + 1e-30)).sum())


def sharpness(logits: Floats, classes: Integers) -> float:
    """The factor that makes held-out logits most likely (Guo et al. 2017)."""
    return float(max(np.geomspace(0.1, 100, 50), key=lambda factor: likelihood(factor * logits, classes)))


@dataclass(kw_only=True, eq=False)
class Classifier(Estimator):
    def probabilities(self, samples: Any) -> Floats:
        """Shaped (images, classes)."""
        raise NotImplementedError

    def is_unsure(self, samples: Any) -> Flags:
        """Whether each image is unlike every class."""
        return np.zeros(len(samples), bool)

    def predict(self, samples: Any, top: int | None = None) -> list[list[tuple[int, float]]]:
        """For each image its class and probability, or nothing if it is unsure; or else the `top` best."""
        probabilities = self.probabilities(samples)
        abstains = np.zeros(len(samples), bool) if top else self.is_unsure(samples)
        return [
            [] if is_unsure else [(int(place), float(row[place])) for place in best(row, top or 1)]
            for row, is_unsure in zip(probabilities, abstains, strict=True)
        ]
