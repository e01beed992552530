"""Tagging by topics and mixtures, after Fu Jie's *Research on Semantic-Based Image Annotation*.

PLSA finds topics among the words, each training image goes to its likeliest topic, and each topic gets a Gaussian
mixture over its images' regions. Ranking words by Σz P(z | regions) P(w | z), and the tempering, are ours.
"""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.special import logsumexp

from sightword.vision.arrays import Floats, blocks, softmax
from sightword.vision.estimator import Positive, Progress, Share, Split, quietly
from sightword.vision.tagging.tagger import Tagger, tagged_only

REGIONS_A_COMPONENT = 40  # a sparse topic gets fewer components


def plsa(counts: Any, topics: int, seed: int, rounds: int = 20) -> tuple[Floats, Floats]:
    """P(z | d) and P(w | z), by EM, from a sparse matrix of documents by words.

    It starts from k-means. From chance, EM mixes unrelated rare words into each topic, which costs a quarter of the F1.
    """
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize

    rows = normalize(sparse.csr_array(counts, dtype=np.float64))
    rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    of_document = np.eye(topics)[KMeans(topics, n_init=1, random_state=seed).fit_predict(rows)] + 0.01
    counts = sparse.coo_array(counts)
    of_document, of_topic = normalize(of_document, "l1"), normalize((counts.T @ of_document).T, "l1")
    for _ in range(rounds):
        expected = np.einsum("ij,ij->i", of_document[counts.row], of_topic.T[counts.col])
        ratios = sparse.csr_array((counts.data / expected.clip(1e-300), counts.coords), counts.shape)
        of_document, of_topic = of_document * (ratios @ of_topic.T), of_topic * (ratios.T @ of_document).T
        for shares in (of_document, of_topic):
            shares += 1e-30
            shares /= shares.sum(axis=1, keepdims=True)
    return of_document.astype(np.float32), of_topic.astype(np.float32)


@dataclass(kw_only=True, eq=False)
class PlsaGmm(Tagger):
    """Samples are results of `describe_regions`."""

    GRID: ClassVar = {
        "regularisation": (0.03, 0.1),
        "temper": (0.1, 0.2, 0.4, 1.0),
        "rarity": (0.0, 0.25, 0.5, 0.75, 1.0),
    }

    topics: Annotated[int, Field(ge=1, le=2000)] = 50
    components: Annotated[int, Field(ge=1, le=100)] = 5
    regularisation: Annotated[Positive, Field(ge=1e-4)] = 0.03  # added to each standardised variance
    temper: Positive = 0.4
    rarity: Share = 0.5  # a word's score is divided by its frequency to this power

    def fit(self, samples: Any, targets: Any, progress: Progress = quietly) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        samples, tags = tagged_only(samples, targets)
        # With more topics than distinct sets of words, EM would split images that nothing tells apart.
        kinds = len({tuple(row) for row in np.split(tags.indices, tags.indptr[1:-1])})
        of_image, of_topic = plsa(tags, min(self.topics, kinds), self.seed)
        used, topic_of = np.unique(of_image.argmax(axis=1), return_inverse=True)
        regions = np.concatenate(samples).astype(np.float64)
        mean, spread = regions.mean(axis=0), regions.std(axis=0).clip(1e-3)
        regions, owners = (regions - mean) / spread, np.repeat(topic_of, list(map(len, samples)))

        means = np.zeros((len(used), self.components, regions.shape[1]))
        whiteners = np.zeros((*means.shape, regions.shape[1]))
        log_weights = np.full(means.shape[:2], -np.inf)
        for topic in range(len(used)):
            progress(topic / len(used))
            own = regions[owners == topic]
            count = int(np.clip(len(own) // REGIONS_A_COMPONENT, 1, self.components))
            # Fewer regions than dimensions say little about a covariance.
            floor = self.regularisation + (regions.shape[1] / (len(own) + regions.shape[1])) ** 2
            mixture = GaussianMixture(count, reg_covar=floor, tol=0.02, random_state=self.seed)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                mixture.fit(own if len(own) > 1 else own[[0, 0]])
            means[topic, :count], whiteners[topic, :count] = mixture.means_, mixture.precisions_cholesky_
            log_weights[topic, :count] = np.log(mixture.weights_) + np.linalg.slogdet(mixture.precisions_cholesky_)[1]
        found = {"mean": mean, "spread": spread, "means": means, "whiteners": whiteners, "log_weights": log_weights}
        found |= {"log_priors": np.log(np.bincount(topic_of)), "words": of_topic[used], "counts": tags.sum(axis=0)}
        self.learnt |= {name: array.astype(np.float32) for name, array in found.items()}
        self._keep_thresholds(tags.shape[1])
        progress(1)
        return self

    def scores(self, samples: Any) -> Floats:
        return self._vote(self.log_likelihoods(samples))

    def log_likelihoods(self, samples: Any) -> Floats:
        """Σ over an image's regions of log p(x | z), shaped (images, topics)."""
        means, whiteners = self.learnt["means"], self.learnt["whiteners"]
        centres = np.einsum("tci,tcij->tcj", means, whiteners)
        joined = whiteners.transpose(2, 0, 1, 3).reshape(means.shape[2], -1)
        totals = np.zeros((len(samples), len(means)), np.float32)
        for some in blocks(len(samples), 64):
            regions = (np.concatenate(samples[some]) - self.learnt["mean"]) / self.learnt["spread"]
            offsets = (regions @ joined).reshape(-1, *means.shape) - centres
            densities = logsumexp(self.learnt["log_weights"] - (offsets**2).sum(axis=3) / 2, axis=2)
            totals[some] = np.add.reduceat(densities, np.cumsum([0, *map(len, samples[some])])[:-1])
        return totals

    def _vote(self, log_likelihoods: Floats) -> Floats:
        counts = self.learnt["counts"].clip(1)
        weights = (counts / (counts @ counts / counts.sum())) ** -self.rarity
        votes = softmax(self.temper * log_likelihoods + self.learnt["log_priors"]) @ self.learnt["words"] * weights
        scores: Floats = -np.expm1(-votes)  # the same order, and below 1
        return scores

    def _tune(self, training: Split, validation: Split, keep: Collection[str], progress: Progress) -> Self:
        fits: dict[float, tuple[Self, Floats]] = {}

        def merit(each: Self) -> float:
            if each.regularisation not in fits:
                fits[each.regularisation] = each, each.fit(*training).log_likelihoods(validation[0])
            fitted, likelihoods = fits[each.regularisation]
            return each._merit(fitted.but(**each.settings())._vote(likelihoods), validation[1])

        chosen = self._search(merit, keep, progress, rounds=2)
        merit(chosen)
        return fits[chosen.regularisation][0].but(**chosen.settings())._validated(validation)
