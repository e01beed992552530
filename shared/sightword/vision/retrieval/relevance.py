"""Whether a picture shows what a text asks for, or is merely the least bad match.

One cut-off on the logit fails: "crab" scores higher on a lobster than "sky" does on most skies. So the text is
judged against the keywords that describe the picture best. The values were chosen on Corel5k's training split
and on the half of Caltech-101's classes that the benchmark leaves out of its collection.
"""

import numpy as np
from numpy.typing import NDArray

from sightword.vision.arrays import Floats
from sightword.vision.tagging.lexicon import Lexicon

CONVINCING = 9.5  # unless some picture is this strong, nothing is found
PLAUSIBLE = 8.2  # once one is, pictures down to this are shown too
SAME_MEANING = 0.6  # the cosine above which a text stands for a keyword
TYPICAL_LENGTH = 45  # of a keyword's weights. Vague words have short ones, and so logits near 0
SENTENCE_LENGTH = 54  # longer weights come of saying more, which is not to be held against a text


def strengths(lexicon: Lexicon, text: Floats, images: Floats) -> Floats:
    """How surely each image shows the text, on the scale of a logit."""
    weights = lexicon.centre(text)
    length = np.linalg.norm(weights)
    likeness = lexicon.meanings @ weights / length
    logits = lexicon.logits(images)
    logit = images @ weights
    strength = logit * TYPICAL_LENGTH / min(length, SENTENCE_LENGTH)

    # "Motorrad" scores lower than "motorcycle" on a motorcycle, and "bird" lower than "heron" on a heron.
    if likeness[twin := likeness.argmax()] > SAME_MEANING:
        kin = np.union1d(np.flatnonzero(lexicon.families == twin), [twin])
        logit = np.maximum(logit, logits[:, kin].max(axis=1))
        own = logits[:, kin] * TYPICAL_LENGTH / np.linalg.norm(lexicon.weights[kin], axis=1)
        strength = np.maximum(strength, own.max(axis=1))

    best = logits.max(axis=1)
    rivalry = ((likeness - 0.15) / 0.2).clip(0, 1)
    strength -= 0.4 * (best - 13)  # a clear picture raises every related word
    strength -= 0.6 * (rivalry * (logits - logit[:, None])).max(axis=1).clip(0)  # a look-alike explains it better
    strength += 1.5 * (logit - best + 1).clip(0, 1)  # no keyword says it better: a fitting sentence
    result: Floats = strength
    return result


def relevant(strengths: Floats) -> NDArray[np.bool_]:
    return (strengths > PLAUSIBLE) & (strengths > CONVINCING).any()
