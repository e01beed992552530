"""Tagging from the meaning of words alone.

SigLIP's logit is the log odds that a caption belongs to a picture. A look-alike of the true word also scores
high, so no threshold will do. Instead a word's score is its share of the evidence:

    own / (own + rivals + background)

Evidence is exp(logit). `rivals` sums it over other words, each weighted by its likeness in meaning. A near-synonym
is a full rival, so the weaker of two cannot pass one half. A family, such as "dog" and its breeds, has the score
of its best member; a breed is named only if it also stands out from the others.
"""

import numpy as np

from sightword.vision.arrays import Floats
from sightword.vision.tagging.lexicon import Lexicon

# The values were chosen on Corel5k's training split.
FLOOR = 9.2  # the evidence that a word needs when nothing speaks against it
BROAD_FLOOR = 6.8
WINDOW = 3.5  # the background also rises to this far below the best word, except for broad words
UNRELATED, SYNONYMOUS = 0.25, 0.55  # between these cosines of meaning, rivalry rises from none to full
SECTION_RIVALRY = 0.25
WEAKER_RIVAL = 0.3  # of two words that both fit, the better should still pass
KIND_SHARE = 0.6  # a kind is named only with this much of all the evidence; else its family's word stands alone
MOST_TAGS = 8
# An animal must beat every description of a person by this much.
PERSON_MARGINS = {"animals": 1.0, "primates": 5.0}


class ZeroShotTagger:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        keywords = lexicon.keywords
        self._names = [keyword.name for keyword in keywords]
        self._is_broad = np.array([(each if each.name else keywords[each.family]).is_broad for each in keywords])
        sections = [keyword.section for keyword in keywords]
        self._sections = np.unique(sections, return_inverse=True)[1]
        self._is_nothing = np.array([section == "nothing" for section in sections])
        self._is_person = np.array([keywords[keyword.family].name == "person" for keyword in keywords])
        self._margins = np.array([PERSON_MARGINS.get(section, -np.inf) for section in sections])

    def predict(self, images: Floats, top: int | None = None) -> list[list[tuple[str, float]]]:
        """For each image the words that apply, or exactly the `top` best, with scores from 0 to 1."""
        labels = []
        for logits in self.lexicon.logits(images):
            scored = self._score(logits.astype(np.float64), candidates=48 + 3 * (top or 0))
            labels.append(scored[:top] if top else [each for each in scored[:MOST_TAGS] if each[1] > 0.5])
        return labels

    def _score(self, logits: np.ndarray, candidates: int) -> list[tuple[str, float]]:
        allowed = ~self._is_nothing & (logits - logits[self._is_person].max(initial=-1e9) > self._margins)
        best = np.flatnonzero(allowed)
        best = best[np.argpartition(-logits[best], min(candidates, len(best)) - 1)[:candidates]]
        best = best[np.argsort(-logits[best], kind="stable")]
        evidence = np.exp(logits[best])
        families, sections, is_broad = self.lexicon.families[best], self._sections[best], self._is_broad[best]

        is_kin = families[:, None] == families
        likeness = self.lexicon.meanings[best] @ self.lexicon.meanings[best].T
        rivalry = ((likeness - UNRELATED) / (SYNONYMOUS - UNRELATED)).clip(0, 1)
        is_neighbour = sections[:, None] == sections
        # A broad word yields only to a close word of its own sort: "field" to "pasture", but not to "cow".
        yields = is_neighbour & (likeness > SYNONYMOUS)
        rivalry = np.where(is_broad[:, None], yields, np.maximum(rivalry, SECTION_RIVALRY * is_neighbour))
        rivalry *= np.where(np.tri(len(best), dtype=bool), 1, WEAKER_RIVAL) * ~is_kin
        background = np.where(is_broad, np.exp(BROAD_FLOOR), np.exp(FLOOR) + evidence[0] / np.exp(WINDOW))
        if self._is_nothing[logits.argmax()]:
            background += np.exp(logits.max())
        against = rivalry @ evidence + background
        family_shares = evidence / (evidence + against)
        kind_shares = evidence / (is_kin @ evidence + against)
        kind_shares = np.where(kind_shares > KIND_SHARE, kind_shares, kind_shares * 0.5 / KIND_SHARE)

        scores: dict[str | None, float] = {}
        rows = zip(best.tolist(), families.tolist(), family_shares.tolist(), kind_shares.tolist(), strict=True)
        for word, family, family_share, kind_share in rows:
            scores[self._names[family]] = max(scores.get(self._names[family], 0), family_share)
            if word != family:
                scores[self._names[word]] = kind_share
        return sorted(((name, round(score, 4)) for name, score in scores.items() if name), key=lambda each: -each[1])
