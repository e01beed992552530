"""The default tagger: kernel ridge regression on embeddings, which corrects what a word's text already says.

    score(x, w) = prior(x, w) + Σi k(x, xi) αiw        k(x, y) = exp(sharpness (cos(x, y) − 1)), after centring

It is a Gaussian process whose mean is the zero-shot probability, so a word with no example is its text meaning, and
each example moves it. One factorisation serves all words, and gives every leave-one-out score for the thresholds.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from scipy import linalg
from scipy.special import expit

from sightword.errors import Invalid
from sightword.vision.arrays import Floats, Integers, blocks, unit
from sightword.vision.estimator import NonNegative, Positive, Progress, Split, context, part, quietly
from sightword.vision.tagging.tagger import Tagger, as_matrix

# logit(prior) = SLOPE · logit − PEAK_WEIGHT · the word's highest logit on any image + BIAS. Some words never score
# high, even on their own pictures. Below LEAST_PEAK the word is probably not there at all.
SLOPE, PEAK_WEIGHT, BIAS, LEAST_PEAK = 0.76, 0.36, -3.9, 9.0
REJECTED = -0.25  # the target for a rejection; that for a missing tag is 0 or a little more
MOST_ANCHORS, ANCHOR_DISTANCE = 1000, 0.3
MOST_TO_TUNE, MOST_TO_VALIDATE, MOST_CELLS = 2000, 20_000, 30_000_000


def similarity(first: Floats, second: Floats, sharpness: float) -> Floats:
    kernel = first @ (second * np.float32(sharpness)).T
    kernel -= sharpness
    return np.exp(kernel, out=kernel)


def prior(logits: Floats, peaks: Floats) -> Floats:
    probabilities: Floats = expit(SLOPE * logits + (BIAS - PEAK_WEIGHT * np.maximum(peaks, LEAST_PEAK)))
    return probabilities


@dataclass(kw_only=True, eq=False)
class KernelTagger(Tagger):
    """Samples are unit embeddings, shaped (images, d).

    `meanings`, shaped (words, d), are text vectors whose product with an image is a logit. `unlabelled` are more
    embeddings of the same archive. Past `rank` images the kernel is Nyström's approximation, at a linear cost.
    """

    GRID: ClassVar = {"ridge": (0.4, 1.5), "sharpness": (1.5, 4.0), "text_weight": (0.5,)}

    sharpness: Annotated[float, Field(gt=0, le=50)] = 2.5
    ridge: Annotated[Positive, Field(ge=0.001)] = 0.15
    text_weight: NonNegative = 1.0
    rank: Annotated[int, Field(ge=2, le=12_000)] = 5000
    meanings: Floats | None = context()
    unlabelled: Floats | None = context()

    def scores(self, samples: Any) -> Floats:
        samples = np.asarray(samples, np.float32).reshape(-1, len(self.learnt["mean"]))
        scores = self._prior(samples)
        for some in blocks(len(samples), 1024):
            kernel = similarity(self._centred(samples[some]), self.learnt["centres"], self.sharpness)
            scores[some] += kernel @ self.learnt["weights"]
        return scores

    def fit(self, samples: Any, targets: Any, progress: Progress = quietly, *, thresholds: bool = True) -> Self:
        samples, targets = np.asarray(samples, np.float32), as_matrix(targets)
        if not len(samples) and self.meanings is None:
            raise Invalid("With no example, the tagger needs the words' meanings.")
        self._survey(samples, targets.shape[1])
        samples = samples.reshape(-1, len(self.learnt["mean"]))
        anchors = self._anchors(samples, targets)
        count, samples = len(samples), np.concatenate([samples, anchors])
        targets = targets.copy()
        targets.resize((len(samples), targets.shape[1]))
        rows = self._random().permutation(count)[: min(MOST_TO_VALIDATE, MOST_CELLS // targets.shape[1])]
        solve = self._solve if len(samples) <= self.rank else self._approximate
        held_out = solve(samples, targets, rows if thresholds else rows[:0], progress)
        if thresholds:
            true = targets[rows].toarray() > 0
            self._set_thresholds(held_out, true, 0.4, (0.2, 0.7))
            self.learnt["thresholds"][(targets > 0).sum(axis=0) == 0] = 0.5  # of the prior alone
            # With hardly a counter-example, all scores are high, and only the examples' own say how high is enough.
            for word in np.flatnonzero(~self.learnt["is_validated"] & (true.sum(axis=0) >= max(5, 0.8 * len(true)))):
                self.learnt["thresholds"][word] = max(0.4, 0.8 * np.median(held_out[true[:, word], word]))
        progress(1)
        return self

    def _tune(self, training: Split, validation: Split, keep: Collection[str], progress: Progress) -> Self:
        """The search runs on a sample of the training images. The settings matter little, so a change must be clear."""
        rows = self._random().permutation(len(training[0]))[:MOST_TO_TUNE]
        some = np.asarray(training[0])[rows], as_matrix(training[1])[rows]
        margin = 0.25 / np.sqrt(len(validation[0]))
        judged = validation[0][:MOST_TO_TUNE], as_matrix(validation[1])[:MOST_TO_TUNE]
        chosen = self._search(
            lambda each: each._merit(each.fit(*some, thresholds=False).scores(judged[0]), judged[1]),
            keep,
            part(progress, 0, 0.4),
            margin=margin,
        )
        return chosen.fit(*training, part(progress, 0.4, 1))

    def _survey(self, samples: Floats, words: int) -> None:
        width = samples.shape[1] if self.meanings is None else self.meanings.shape[1]
        meanings = np.zeros((0, width), np.float32) if self.meanings is None else self.meanings.astype(np.float32)
        seen = [each for each in (samples, self.unlabelled) if each is not None and len(each)]
        peaks = np.full(len(meanings), -np.inf if seen else 12, np.float32)
        for images in (each[some] for each in seen for some in blocks(len(each), 4096)):
            peaks = np.maximum(peaks, (images @ meanings.T).max(axis=0))
        total = sum((each.sum(axis=0, dtype=np.float64) for each in seen), np.zeros(width))
        mean = (total / (sum(map(len, seen)) + 1)).astype(np.float32)
        self.learnt = {"meanings": meanings, "peaks": peaks, "mean": mean, "words": np.array(words)}

    def _centred(self, samples: Floats) -> Floats:
        return unit(samples - self.learnt["mean"])

    def _prior(self, samples: Floats) -> Floats:
        if not len(meanings := self.learnt["meanings"]):
            return np.zeros((len(samples), self.learnt["words"]), np.float32)
        return np.float32(self.text_weight) * prior(samples @ meanings.T, self.learnt["peaks"])

    def _anchors(self, samples: Floats, targets: Any) -> Floats:
        """If nearly all examples have one word, nothing says where it ends. Images unlike them all keep their prior."""
        if self.unlabelled is None or not len(samples) or (targets > 0).sum(axis=0).max() < 0.5 * len(samples):
            return np.zeros((0, len(self.learnt["mean"])), np.float32)
        others = self._random().permutation(self.unlabelled)[:MOST_ANCHORS]
        nearest = (self._centred(others) @ self._centred(samples[: self.rank]).T).max(axis=1, initial=-1)
        anchors: Floats = others[nearest < ANCHOR_DISTANCE]
        return anchors

    def _residuals(self, samples: Floats, targets: Any, completeness: float) -> Floats:
        """People tag only a share c of what is there, so a missing tag is true with odds of p (1 − c) to 1 − p."""
        priors, said = self._prior(samples), targets.toarray()
        likely = priors.clip(0, 0.99)
        share = np.where((said > 0).any(axis=1, keepdims=True), completeness * self._is_used, 0)
        wanted = np.where(said == 0, likely * (1 - share) / (1 - likely * share), np.where(said > 0, 1, REJECTED))
        residuals: Floats = (wanted - priors).astype(np.float32)
        return residuals

    def _completeness(self, samples: Floats, targets: Any) -> float:
        """Of the tags that the text is sure of, the share that people gave. A word that they never used is left out."""
        self._is_used = (targets > 0).sum(axis=0) > 0
        rows = np.flatnonzero((targets > 0).sum(axis=1))[:MOST_TO_TUNE]
        priors = self._prior(samples[rows])
        is_sure = (priors > 0.3) & self._is_used
        return float(
            np.clip(((targets[rows].toarray() > 0)[is_sure].sum() + 5) / (priors[is_sure].sum() + 6), 0.1, 0.97)
        )

    def _solve(self, samples: Floats, targets: Any, rows: Integers, progress: Progress) -> Floats:
        """Returns the leave-one-out scores of `rows`: y − α / diag(K⁻¹)."""
        centres = self._centred(samples)
        residuals = self._residuals(samples, targets, self._completeness(samples, targets))
        if not len(samples):
            self.learnt |= {"centres": centres, "weights": residuals}
            return residuals
        factor = _cholesky(similarity(centres, centres, self.sharpness), self.ridge)
        progress(0.5)
        weights = linalg.cho_solve((factor, True), residuals, check_finite=False)
        self.learnt |= {"centres": centres, "weights": np.ascontiguousarray(weights)}
        if not len(rows):
            return residuals[:0]
        inverse = linalg.lapack.strtri(factor, lower=True, overwrite_c=True)[0]
        diagonal = np.einsum("ij,ij->j", inverse, inverse)[rows, None]
        scores: Floats = self._prior(samples[rows]) + residuals[rows] - weights[rows] / diagonal
        return scores

    def _approximate(self, samples: Floats, targets: Any, rows: Integers, progress: Progress) -> Floats:
        """Ridge regression on φ(x) = L⁻¹ k(centres, x), where LLᵀ is the centres' own kernel."""
        counts = (targets > 0).sum(axis=0).clip(1)
        chances = 1 / len(samples) + (targets > 0) @ (1 / counts) / len(counts)  # rare words get their share of centres
        picked = self._random().choice(len(samples), self.rank * 4 // 5, replace=False, p=chances / chances.sum())
        centres = self._centred(samples[picked])
        factor = _cholesky(similarity(centres, centres, self.sharpness), 1e-3)
        completeness = self._completeness(samples, targets)

        def whiten(by: Floats, columns: Floats) -> Floats:
            return linalg.blas.strsm(1, by, columns, lower=True, overwrite_b=True)

        def features(images: Floats) -> Floats:
            return whiten(factor, similarity(self._centred(images), centres, self.sharpness).T)

        gram = np.zeros((len(centres),) * 2, np.float32, "F")
        moments = np.zeros((len(centres), targets.shape[1]), np.float32)
        for some in blocks(len(samples), 2048):
            progress(0.8 * some.start / len(samples))
            gram = linalg.blas.ssyrk(1, columns := features(samples[some]), 1, gram, lower=True, overwrite_c=True)
            moments += columns @ self._residuals(samples[some], targets[some], completeness)
        inner = _cholesky(gram.T, self.ridge)
        solution = linalg.cho_solve((inner, True), moments, check_finite=False)
        weights = linalg.solve_triangular(factor, solution, trans="T", lower=True, check_finite=False)
        self.learnt |= {"centres": centres, "weights": np.ascontiguousarray(weights)}

        scores = self._prior(samples[rows])
        for some in blocks(len(rows), 2048):
            progress(0.8 + 0.2 * some.start / len(rows))
            fitted = (columns := features(samples[rows[some]])).T @ solution
            leverage = (whiten(inner, columns) ** 2).sum(axis=0)[:, None].clip(0, 0.99)
            residuals = self._residuals(samples[rows[some]], targets[rows[some]], completeness)
            scores[some] += (fitted - leverage * residuals) / (1 - leverage)
        return scores


def _cholesky(symmetric: Floats, ridge: float) -> Floats:
    """The lower factor of `symmetric` + ridge · I, in its place. Only its upper half is read."""
    symmetric[np.diag_indices(len(symmetric))] += ridge
    factor: Floats = linalg.cholesky(symmetric.T, lower=True, overwrite_a=True, check_finite=False)
    return factor
