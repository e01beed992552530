"""TextonBoost (Shotton, Winn, Rother and Criminisi 2006): a CRF of four terms, trained piece by piece.

energy = Σ pixels (texture + location + colour) + Σ neighbours with different labels (θ1 · exp(−β‖xi − xj‖²) + θ2)
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import cv2
import numpy as np
from pydantic import Field

from sightword.vision.arrays import Floats, Pixels, softmax
from sightword.vision.estimator import Progress, Share, Split, part, quietly
from sightword.vision.segmentation import boosting, masks, maxflow, textons
from sightword.vision.segmentation.segmenter import Segmentation, Segmenter, count_classes, quality
from sightword.vision.threads import side_by_side

RECTANGLES, PLACES = 200, 16  # the second is the location term's cells along a side
COMPONENTS, COLOUR_SMOOTHING, COLOUR_POWER, COLOUR_ROUNDS = 15, 0.1, 3, 2
MIRRORED_UP_TO, MOST_TO_TUNE = 300, 60  # images
UNIT = 64  # energies are integers of this many to one
LEAST_SHARE = 0.005  # of the pixels at which a class must be best, for it to be expanded

Weight = Annotated[float, Field(ge=0, le=1000)]


class _Evidence:
    """What the terms need of one picture, whatever their weights."""

    def __init__(self, pixels: Pixels, learnt: dict[str, Any], seed: int) -> None:
        self.pixels, self._seed = pixels, seed
        self.texture = boosting.scores(textons.assign(pixels, learnt["textons"]), learnt)
        self.texture -= self.texture.max(axis=0)

    @cached_property
    def contrast(self) -> Floats:
        """exp(−β‖xi − xj‖²) to the right and below, with β from the picture's mean."""
        colours = self.pixels.astype(np.float32)
        steps = [np.diff(colours, axis=axis, append=np.take(colours, [-1], axis)) for axis in (1, 0)]
        squares = np.stack([np.einsum("yxc,yxc->yx", step, step) for step in steps])
        return np.exp(-squares / (2 * squares.mean() + 1e-6))

    @cached_property
    def components(self) -> Floats:
        """P(component | colour), shaped (components, pixels), from a mixture fitted to this picture."""
        from sklearn.mixture import GaussianMixture

        colours = textons.lab(self.pixels).reshape(-1, 3)
        sample = colours[np.random.default_rng(self._seed).integers(len(colours), size=1500)].astype(np.float64)
        mixture = GaussianMixture(COMPONENTS, reg_covar=1, tol=0.05, init_params="k-means++", random_state=self._seed)
        mixture.fit(sample)
        whiteners = mixture.precisions_cholesky_.astype(np.float32)
        offsets = (
            whiteners.swapaxes(1, 2) @ colours.T
            - np.einsum("ki,kij->kj", mixture.means_, whiteners).astype("f4")[..., None]
        )
        heights = np.log(mixture.weights_) + np.linalg.slogdet(whiteners)[1]
        logits = heights.astype("f4")[:, None] - np.einsum("kjn,kjn->kn", offsets, offsets) / 2
        return softmax(np.maximum(logits, logits.max(axis=0) - 30), 0)


