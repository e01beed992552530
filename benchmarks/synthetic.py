"""Large libraries whose rows are made from a few thousand real embeddings, as ingesting that many would take hours."""

import hashlib
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks import harness
from sightword import naming, samples
from sightword.catalog import collections, features, images, models, names, shards, tags
from sightword.images.folders import Stamp
from sightword.library import Library
from sightword.settings import Settings
from sightword.vision.arrays import Floats, Integers, blocks, unit


def embeddings(home: Path, paths: list[Path]) -> Floats:
    """Ingests the files, unless that library has them."""
    harness.sightword(home, "ingest", *{path.parent for path in paths})
    with closing(Library(Settings(home=home))) as library:
        with library.catalog.read() as db:
            collection = collections.named(db, "default")
            known = names.at(db, collection.key, map(str, paths))
        return samples.load(library, collection, collection.maker, (known[str(path)].image for path in paths))[1]


class Spread:
    """A new vector is a real one, moved part of the way to a near neighbour, plus noise with the real covariance.

    The noise is as long as the usual step between real neighbours, so the new ones are no tighter than those.
    """

    def __init__(self, real: Floats, seed: int = 0) -> None:
        self.real, self._random = real, np.random.default_rng(seed)
        self._near = np.concatenate([np.argsort(-real[some] @ real.T)[:, 1:11] for some in blocks(len(real), 1000)])
        steps = (real[:, None] - real[self._near[:, :2]]).reshape(-1, real.shape[1])
        _, sizes, axes = np.linalg.svd(steps, full_matrices=False)
        self._noise = (0.6 * sizes[:, None] * axes / len(steps) ** 0.5).astype(np.float32)

    def draw(self, count: int) -> tuple[Integers, Floats]:
        """The real ones that they come from, and the new ones."""
        sources = self._random.integers(len(self.real), size=count)
        towards = self.real[self._near[sources, self._random.integers(10, size=count)]] - self.real[sources]
        noise = self._random.standard_normal((count, len(self._noise)), np.float32) @ self._noise
        return sources, unit(self.real[sources] + self._random.random((count, 1), np.float32) / 2 * towards + noise)


class AsTheyAre(Spread):
    """The real ones, in turn."""

    def __init__(self, real: Floats) -> None:
        self.real, self._drawn = real, 0

    def draw(self, count: int) -> tuple[Integers, Floats]:
        self._drawn += count
        return (sources := np.arange(self._drawn - count, self._drawn)), self.real[sources]


def _facts(key: int) -> dict[str, object]:
    """Each of the 10,000 days from the start of 1999 has as many images."""
    taken = datetime(1999, 1, 1) + timedelta(days=key * 7919 % 10_000)
    signature = hashlib.shake_128(name := str(key).encode()).digest(768)
    return {"key": key, "id": hashlib.sha256(name).hexdigest(), "taken": taken.isoformat(), "signature": signature}


def fill(home: Path, spread: Spread, count: int, words: list[list[str]] | None = None) -> None:
    """Images with no files. With `words`, each has those of its source as a person's tags."""
    with closing(Library(Settings(home=home))) as library:
        add_rows(library, spread, count, words)


def add_rows(
    library: Library, spread: Spread, count: int, words: list[list[str]] | None, folder: Path | None = None
) -> range:
    """In `folder`, each gets a stand-in file, which an ingest takes for unchanged. Returns their keys."""
    collection, every = library.ensure_collection("default").key, range(10**9, 10**9 + count)  # beyond an ingest's
    host = naming.this_host() if library.settings.broker_url else None
    for keys in (every[some] for some in blocks(count, 5000)):
        sources, vectors = spread.draw(len(keys))
        rows = [{"collection": collection, "width": 192, "height": 128, **_facts(key)} for key in keys]
        named = []
        for key in keys:
            path = Path(folder or "/photos", f"{key // 1000 % 1000:03}", f"{key}.jpg")
            name = {"name": naming.for_path(host, str(path)), "path": str(path), "image": key, "item": key}
            name |= {"collection": collection, "kind": "file" if folder and not host else "upload", "state": "present"}
            named.append(name | (_stand_in(path, key)._asdict() if folder else {}))
        with library.catalog.write() as db:
            images.add(db, collections.next_seq(db, collection), rows, list(vectors))
            names.add(db, named)
            if words:
                tags.judge(
                    db, collection, {k: dict.fromkeys(words[s], True) for k, s in zip(keys, sources, strict=True)}
                )
    return every


def _stand_in(path: Path, key: int) -> Stamp:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(key))
    return Stamp.of(path.stat())


def lend_keypoints(library: Library, keys: range) -> None:
    """Give each row the keypoints and the visual words of one of the real images."""
    collection = library.ensure_collection("default").key
    with library.catalog.read() as db:
        (model,) = models.active(db, collection, "vocabulary")
        words = shards.words(db, model.key, (key for key in images.every(db, collection) if key not in keys))
        real = list(features.get(db, model.maker, words).values())
    for some in (keys[block] for block in blocks(len(keys), 5000)):
        with library.catalog.write() as db:
            features.add(db, [real[key % len(real)]._asdict() | {"image": key} for key in some])
            models.record(db, collection, model.key, dict.fromkeys(some, ()))
            lent = {key: words[real[key % len(real)].image] for key in some}
            shards.add_words(db, model.key, collections.next_seq(db, collection), lent)
