"""Teaching one word: which images to ask a person about next."""

from typing import NamedTuple

import numpy as np

from sightword.vision.arrays import Floats, Integers, best, unit
from sightword.vision.scoring import Flags
from sightword.vision.tagging.kernel import KernelTagger, similarity

BOUNDARY = 0.5  # the score at which an answer teaches most
LIKENESS_PENALTY = 0.3  # two questions about nearly the same picture are worth one


class Round(NamedTuple):
    tagger: KernelTagger
    scores: Floats  # of the candidates
    questions: Integers  # places among them


def leads(meaning: Floats, judged: Floats, answers: Flags, mean: Floats) -> list[Floats]:
    """Directions in which to look for candidates: the word's text, and its examples."""
    return [meaning, *([judged[answers].mean(axis=0) - mean] if answers.any() else [])]


def teach(meaning: Floats, judged: Floats, answers: Flags, candidates: Floats, background: Floats, count: int) -> Round:
    """`background` is a sample of the whole archive."""
    top = candidates[best(candidates @ meaning, 1)]  # so that the prior knows the word's peak
    tagger = KernelTagger(meanings=meaning[None], unlabelled=np.concatenate([background, top]))
    scores = tagger.fit(judged, np.where(answers, 1, -1)[:, None]).scores(candidates)[:, 0]

    near = best(-np.abs(scores - BOUNDARY), 10 * count)
    centred = unit(candidates[near] - tagger.learnt["mean"])
    likeness, worth = similarity(centred, centred, tagger.sharpness), -np.abs(scores[near] - BOUNDARY)
    asked: list[int] = []
    for _ in range(min(count, len(near))):
        asked.append(int((worth - LIKENESS_PENALTY * likeness[asked].max(axis=0, initial=0)).argmax()))
        worth[asked[-1]] = -np.inf
    return Round(tagger, scores, near[asked])
