"""The annotation stage: apply taggers and classifiers to stored features."""

from collections import defaultdict

from sightword import samples
from sightword.catalog import collections, items, jobs, ledger, models
from sightword.catalog.database import chunks
from sightword.catalog.ledger import Lease
from sightword.ingestion import routing
from sightword.library import Library

SNAPSHOT_EVERY = 20_000  # images of one job, so that searches stay quick during a long ingest


def run(library: Library, lease: Lease) -> None:
    with library.catalog.read() as db:
        collection = collections.get(db, jobs.get(db, lease.job).collection)
        held = items.in_batch(db, lease.batch)
        keys = [item.image for item in held]
        wanted = defaultdict(list)
        for work in models.outstanding(db, collection.key, keys):
            if routing.stage_for(work) == lease.stage:
                wanted[work.model].append(work.image)
        versions = {model.key: model for model in models.every(db, collection.key)}

    found: dict[int, dict[int, list[tuple[str, float]]]] = defaultdict(dict)
    for model, lacking in wanted.items():
        if not versions[model].object:
            library.encoders_for(collection)
        trained = library.models.get(versions[model], collection.maker)
        for some in chunks(lacking):
            loaded, features = samples.load(library, collection, versions[model].maker, some)
            found[model].update(zip(loaded, trained.predict(features), strict=True))

    with library.catalog.write() as db:
        job = ledger.hold(db, lease)
        for model, new in routing.still_wanted(db, collection.key, keys, found).items():
            models.record(db, collection.key, model, new)
        routing.send_on(db, job.key, collection.key, lease.stage, held)
        if job.task == "ingest" and (job.done + len(held)) // SNAPSHOT_EVERY > job.done // SNAPSHOT_EVERY:
            ledger.enqueue(db, job.key, "indexing")
        ledger.finish(db, lease)
