"""The annotation stage: apply taggers and classifiers to stored features."""

from collections import defaultdict

from sightword import samples
from sightword.catalog import collections, items, jobs, ledger, models
from sightword.catalog.database import chunks
from sightword.catalog.ledger import Lease
from sightword.ingestion import routing
from sightword.library import Library


def run(library: Library, lease: Lease) -> None:
    with library.catalog.read() as db:
        collection = collections.get(db, jobs.get(db, lease.job).collection)
        held = items.in_batch(db, lease.batch)
        keys = [item.image for item in held]
        wanted = routing.wanted(db, collection.key, keys, lease.stage)

    found: dict[int, dict[int, list[tuple[str, float]]]] = defaultdict(dict)
    for model, lacking in wanted.items():
        if not model.object:
            library.encoders_for(collection)
        trained = library.models.get(model, collection.maker)
        for some in chunks(lacking):
            loaded, features = samples.load(library, collection, model.maker, some)
            found[model.key].update(zip(loaded, trained.predict(features), strict=True))

    with library.catalog.write() as db:
        job = ledger.hold(db, lease)
        for key, new in routing.still_wanted(db, collection.key, keys, found).items():
            models.record(db, collection.key, key, new)
        routing.send_on(db, job.key, collection.key, lease.stage, held)
        ledger.finish(db, lease)
