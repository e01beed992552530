"""The indexing worker's stages: give images their visual words, and write snapshots."""

from collections import defaultdict

from sightword import samples
from sightword.catalog import collections, items, jobs, ledger, models, shards
from sightword.catalog.ledger import Lease
from sightword.ingestion import routing
from sightword.library import Library
from sightword.search.copies import WordIndex
from sightword.search.index import EmbeddingIndex
from sightword.vision.arrays import Integers


def assign_words(library: Library, lease: Lease) -> None:
    with library.catalog.read() as db:
        collection = collections.get(db, jobs.get(db, lease.job).collection)
        held = items.in_batch(db, lease.batch)
        wanted = routing.wanted(db, collection.key, keys := [item.image for item in held], lease.stage)

    found: dict[int, dict[int, Integers]] = defaultdict(dict)
    for model, lacking in wanted.items():
        loaded, keypoints = samples.load(library, collection, model.maker, lacking)
        words = library.models.get(model, collection.maker).estimator.predict(keypoints)
        found[model.key].update(zip(loaded, words, strict=True))

    with library.catalog.write() as db:
        job = ledger.hold(db, lease)
        for key, new in routing.still_wanted(db, collection.key, keys, found).items():
            models.record(db, collection.key, key, dict.fromkeys(new, ()))
            shards.add_words(db, key, collections.get(db, collection.key).seq, new)
        routing.send_on(db, job.key, collection.key, lease.stage, held)
        ledger.finish(db, lease)


def write_snapshots(library: Library, lease: Lease) -> None:
    with library.catalog.read() as db:
        collection = collections.get(db, jobs.get(db, lease.job).collection)
        vocabularies = [m for m in models.every(db, collection.key) if m.kind == "vocabulary" and m.state != "stored"]
    for index in (EmbeddingIndex(library, collection), *(WordIndex(library, collection, m) for m in vocabularies)):
        index.write(collection.seq, ledger.LEAST_TO_INDEX)
    with library.catalog.write() as db:
        ledger.hold(db, lease)
        ledger.finish(db, lease)
    library.sweep()
