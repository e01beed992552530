"""The annotation stage: apply the active models to stored features."""

from sightword.catalog import collections, images, items, jobs, ledger, models
from sightword.catalog.database import Row, chunks
from sightword.catalog.ledger import Lease
from sightword.library import Library

Labels = dict[int, list[tuple[str, float]]]
SNAPSHOT_EVERY = 20_000  # images of one job, so that searches stay quick during a long ingest


def run(library: Library, lease: Lease) -> None:
    """Annotate the batch's images. A batch without items takes up what other jobs have left outstanding."""
    with library.catalog.read() as db:
        job = jobs.get(db, lease.job)
        collection = collections.get(db, job.collection)
        held = items.in_batch(db, lease.batch)
        if held or not job.request["sources"]:
            among = [item.image for item in held] or items.images_read(db, job.key, "duplicate")
            work = [each for some in chunks(among) for each in models.outstanding(db, collection.key, some)]
        else:
            work = models.outstanding(db, collection.key)

    *earlier, last = list(chunks(sorted({each.image for each in work}))) or [[]]
    for keys in (*earlier, last):
        labels = _label(library, collection, keys)
        with library.catalog.write() as db:
            job = ledger.hold(db, lease)
            if labels:
                seq = collections.next_seq(db, collection.key)
                # Asked again under the lock: an image may have been deleted, or annotated by another job.
                still = models.outstanding(db, collection.key, list(labels))
                for model in {each.model for each in still}:
                    models.record(db, model, {each.image: labels[each.image] for each in still if each.model == model})
                images.touch(db, seq, {each.image for each in still})
            if keys is last:
                items.settle(db, job.key, {item: items.Outcome("done", item.image) for item in held})
                if (job.done + len(held)) // SNAPSHOT_EVERY > job.done // SNAPSHOT_EVERY:
                    ledger.enqueue(db, job.key, "indexing")
                ledger.finish(db, lease)


def _label(library: Library, collection: Row, keys: list[int]) -> Labels:
    with library.catalog.read() as db:
        blocks = list(images.vectors(db, keys))
    labels: Labels = {}
    for found, vectors in blocks:
        labels.update(zip(found.tolist(), library.encoders_for(collection).tagger().predict(vectors), strict=True))
    return labels
