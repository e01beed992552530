"""What the segmenters share. Samples are RGB pictures, and targets are masks of any size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from PIL import Image

from sightword.errors import Invalid
from sightword.vision import scoring
from sightword.vision.arrays import Floats, Pixels
from sightword.vision.estimator import Estimator
from sightword.vision.segmentation import masks
from sightword.vision.segmentation.masks import VOID
from sightword.vision.threads import side_by_side


class Segmentation(NamedTuple):
    """Both are at the working size."""

    mask: Pixels
    confidence: Floats


def count_classes(targets: Sequence[Pixels]) -> int:
    seen = np.flatnonzero(sum((np.bincount(mask.ravel(), minlength=256)[:VOID] for mask in targets), np.zeros(VOID)))
    if len(seen) < 2:
        raise Invalid("A segmenter needs pixels of two classes or more. --background NAME makes one of the unlabelled.")
    return int(seen[-1]) + 1


def counts(found: Sequence[Pixels], targets: Sequence[Pixels]) -> scoring.Counts:
    """Over the labelled pixels."""
    total = np.zeros((VOID, VOID + 1), np.int64)
    for mask, true in zip(found, targets, strict=True):
        total += scoring.confusions(true[true != VOID], masks.sampled(mask, true.shape[::-1])[true != VOID], VOID)
    return scoring.Counts.of_confusions(total)


def quality(found: Sequence[Pixels], targets: Sequence[Pixels]) -> float:
    """Mostly the share of pixels that are right, and partly the mean IoU, which minds small classes."""
    each = counts(found, targets)
    return float(0.75 * scoring.ratio(each.right.sum(), each.true.sum()) + 0.25 * each.mean(each.overlaps))


@dataclass(kw_only=True, eq=False)
class Segmenter(Estimator):
    SIDE: ClassVar[int]  # the working size's longer side

    @classmethod
    def working(cls, pixels: Pixels) -> Pixels:
        size = masks.within((pixels.shape[1], pixels.shape[0]), cls.SIDE)
        return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))

    def segment(self, pixels: Pixels) -> Segmentation:
        raise NotImplementedError

    def predict(self, samples: Any) -> list[Pixels]:
        """A mask of each picture's own size."""
        return side_by_side(lambda each: masks.enlarged(self.segment(each).mask, each.shape[1::-1]), samples)
