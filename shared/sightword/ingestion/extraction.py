"""The extraction stage: read originals again, for features other than the embedding."""

import io
import secrets
from collections import defaultdict
from typing import Any

import numpy as np

from sightword import samples
from sightword.catalog import collections, features, images, items, jobs, ledger, litter, models, names
from sightword.catalog.database import Row
from sightword.catalog.ledger import Lease
from sightword.errors import NotFound
from sightword.images.decoding import decode
from sightword.images.formats import BadImage
from sightword.ingestion import routing
from sightword.library import Library
from sightword.lookup import open_original
from sightword.models import methods
from sightword.vision.arrays import Pixels


def pixels_of(library: Library, twins: list[Row], side: int) -> Pixels:
    """From the first of the images, which have the same bytes, whose original can be read. Raises `BadImage`."""
    with library.catalog.read() as db:
        named = names.of_images(db, (image.key for image in twins))
    for image in twins:
        try:
            with open_original(library, image, named[image.key]) as file:
                return np.asarray(decode(file, named[image.key][0].path, library.settings, side=side).picture)
        except (NotFound, FileNotFoundError, IndexError):
            continue
    raise BadImage("its original has vanished or changed")


def run(library: Library, lease: Lease) -> None:
    with library.catalog.read() as db:
        job = jobs.get(db, lease.job)
        collection = collections.get(db, job.collection)
        family = collections.family(db, collection)
        held = items.in_batch(db, lease.batch)
        rows = {
            key: image for key, image in images.get(db, (item.image for item in held)).items() if image.state == "live"
        }
        twins = images.live_by_id(db, family, (image.id for image in rows.values()))
        makers = defaultdict(set)
        if "maker" in job.request:  # for training or evaluation
            makers[job.request["maker"]] = rows.keys() - features.present(db, job.request["maker"], rows)
        else:
            for work in models.outstanding(db, collection.key, list(rows)):
                if routing.stage_for(work) == lease.stage:
                    makers[work.maker].add(work.image)
        kept = {
            maker: features.get(db, maker, (row.key for each in twins.values() for row in each)) for maker in makers
        }

    folders = {each.key: each.folder for each in family}
    made: list[dict[str, Any]] = []
    reasons = {}
    for key, image in rows.items():
        decoded: dict[int, Pixels] = {}
        for maker in (maker for maker in makers if key in makers[maker]):
            if known := [kept[maker][twin.key] for twin in twins[image.id] if twin.key in kept[maker]]:
                data = samples.packed(library, known[0])
            else:
                extract = methods.extractor(maker)
                try:
                    if extract.side not in decoded:
                        decoded[extract.side] = pixels_of(library, twins[image.id], extract.side)
                except BadImage as error:
                    reasons[key] = str(error)
                    break
                data = samples.pack(extract(decoded[extract.side]))
            place = f"{folders[image.collection]}/features/{key // 4096}/{key}-{secrets.token_hex(4)}.v1"
            made.append(
                {"image": key, "maker": maker, "data": data, "object": place if data[samples.MOST_IN_A_ROW :] else None}
            )
    objects = _store(library, made)

    with library.catalog.write() as db:
        ledger.hold(db, lease)
        for each in family:
            collections.lock(db, each.key)
        live = {key for key, image in images.get(db, rows).items() if image.state == "live"}
        taken = {maker: features.present(db, maker, rows) for maker in makers}
        new = [row for row in made if row["image"] in live - taken[row["maker"]]]
        features.add(db, new)
        litter.keep(db, objects & {row["object"] for row in new})
        held = routing.note_unreadable(db, collection.key, lease, reasons)
        if "maker" in job.request:
            routing.settle(db, job.key, held)
        else:
            routing.send_on(db, job.key, collection.key, lease.stage, held)
        ledger.finish(db, lease)


def _store(library: Library, rows: list[dict[str, Any]]) -> set[str]:
    """Move the bulky ones' data to their objects, which are swept unless the commit keeps them."""
    bulky = {row["object"]: row["data"] for row in rows if row["object"]}
    if bulky:
        with library.catalog.write() as db:
            litter.add(db, bulky, litter.UNCLAIMED_SECONDS)
        library.side_by_side(lambda key: library.objects.put(key, io.BytesIO(bulky[key]), len(bulky[key])), bulky)
    for row in rows:
        row["data"] = None if row["object"] else row["data"]
    return set(bulky)
