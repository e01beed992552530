"""The segmentation stage: read each original at the working size, and store its mask at that size."""

from collections import defaultdict

from sightword.catalog import collections, images, items, jobs, ledger, masks, models
from sightword.catalog.ledger import Lease
from sightword.images.formats import BadImage
from sightword.ingestion import routing
from sightword.ingestion.extraction import pixels_of
from sightword.library import Library
from sightword.models.shelf import Masked


def run(library: Library, lease: Lease) -> None:
    with library.catalog.read() as db:
        collection = collections.get(db, jobs.get(db, lease.job).collection)
        keys = [item.image for item in items.in_batch(db, lease.batch)]
        rows = images.get(db, keys)
        wanted = routing.wanted(db, collection.key, keys, lease.stage)

    found: dict[int, dict[int, Masked]] = defaultdict(dict)
    reasons = {}
    for version, image in ((version, rows[key]) for version, lacking in wanted.items() for key in lacking):
        trained = library.models.get(version, collection.maker)
        try:
            pixels = pixels_of(library, [image], trained.estimator.SIDE * 3 // 4)
        except BadImage as error:
            reasons[image.key] = str(error)
        else:
            found[version.key][image.key] = trained.segment(pixels, (image.width, image.height))

    with library.catalog.write() as db:
        job = ledger.hold(db, lease)
        for model, new in routing.still_wanted(db, collection.key, keys, found).items():
            shares = {image: [(each.name, each.share) for each in masked.segments] for image, masked in new.items()}
            models.record(db, collection.key, model, shares)
            masks.add(db, model, new)
        routing.send_on(
            db, job.key, collection.key, lease.stage, routing.note_unreadable(db, collection.key, lease, reasons)
        )
        ledger.finish(db, lease)
