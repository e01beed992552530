"""The built-in tagger: its keyword list, and the list's text vectors."""

from collections.abc import Callable, Sequence

import numpy as np

from sightword.models.cache import SHIPPED, Cache, keyed
from sightword.models.weights import Checkpoint
from sightword.vision.arrays import Floats
from sightword.vision.tagging.lexicon import Keyword, Lexicon
from sightword.vision.tagging.zero_shot import ZeroShotTagger

MODEL = {"name": "default", "kind": "tagger", "method": "zero-shot"}
PROMPTS = ("this is a photo of {}.", "{}")

EncodeTexts = Callable[[Sequence[str]], Floats]


def keywords() -> list[Keyword]:
    """The format is described at the top of the file."""
    found: list[Keyword] = []
    section, family = "", 0
    for line in (SHIPPED / "keywords.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif line.startswith("  ? "):
            found.append(Keyword(None, line.removeprefix("  ? "), section, family))
        elif line and not line.startswith("#"):
            family = family if line.startswith(" ") else len(found)
            marked, _, phrase = line.strip().partition(" = ")
            name = marked.removesuffix(" *")
            found.append(Keyword(name, phrase or name, section, family, is_broad=name != marked))
    return found


def phrase_vectors(encode: EncodeTexts, phrases: Sequence[str]) -> Floats:
    """Each phrase's mean over the prompts. It is not scaled to length 1, so its logit is their mean logit."""
    vectors = encode([prompt.format(phrase) for phrase in phrases for prompt in PROMPTS])
    means: Floats = vectors.reshape(len(phrases), len(PROMPTS), -1).mean(axis=1)
    return means


def load(checkpoint: Checkpoint, cache: Cache, text_encoder: Callable[[], EncodeTexts]) -> ZeroShotTagger:
    words = keywords()
    phrases = [word.phrase for word in words]
    stored = cache.arrays(
        keyed("keywords", checkpoint.fingerprint, PROMPTS, phrases),
        lambda: {"vectors": phrase_vectors(text_encoder(), phrases).astype(np.float16)},
    )
    return ZeroShotTagger(Lexicon(words, stored["vectors"].astype(np.float32), checkpoint.logit_scale))
