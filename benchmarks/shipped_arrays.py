"""Derive the arrays that ship with the package from the published weights: keyword vectors and activation ranges.

Run it after a change to the keyword list, the prompts or the graphs: python -m benchmarks.shipped_arrays
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from sightword.models import meanings
from sightword.models.cache import SHIPPED
from sightword.models.encoders import PROFILES, Encoders
from sightword.settings import Settings


def main() -> None:
    for stale in SHIPPED.glob("*.npz"):
        stale.unlink()
    with tempfile.TemporaryDirectory() as cache:
        encoders = Encoders(Settings(cache=cache, weights=None))
        encoders.tagger()
        for profile in PROFILES:
            encoders.graphs(profile).statistics()
        vectors = encoders.text()([meanings.PROMPT.format(word) for word in meanings.common_words()])
        np.savez(Path(cache, meanings.shipped_name(encoders.checkpoint())), vectors=vectors.astype(np.float16))
        for path in Path(cache).glob("*.npz"):
            print(shutil.copy(path, SHIPPED))


if __name__ == "__main__":
    main()
