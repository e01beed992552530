"""The annotation stage: apply the active models to stored features."""

from sightword.catalog import collections, images, jobs, ledger, models
from sightword.catalog.database import Row, chunks
from sightword.catalog.ledger import Lease
from sightword.library import Library

Labels = dict[int, list[tuple[str, float]]]


def run(library: Library, lease: Lease) -> None:
    """Annotate the batch's images. A batch without items takes whatever is outstanding in the collection."""
    with library.catalog.read() as db:
        collection = collections.get(db, jobs.get(db, lease.job).collection)
        items = jobs.items_in(db, lease.batch)
        work = models.outstanding(db, collection.key, [item.image for item in items] or None)

    *earlier, last = list(chunks(sorted({each.image for each in work}))) or [[]]
    for keys in (*earlier, last):
        labels = _label(library, collection, keys)
        with library.catalog.write() as db:
            ledger.hold(db, lease)
            if labels:
                seq = collections.next_seq(db, collection.key)
                # Asked again under the lock: an image may have been deleted, or annotated by another job.
                still = models.outstanding(db, collection.key, list(labels))
                for model in {each.model for each in still}:
                    models.record(db, model, {each.image: labels[each.image] for each in still if each.model == model})
                images.touch(db, seq, {each.image for each in still})
            if keys is last:
                jobs.settle(db, lease.job, {item.key: ("done", item.image, None) for item in items})
                ledger.finish(db, lease)


def _label(library: Library, collection: Row, keys: list[int]) -> Labels:
    with library.catalog.read() as db:
        blocks = list(images.vectors(db, keys))
    labels: Labels = {}
    for found, vectors in blocks:
        labels.update(zip(found.tolist(), library.encoders_for(collection).tagger().predict(vectors), strict=True))
    return labels
