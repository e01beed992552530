"""Keywords and their text vectors: a picture of everyday language against which any caption can be judged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sightword.vision.arrays import Floats, unit


@dataclass(frozen=True)
class Keyword:
    name: str | None  # none for a phrase that only adds evidence to its family
    phrase: str
    section: str
    family: int  # the position of its family's word, which may be its own
    is_broad: bool = False


class Lexicon:
    """Its logits are SigLIP's, less the image's mean over all keywords, which varies much from image to image."""

    def __init__(self, keywords: Sequence[Keyword], vectors: Floats, logit_scale: float) -> None:
        self.keywords = keywords
        self.families = np.array([keyword.family for keyword in keywords])
        self._mean = vectors.mean(axis=0)
        self._scale = np.float32(logit_scale)
        self.weights = self.centre(vectors)
        self.meanings = unit(self.weights)

    def centre(self, texts: Floats) -> Floats:
        """Text vectors whose product with an image's is a logit."""
        weights: Floats = (texts - self._mean) * self._scale
        return weights

    def logits(self, images: Floats) -> Floats:
        """Shaped (images, keywords)."""
        return images @ self.weights.T
