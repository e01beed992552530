"""Text vectors for users' words. Each takes the text tower as long as an image, so none is computed twice."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from sightword import words as tags
from sightword.catalog.database import chunks
from sightword.models import default_tagger
from sightword.models.cache import SHIPPED, Cache, keyed
from sightword.models.weights import Checkpoint
from sightword.storage.files import replacing
from sightword.vision.arrays import Floats

PROMPT = "a photo with {} in it."
BULK = 64  # from this many new words on, a faster text tower is worth loading


def common_words() -> list[str]:
    return sorted({each.name.lower() for each in default_tagger.keywords() if each.name})


def shipped_name(checkpoint: Checkpoint) -> str:
    return keyed("meanings", checkpoint.fingerprint, PROMPT, common_words())


def phrases(words: Sequence[str]) -> list[str]:
    """A path's last level, and its parent too if another path ends the same."""
    levels = [word.lower().replace("_", " ").split(tags.LEVEL) for word in words]
    counts = Counter(path[-1] for path in levels)
    return [f"{path[-1]} ({path[-2]})" if path[1:] and counts[path[-1]] > 1 else path[-1] for path in levels]


class Meanings:
    def __init__(self, checkpoint: Checkpoint, cache: Cache) -> None:
        self._folder = cache.folder / keyed("meanings", checkpoint.fingerprint, PROMPT)
        self._common: dict[str, Floats] = {}
        if (SHIPPED / f"{(name := shipped_name(checkpoint))}.npz").exists():
            self._common = dict(zip(common_words(), cache.arrays(name, dict)["vectors"], strict=True))

    def vectors(
        self,
        words: Sequence[str],
        encoder: Callable[[bool], default_tagger.EncodeTexts],
        progress: Callable[[float], object],
    ) -> Floats:
        """`encoder` is told whether the work is in bulk."""
        wanted = phrases(words)
        found = {phrase: self._common[phrase] for phrase in wanted if phrase in self._common}
        paths = {each: self._folder / f"{hashlib.sha256(each.encode()).hexdigest()[:32]}.npy" for each in wanted}
        for phrase in paths.keys() - found.keys():
            with suppress(OSError, ValueError, EOFError):
                found[phrase] = np.load(paths[phrase])
        new = [phrase for phrase in paths if phrase not in found]
        for done, some in enumerate(chunks(new, 16)):
            progress(16 * done / len(new))
            encoded = encoder(len(new) >= BULK)([PROMPT.format(phrase) for phrase in some])
            for phrase, vector in zip(some, encoded.astype(np.float16), strict=True):
                found[phrase] = vector
                with replacing(paths[phrase]) as scratch:
                    np.save(scratch, vector)
        return np.array([found[phrase] for phrase in wanted], np.float32)
