"""The indexes and their snapshots, on rows that are written straight into the catalog."""

import itertools
import time

import numpy as np
import pytest

from sightword import samples
from sightword.catalog import collections, features, filters, images, names, shards, tags
from sightword.curation import editing
from sightword.models.shelf import put_bytes
from sightword.schemas import Filters, SearchRequest
from sightword.search import index, querying
from sightword.search.querying import Searcher
from sightword.vision.arrays import unit
from tests.support.pictures import album
from tests.support.stages import ingest


class Rows:
    def __init__(self, library):
        self.library, self.collection = library, library.ensure_collection("default")
        self.vectors, self._keys, self._random = {}, itertools.count(1), np.random.default_rng(0)

    def add(self, count):
        """Tags and folders follow from the key: `every N` is on one image in N."""
        keys = list(itertools.islice(self._keys, count))
        vectors = unit(self._random.standard_normal((count, 32)) / np.arange(1, 33) + 0.2).astype("f2")
        owned = {"collection": self.collection.key}
        with self.library.catalog.write() as db:
            rows = [owned | {"key": k, "id": f"{k:064x}", "width": 1, "height": 1, "signature": b""} for k in keys]
            images.add(db, collections.next_seq(db, self.collection.key), rows, list(vectors))
            owned |= {"kind": "upload", "state": "present"}
            names.add(db, [owned | {"name": str(k), "path": f"{k % 3}/{k}", "image": k, "item": k} for k in keys])
            said = {key: {f"every {n}": True for n in (2, 50, 900) if key % n == 0} for key in keys}
            tags.judge(db, self.collection.key, said)
        self.vectors |= zip(keys, vectors.astype("f4"), strict=True)

    def delete(self, keys):
        editing.delete(self.library, "default", [f"{key:064x}" for key in keys])
        self.vectors = {key: vector for key, vector in self.vectors.items() if key not in keys}

    def write(self):
        with self.library.catalog.read() as db:
            seq = collections.get(db, self.collection.key).seq
        index.EmbeddingIndex(self.library, self.collection).write(seq, 1)
        self.library.sweep()
        return self.shards()

    def shards(self):
        with self.library.catalog.read() as db:
            return shards.listed(db, self.collection.key, shards.EMBEDDINGS)

    def check(self, searcher, example, passes=lambda key: True, limit=10, **filters):
        cosines = {key: vector @ unit(self.vectors[example]) for key, vector in self.vectors.items() if passes(key)}
        expected = sorted(cosines.items(), key=lambda each: -each[1])[:limit]
        hits = searcher.search("default", SearchRequest(image_id=f"{example:064x}", limit=limit, **filters))
        assert {int(hit.id, 16): hit.score for hit in hits} == pytest.approx(dict(expected), abs=1e-3)
        assert np.all(np.diff([hit.score for hit in hits]) <= 0)


@pytest.fixture
def rows(library, monkeypatch):
    monkeypatch.setattr(index, "LEAST_TO_ENCODE", 1000)
    monkeypatch.setattr(index.EmbeddingIndex, "MOST", 1500)
    monkeypatch.setattr(querying, "MOST_TRIED", 200)
    return Rows(library)


def test_codes_give_the_nearest_of_brute_force_under_any_filter(rows):
    for _ in range(7):
        rows.add(500)
    assert [shard.images for shard in rows.write()] == [1500, 1500, 500]
    rows.add(20)
    rows.delete({100, 3510})
    searcher = Searcher(rows.library)
    for example in (1, 1800, 3511):
        rows.check(searcher, example)
        for n in (2, 50, 900):
            rows.check(searcher, example, lambda key, n=n: key % n == 0, tags=[f"every {n}"])
        rows.check(searcher, example, lambda key: key % 2 and key % 3 == 1, not_tags=["every 2"], folder="1")
    rows.check(searcher, 1, limit=5000)


def test_any_run_of_additions_deletions_and_snapshots_keeps_a_searcher_right(rows):
    searcher, random = Searcher(rows.library), np.random.default_rng(1)
    rows.add(1)
    for step in random.integers(4, size=40):
        if step < 2:
            rows.add(int(random.integers(1, 200)))
        elif step == 2 and (others := list(rows.vectors)[1:]):
            rows.delete(set(random.choice(others, 40).tolist()))
        else:
            rows.write()
        rows.check(searcher, 1, limit=30)
    stored = rows.write()
    assert len(stored) <= 5
    assert [shard.after for shard in stored] == [0, *(shard.upto for shard in stored[:-1])]
    assert set(rows.library.objects.keys(f"{rows.collection.folder}/index/")) == {shard.object for shard in stored}

    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        with rows.library.catalog.read() as db:
            if searcher.index_of(db, collections.get(db, rows.collection.key)).snapshot == stored:
                return
    pytest.fail("the newest snapshot was not swapped in")


def test_a_shard_is_rid_of_its_deleted_images(rows):
    rows.add(300)
    rows.write()
    rows.delete(set(range(2, 102)))
    assert [shard.images for shard in rows.write()] == [200]
    rows.check(Searcher(rows.library), 1)


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-100] ^= 64
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b""), flip_a_bit])
def test_a_damaged_snapshot_changes_no_result_and_is_rebuilt(rows, damage):
    rows.add(1200)
    (old,) = rows.write()
    damage(rows.library.objects.local_path(old.object))
    rows.check(Searcher(rows.library), 7)
    (new,) = rows.shards()
    assert (new.object != old.object, new.checksum) == (True, old.checksum)


def test_an_ingest_writes_a_snapshot(library, photos):
    album(photos, 200)
    ingest(library, photos)
    assert [shard.images for shard in Rows(library).shards()] == [200]


@pytest.mark.parametrize("every", [2, 900])
def test_a_filtered_list_pages_to_its_end_whether_few_pass_or_many(rows, every):
    rows.add(2000)
    found, wanted = [], Filters(tags=[f"every {every}"])
    with rows.library.catalog.read() as db:
        while page := filters.page(db, rows.collection.key, wanted, found[-1] if found else None, 1 + 200 // every):
            found += page
    assert found == [key for key in range(2000, 0, -1) if key % every == 0]


def test_features_may_be_deleted_while_they_are_read_but_not_lost(library, monkeypatch):
    (rows := Rows(library)).add(2)
    for key in (1, 2):
        put_bytes(library.objects, f"features/{key}", samples.pack(np.array([key])))
        with library.catalog.write() as db:
            features.add(db, [{"image": key, "maker": "m", "object": f"features/{key}"}])
    fetch = library.side_by_side

    def after_a_deletion(*work):
        rows.delete([1])
        library.sweep()
        monkeypatch.undo()
        return fetch(*work)

    monkeypatch.setattr(library, "side_by_side", after_a_deletion)
    assert samples.load(library, rows.collection, "m", [1, 2]) == ([2], [[2]])
    library.objects.delete(["features/2"])
    with pytest.raises(FileNotFoundError):
        samples.load(library, rows.collection, "m", [2])
