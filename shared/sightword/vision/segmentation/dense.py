"""The default segmenter: ridge regression on DINOv2's patch features, with edges drawn to the picture's own."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import cv2
import numpy as np
from pydantic import Field
from scipy import ndimage

from sightword.vision.arrays import Floats, Pixels, blocks, softmax
from sightword.vision.estimator import Positive, Progress, Split, context, part, quietly
from sightword.vision.segmentation import masks
from sightword.vision.segmentation.segmenter import Segmentation, Segmenter, count_classes, quality
from sightword.vision.threads import side_by_side

NEIGHBOURHOODS = (1, 3, 7)  # the sides, in patches, of the means that describe a patch. The second adds two points
MIRRORED_UP_TO = 100  # images
SHARPNESS, SUREST_PATCHES = 8, 8
LEAST_PROBABILITY = 0.1  # that a class must reach somewhere to be refined

cv2.setNumThreads(0)  # callers run side by side


def _around(grid: Floats, side: int) -> Floats:
    return ndimage.uniform_filter(grid, (side, side, 1))


def guided(picture: Pixels, planes: Sequence[Floats], radius: int, epsilon: float) -> list[Floats]:
    """The guided filter (He, Sun and Tang 2010) with a colour guide, its coefficients found at a third of the size."""
    size = picture.shape[1::-1]
    small = (max(1, size[0] // 3), max(1, size[1] // 3))
    full = picture.astype(np.float32) / 255
    guide = cv2.resize(full, small, interpolation=cv2.INTER_AREA)

    def blur(values: Any) -> Any:
        return cv2.blur(values, (2 * max(1, radius // 3) + 1,) * 2).reshape(values.shape)

    mean = blur(guide)
    rows = [
        blur(guide * guide[..., [n]]) - mean * mean[..., [n]] + np.eye(3, dtype="f4")[n] * epsilon for n in range(3)
    ]
    inverse = [np.cross(rows[n - 2], rows[n - 1]) for n in range(3)]
    determinant = np.einsum("yxc,yxc->yx", rows[0], inverse[0])[..., None]
    channels, filtered = cv2.split(full), []
    for plane in (cv2.resize(plane, small)[..., None] for plane in planes):
        level = blur(plane)
        covariance = blur(guide * plane) - mean * level
        slopes = sum(inverse[n] * covariance[..., [n]] for n in range(3)) / determinant
        offset = level[..., 0] - np.einsum("yxc,yxc->yx", slopes, mean)
        *weights, total = (
            cv2.resize(blur(np.ascontiguousarray(each)), size) for each in (*slopes.transpose(2, 0, 1), offset)
        )
        filtered.append(total + sum(weight * channel for weight, channel in zip(weights, channels, strict=True)))
    return filtered


@dataclass(kw_only=True, eq=False)
class DenseSegmenter(Segmenter):
    """`encoder` gives a picture's patch features, shaped (rows, columns, d)."""

    SIDE: ClassVar = 640
    GRID: ClassVar = {"ridge": (0.001, 0.01, 0.1), "radius": (0.5, 1.0)}

    ridge: Annotated[Positive, Field(ge=1e-4)] = 0.01
    radius: Annotated[float, Field(ge=0, le=20)] = 0.5  # of the edge filter, in patches; 0 turns it off
    encoder: Callable[[Pixels], Floats] | None = context()

    def _features(self, pixels: Pixels) -> Floats:
        assert self.encoder, "it needs an encoder"
        return self.encoder(pixels)

    def _moments(self, samples: Any, targets: Any, progress: Progress) -> tuple[Any, Any]:
        """XᵀX and XᵀY over all labelled patches, so memory does not grow with their number."""
        classes, flips = count_classes(targets), (1, -1) if len(samples) <= MIRRORED_UP_TO else (1,)
        views = [(place, flip) for place in range(len(samples)) for flip in flips]

        def describe(view: tuple[int, int]) -> Floats:
            grid, mask = self._features(samples[view[0]][:, :: view[1]]), targets[view[0]][:, :: view[1]]
            shares = np.zeros((*grid.shape[:2], classes), np.float32)
            for each in np.flatnonzero(np.bincount(mask.ravel())[:classes]):
                shares[..., each] = cv2.resize(
                    (mask == each).astype("f4"), grid.shape[1::-1], interpolation=cv2.INTER_AREA
                )
            labelled = shares.sum(axis=2, keepdims=True)
            rows = [
                *(_around(grid, side) for side in NEIGHBOURHOODS),
                np.ones_like(labelled),
                shares / labelled.clip(1e-6),
            ]
            # The weight is the root of the labelled share, so that a thin stroke still counts.
            return (np.dstack(rows) * labelled**0.25)[labelled[..., 0] > 0]

        total: Any = 0.0
        for some in blocks(len(views), 16):
            progress(some.start / len(views))
            rows = np.concatenate(side_by_side(describe, views[some]))
            total = total + (rows.T @ rows).astype(np.float64)
        return total[:-classes, :-classes], total[:-classes, -classes:]

    def _regress(self, gram: Any, moments: Any) -> Self:
        """The last feature is the constant. The penalty is on the weights of standardised features."""
        variances = gram.diagonal() - gram[-1] ** 2 / gram[-1, -1]
        penalties = np.append(np.tile(variances[: len(gram) // len(NEIGHBOURHOODS)], len(NEIGHBOURHOODS)) + 1e-3, 0)
        weights = np.linalg.solve(gram + np.diag(self.ridge * penalties), moments)
        self.learnt = {"weights": weights.astype(np.float32), "is_seen": moments[-1] > 0}
        return self

    def fit(self, samples: Any, targets: Any, progress: Progress = quietly) -> Self:
        self._regress(*self._moments(samples, targets, progress))
        progress(1)
        return self

    def _tune(self, training: Split, validation: Split, keep: Collection[str], progress: Progress) -> Self:
        moments = self._moments(*training, part(progress, 0, 0.7))
        held = side_by_side(lambda each: (self.working(each), self._features(each)), validation[0])

        def merit(each: Self) -> float:
            head = each._regress(*moments)
            return quality(side_by_side(lambda pair: head._label(*pair).mask, held), validation[1])

        return self._search(merit, keep, part(progress, 0.8, 1), margin=0.0005)._regress(*moments)

    def segment(self, pixels: Pixels) -> Segmentation:
        return self._label(self.working(pixels), self._features(pixels))

    def _label(self, pixels: Pixels, grid: Floats) -> Segmentation:
        weights = self.learnt["weights"]
        parts = zip(np.split(weights[:-1], len(NEIGHBOURHOODS)), NEIGHBOURHOODS, strict=True)
        scores = sum(_around(grid @ own, side) for own, side in parts) + weights[-1]
        shares = softmax(np.where(self.learnt["is_seen"], SHARPNESS * scores, -np.inf))
        # A class that is sure nowhere in the picture is probably not in it.
        shares *= np.sort(shares.reshape(-1, weights.shape[1]), axis=0)[-SUREST_PATCHES:].mean(axis=0)
        shares = (shares / shares.sum(axis=2, keepdims=True).clip(1e-30)).astype(np.float32)
        peaks = shares.max(axis=(0, 1))
        present = np.flatnonzero((peaks > LEAST_PROBABILITY) | (peaks == peaks.max()))
        planes: list[Any] = [np.ascontiguousarray(shares[..., each]) for each in present]
        if self.radius and planes[1:]:
            patch = np.sqrt(pixels[..., 0].size / grid[..., 0].size)
            planes = guided(pixels, planes, round(self.radius * patch), 0.001)
        else:
            planes = [cv2.resize(plane, pixels.shape[1::-1]) for plane in planes]
        mask, most = np.full(pixels.shape[:2], masks.VOID, np.uint8), np.full(pixels.shape[:2], -np.inf, np.float32)
        for number, plane in zip(present, planes, strict=True):
            np.copyto(mask, np.uint8(number), where=plane > most)
            np.maximum(most, plane, out=most)
        return Segmentation(mask, most.clip(0, 1))