@dataclass(kw_only=True, eq=False)
class TextonBoost(Segmenter):
    """A term whose weights are 0 is left out."""

    SIDE: ClassVar = 320
    GRID: ClassVar = {"edge_weight": (4.0, 20.0), "potts_weight": (0.5, 4.0), "colour_weight": (0.1, 1.0)}

    textons: Annotated[int, Field(ge=2, le=2000)] = 400
    rounds: Annotated[int, Field(ge=1, le=100_000)] = 6000
    share: Share = 0.003  # of the shape filters, that each round tries
    shrinkage: Share = 0.8  # of each stump's values (ours)
    location_weight: Weight = 0.1
    colour_weight: Weight = 0.3  # μ, against the texture's 1
    edge_weight: Weight = 10.0  # θ1
    potts_weight: Weight = 1.5  # θ2

    def fit(self, samples: Any, targets: Any, progress: Progress = quietly) -> Self:
        classes, random = count_classes(targets), self._random()
        flips = (1, -1) if len(samples) <= MIRRORED_UP_TO else (1,)
        pictures = [np.ascontiguousarray(self.working(each)[:, ::flip]) for each in samples for flip in flips]
        truths = [mask[:, ::flip] for mask in targets for flip in flips]
        truths = [masks.sampled(mask, picture.shape[1::-1]) for mask, picture in zip(truths, pictures, strict=True)]

        each = 200 * self.textons // len(pictures) + 1
        drawn = [random.integers(picture[..., 0].size, size=each) for picture in pictures]
        sample = side_by_side(lambda n: textons.responses(pictures[n])[drawn[n]], range(len(pictures)))
        progress(0.03)
        table = textons.learn(np.concatenate(sample), self.textons, self.seed)
        progress(0.06)
        maps = side_by_side(lambda picture: textons.assign(picture, table), pictures)
        rectangles = boosting.random_rectangles(RECTANGLES, random)
        filters = np.hstack(
            [np.repeat(np.arange(table.shape[1]), RECTANGLES)[:, None], np.tile(rectangles, (table.shape[1], 1))]
        )
        self.learnt = boosting.boost(
            maps, truths, classes, filters, self.rounds, self.share, self.shrinkage, random, part(progress, 0.1, 1)
        )

        counts = np.sum(
            [masks.sampled(mask, (PLACES, PLACES)) == np.arange(classes)[:, None, None] for mask in truths], axis=0
        )
        self.learnt |= {"textons": table, "places": np.log((counts + 1) / (counts.sum(axis=0) + 1)).astype(np.float32)}
        progress(1)
        return self

    def _tune(self, training: Split, validation: Split, keep: Collection[str], progress: Progress) -> Self:
        fitted = self.but().fit(*training, part(progress, 0, 0.8))
        held = side_by_side(fitted.evidence, validation[0][:MOST_TO_TUNE])

        def merit(each: Self) -> float:
            return quality([found.mask for found in side_by_side(each.infer, held)], validation[1][:MOST_TO_TUNE])

        return fitted._search(merit, keep, part(progress, 0.8, 1), margin=0.001)

    def evidence(self, pixels: Pixels) -> _Evidence:
        return _Evidence(self.working(pixels), self.learnt, self.seed)

    def segment(self, pixels: Pixels) -> Segmentation:
        return self.infer(self.evidence(pixels))

    def infer(self, evidence: _Evidence) -> Segmentation:
        """The log softmax's denominator is the same for every class, so the boosted sums stand for it."""
        size = evidence.pixels.shape[1::-1]
        logits = evidence.texture + self.location_weight * np.stack(
            [cv2.resize(each, size) for each in self.learnt["places"]]
        )
        shares = np.bincount(logits.argmax(axis=0).ravel()) / logits[0].size
        present = np.argsort(-shares, kind="stable")[: max(1, (shares >= LEAST_SHARE).sum())]
        likely, weights = (
            logits[present],
            (UNIT * (self.edge_weight * evidence.contrast + self.potts_weight)).astype(np.int32),
        )

        def solve(scores: Floats, start: Pixels) -> Pixels:
            if not weights.any():
                return scores.argmax(axis=0).astype(np.uint8)
            return maxflow.minimise((-UNIT * scores).astype(np.int32), weights, start, range(len(present)))

        labels = solve(likely, likely.argmax(axis=0).astype(np.uint8))
        for _ in range(COLOUR_ROUNDS if self.colour_weight and np.ptp(labels) else 0):
            counts = (labels.ravel() == np.arange(len(present))[:, None]).astype(np.float32) @ evidence.components.T
            of_class = ((counts + COLOUR_SMOOTHING) / (counts.sum(axis=0) + COLOUR_SMOOTHING)) ** COLOUR_POWER
            colour = np.log(of_class @ evidence.components + 1e-9).reshape(likely.shape)
            labels = solve(likely + self.colour_weight * colour, labels)
        mask = present.astype(np.uint8)[labels]
        return Segmentation(mask, np.take_along_axis(softmax(logits, 0), mask[None], 0)[0])
