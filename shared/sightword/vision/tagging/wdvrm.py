"""The weighted relevance model of Ke Xiao and Li Shaozi (2011). With every weight at 0, it is MBRM.

    likelihood(G | I) = Πi [Σj ψj N(Gi − Ij; αΛ)]^ξi            P(w | I) = (μ [w in I] + Nw) / (μ + N)
    score(G, w)       = ΣI likelihood(G | I) · weight(w, I) · P(w | I)

The formulas of the three word weights, the standardised features and the tempered likelihood are ours.
"""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from scipy import sparse

from sightword.vision.arrays import Floats, Integers, blocks, softmax
from sightword.vision.estimator import Positive, Progress, Share, Split, context, quietly
from sightword.vision.features.blocks import RINGS
from sightword.vision.tagging.tagger import Tagger, tagged_only
from sightword.vision.threads import side_by_side

PLAIN = {"falloff": 0.0, "fixed_weight": 0.0, "frequency_weight": 0.0, "tfidf_weight": 0.0}
_KIND_WEIGHTS = np.array([1, 0.8, 0.6, 0.4, 0.2], np.float32)
_LEAST_EXPONENT = -80  # any lower, and floats are denormal and slow


@dataclass(kw_only=True, eq=False)
class Wdvrm(Tagger):
    """Samples are results of `describe_blocks`.

    `kinds` has for each word 0 to 4, for clear and vague foreground, clear and vague background, and abstract; or -1.
    """

    GRID: ClassVar = {
        "temper": (0.02, 0.03, 0.05, 0.08, 0.12, 0.2),
        "bandwidth": (0.4, 0.6, 1.0, 1.6),
        "falloff": (0.0, 0.15, 0.3),
        "smoothing": (1e3, 1e4, 1e5),
        "frequency_weight": (0.0, 0.1, 0.2, 0.4, 0.7),
        "tfidf_weight": (0.0, 0.1, 0.2, 0.4, 0.7),
        "fixed_weight": (0.0, 0.1, 0.2, 0.4),
    }

    bandwidth: Positive = 0.6  # α
    temper: Positive = 0.05  # the power of the likelihood
    falloff: Annotated[float, Field(ge=0, lt=1)] = 0.15  # each ring of blocks weighs this share less than the last
    smoothing: Positive = 1e5  # μ
    fixed_weight: Share = 0.1  # λ1 to λ3. What they leave of 1 goes to a constant
    frequency_weight: Share = 0.2
    tfidf_weight: Share = 0.2
    kinds: Integers | None = context()

    def fit(self, samples: Any, targets: Any, progress: Progress = quietly) -> Self:
        samples, tags = tagged_only(samples, targets)
        described = np.asarray(samples, np.float32)
        mean, spread = described.mean(axis=(0, 1)), described.std(axis=(0, 1)).clip(1e-3)
        kinds = np.full(tags.shape[1], -1) if self.kinds is None else np.asarray(self.kinds)
        self.learnt |= {"blocks": (described - mean) / spread, "mean": mean, "spread": spread, "kinds": kinds}
        self.learnt["pairs"] = np.stack(tags.nonzero())
        self._keep_thresholds(tags.shape[1])
        self.__dict__.pop("_table", None)
        progress(1)
        return self

    def scores(self, samples: Any) -> Floats:
        return self._vote(self.log_likelihoods(samples))

    def _tune(self, training: Split, validation: Split, keep: Collection[str], progress: Progress) -> Self:
        fitted = self.but().fit(*training)

        @functools.lru_cache(maxsize=8)
        def likelihoods(bandwidth: float, falloff: float) -> Floats:
            return fitted.but(bandwidth=bandwidth, falloff=falloff).log_likelihoods(validation[0])

        def merit(each: Self) -> float:
            return each._merit(each._vote(likelihoods(each.bandwidth, each.falloff)), validation[1])

        return fitted._search(merit, keep, progress, rounds=2)._validated(validation)

    def _block_weights(self) -> Floats:
        weights: Floats = ((1 - self.falloff) ** RINGS).astype(np.float32)
        return weights / weights.mean()

    @functools.cached_property
    def _table(self) -> list[Floats]:
        """A query block (G, 1, −|G|²/2) times a column gives log ψj − |G − Ij|²/2α. The parts fit the CPU's cache."""
        known = self.learnt["blocks"]
        offsets = np.log(self._block_weights() / len(RINGS)) - (known**2).sum(axis=2) / (2 * self.bandwidth)
        table = np.dstack([known / self.bandwidth, offsets, np.full(offsets.shape, 1 / self.bandwidth)])
        return [np.ascontiguousarray(table[some].transpose(2, 1, 0), np.float32) for some in blocks(len(table), 192)]

    def log_likelihoods(self, samples: Any) -> Floats:
        """Shaped (images, training images)."""
        queries = (np.asarray(samples, np.float32).reshape(-1, 24, 30) - self.learnt["mean"]) / self.learnt["spread"]
        ones = np.ones(queries.shape[:2], np.float32)
        queries, powers, table = (
            np.dstack([queries, ones, -(queries**2).sum(axis=2) / 2]),
            self._block_weights(),
            self._table,
        )

        def one(query: Floats) -> Floats:
            sums = []
            for columns in table:
                terms = query @ columns.reshape(len(columns), -1)
                np.exp(np.maximum(terms, _LEAST_EXPONENT, out=terms), out=terms)
                sums.append(ones[0] @ terms.reshape(len(query), *columns.shape[1:]))
            return powers @ np.log(np.concatenate(sums, axis=1))

        return np.array(side_by_side(one, queries), np.float32).reshape(len(queries), len(self.learnt["blocks"]))

    def _vote(self, log_likelihoods: Floats) -> Floats:
        (images, words), kinds = self.learnt["pairs"], self.learnt["kinds"]
        total, counts = log_likelihoods.shape[1], np.bincount(words, minlength=len(kinds))

        fixed = np.where(kinds < 0, _KIND_WEIGHTS[2], _KIND_WEIGHTS[kinds])
        log_ranks = np.log(np.argsort(np.argsort(-counts, kind="stable")) + 1.0)
        used = counts > 0  # Zipf's law, count = a / rank^θ; a word weighs its fitted count to the power of −1/2
        theta = -np.polyfit(log_ranks[used], np.log(counts[used]), 1)[0] if used.sum() > 1 else 0
        frequency = np.exp(theta * log_ranks / 2)
        tfidf = np.log((total + 1) / counts[words]) / np.bincount(images)[images]

        shares = np.array([self.fixed_weight, self.frequency_weight, self.tfidf_weight])
        shares /= max(1, shares.sum())
        neutral = (
            1 + shares[0] * (fixed / fixed[words].mean() - 1) + shares[1] * (frequency / frequency[words].mean() - 1)
        )
        weights = neutral[words] + shares[2] * (tfidf / tfidf.mean() - 1)
        background = neutral * counts / (self.smoothing + total)
        own = weights * (self.smoothing + counts[words]) / (self.smoothing + total) - background[words]
        votes = softmax(self.temper * log_likelihoods) @ sparse.csr_array((own, (images, words)), (total, len(kinds)))
        scores: Floats = (-np.expm1(-(votes + background))).astype(np.float32)  # the same order, and below 1
        return scores
