"""Teaching one word from yes and no answers, and choosing what to ask next.

    logit(x) = m(x) + Σi k(x, xi) αi        k(x, y) = LOCAL exp(SHARPNESS (cos − 1)) + LINEAR cos + OFFSET + TRUST t t'

It is Gaussian process classification at the posterior's mode (Rasmussen and Williams, 2006, section 3.4). The mean m
is what the word's text says. The kernel's last two terms let the answers shift and rescale that, through t = m − PIVOT,
so a text that misleads is soon ignored. Scores are probabilities.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field
from scipy.sparse.linalg import cg
from scipy.special import expit, logit

from sightword.vision.arrays import Floats, Integers, best, blocks, unit
from sightword.vision.estimator import Estimator, Progress, context, quietly
from sightword.vision.scoring import Flags
from sightword.vision.tagging.kernel import prior, similarity

# The values were chosen on Corel5k's training split.
LOCAL, SHARPNESS, LINEAR, OFFSET, TRUST, PIVOT = 20, 2.5, 20, 4, 0.2, -3
LEAST_PRIOR = 0.0025  # so that one answer can outweigh the text
# People give examples more readily than counter-examples. Images at random then stand in for the missing noes,
# and together weigh as much as those would. They fade as real ones come, since a common word fits many of them.
STRANGERS, LEAST_NOES, WORTH_OF_A_NO = 200, 10, 3
MOST_LIKENESS = 0.5  # one that is nearer to a yes may well be a yes too
LIKENESS_PENALTY = 2.5  # in logits: two questions about nearly the same picture are worth one
MOST_STEPS = 50


@dataclass(kw_only=True, eq=False)
class TaughtWord(Estimator):
    """Samples are unit embeddings, and targets are flags. `background` is a random sample of the archive.

    `meaning` is a text vector whose product with an image is a logit, and `peak` the highest such in the archive.
    """

    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5
    meaning: Floats = context()
    peak: float = context()
    background: Floats = context()

    def fit(self, samples: Any, targets: Flags, progress: Progress = quietly) -> Self:
        mean = self.background.sum(axis=0) / np.float32(len(self.background) + 1)
        self.learnt = {"meaning": self.meaning, "peak": np.array([self.peak], np.float32), "mean": mean}
        missing = LEAST_NOES + targets.sum() - WORTH_OF_A_NO * (~targets).sum()
        strangers = self.background[: STRANGERS if targets.any() and missing > 0 else 0]
        samples = np.asarray(samples, np.float32).reshape(-1, len(mean))
        nearest = (self._centred(strangers) @ self._centred(samples[targets]).T).max(axis=1, initial=-1)
        centres = np.concatenate([samples, strangers := strangers[nearest < MOST_LIKENESS]])
        counts = np.concatenate([np.ones(len(targets)), np.full(len(strangers), missing / STRANGERS)])
        wanted = np.concatenate([targets, expit(self._prior(strangers))])
        weights = _mode(self._kernel(centres, centres), self._prior(centres), wanted, counts)
        self.learnt |= {"centres": centres, "weights": weights, "lacks_noes": np.array(missing > 0)}
        return self

    def logits(self, samples: Floats) -> Floats:
        logits = self._prior(samples)
        for some in blocks(len(samples), 2048):
            logits[some] += self._kernel(samples[some], self.learnt["centres"]) @ self.learnt["weights"]
        return logits

    def scores(self, samples: Floats) -> Floats:
        return expit(self.logits(samples))

    def predict(self, samples: Floats, top: int | None = None) -> list[list[tuple[int, float]]]:
        """As a tagger of one word."""
        return [[(0, score)] if top or score > self.threshold else [] for score in self.scores(samples).tolist()]

    def leads(self) -> list[Floats]:
        """Directions in which to look for candidates: the word's text, and the linear part of what the answers add."""
        added = self.learnt["weights"] @ self._centred(self.learnt["centres"])
        return [self.learnt["meaning"], *([unit(added)] if added.any() else [])]

    def questions(self, candidates: Floats, count: int) -> tuple[Integers, Floats]:
        """Places of the candidates that are most in doubt, and unlike each other; and all their scores."""
        worth = -np.abs(logits := self.logits(candidates))
        near = best(worth, 10 * count)
        centred, worth = self._centred(candidates[near]), worth[near]
        likeness = similarity(centred, centred, SHARPNESS)
        asked: list[int] = []
        for _ in range(min(count, len(near))):
            asked.append(int((worth - LIKENESS_PENALTY * likeness[asked].max(axis=0, initial=0)).argmax()))
            worth[asked[-1]] = -np.inf
        return near[asked], expit(logits)

    def _centred(self, samples: Floats) -> Floats:
        return unit(samples - self.learnt["mean"])

    def _prior(self, samples: Floats) -> Floats:
        chances = prior(samples @ self.learnt["meaning"], self.learnt["peak"])
        return logit(LEAST_PRIOR + (1 - 2 * LEAST_PRIOR) * chances)

    def _kernel(self, first: Floats, second: Floats) -> Floats:
        cosines = self._centred(first) @ self._centred(second).T
        texts = np.outer(self._prior(first) - PIVOT, self._prior(second) - PIVOT)
        return LOCAL * np.exp(SHARPNESS * (cosines - 1)) + LINEAR * cosines + OFFSET + TRUST * texts


def _mode(kernel: Floats, priors: Floats, wanted: Any, counts: Any) -> Floats:
    """The α of the likeliest logits, by Newton's method. A step is halved until it gains, as a full one may swing."""

    def merit(weights: Any) -> float:
        logits = priors + (shifts := kernel @ weights)
        return float(counts @ (wanted * logits - np.logaddexp(0, logits)) - weights @ shifts / 2)

    weights = np.zeros(len(priors))
    for _ in range(MOST_STEPS * bool(len(priors))):
        chances = expit(priors + kernel @ weights)
        slope, roots = counts * (wanted - chances) - weights, np.sqrt(counts * chances * (1 - chances))
        # By conjugate gradients: a factorisation's threads wait long for each other on a busy machine.
        solved = cg(np.eye(len(roots)) + roots[:, None] * kernel * roots, roots * (kernel @ slope), rtol=1e-8)[0]
        step, before = slope - roots * solved, merit(weights)
        weights += next((step / 2**n for n in range(20) if merit(weights + step / 2**n) > before), 0)
        if merit(weights) - before < 1e-4:
            break
    return weights.astype(np.float32)
