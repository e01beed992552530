"""Finding copies. Each image is looked at once, and only beside those that share one of its hashes."""

import functools
import io
from collections.abc import Iterator

from PIL import Image

from sightword.catalog import collections, images, jobs, ledger, names, records, tags, twins
from sightword.catalog.database import Row, chunks
from sightword.catalog.ledger import Lease
from sightword.curation import viewing
from sightword.errors import Invalid, NotFound
from sightword.images.formats import BadImage
from sightword.library import Library
from sightword.lookup import resolve_all
from sightword.schemas import Duplicate, DuplicateGroup, Duplicates, Reference, Spellings
from sightword.vision.arrays import best
from sightword.vision.retrieval import twins as likeness

MOST_VERIFIED = 5  # of an image's nearest; a group holds together through any of them
IN_A_COMMIT = 2500  # images; their hashes are scattered, so each commit writes much of the index again


def submit(library: Library, collection_name: str, owner: str | None) -> int:
    with library.catalog.write() as db:
        job = jobs.create(db, collections.named(db, collection_name).key, {"sources": []}, task="match", owner=owner)
        ledger.advance(db, job.key, found_files=True)
        return int(job.key)


def run(library: Library, lease: Lease) -> None:
    """The matching stage."""
    with library.catalog.read() as db:
        collection = collections.get(db, jobs.get(db, lease.job).collection)
        keys = twins.unhashed(db, collection.key)
    for done, some in enumerate(chunks(keys, IN_A_COMMIT)):
        with library.catalog.read() as db:
            rows = images.get(db, some)
            bands = dict(
                zip(some, likeness.bands(likeness.sketches([rows[k].signature for k in some])).tolist(), strict=True)
            )
            buckets = twins.buckets(db, collection.key, {band for each in bands.values() for band in each})
            candidates = {}
            for key in some:
                candidates[key] = {
                    other for band in bands[key] for other in buckets[band][-twins.MOST_IN_A_BUCKET :]
                } - {key}
                for band in bands[key]:
                    buckets[band].append(key)
            rows |= images.get(db, set().union(*candidates.values()) - rows.keys())
        pairs = list(_verified(library, collection, rows, candidates))
        with library.catalog.write() as db:
            jobs.update(db, ledger.hold(db, lease).key, step="comparing", progress=IN_A_COMMIT * done / len(keys))
            collections.lock(db, collection.key)
            twins.record(db, collection.key, bands, pairs)
    with library.catalog.write() as db:
        jobs.update(db, ledger.hold(db, lease).key, step=None, progress=1)
        ledger.finish(db, lease)


def _verified(
    library: Library, collection: Row, rows: dict[int, Row], candidates: dict[int, set[int]]
) -> Iterator[tuple[int, int]]:
    @functools.lru_cache(200)
    def picture(key: int) -> Image.Image | None:
        try:
            return Image.open(io.BytesIO(viewing.thumbnail(library, collection.name, Spellings(id=rows[key].id))))
        except (NotFound, BadImage):
            return None

    for key, others in candidates.items():
        size = (rows[key].width, rows[key].height)
        alike = [
            n
            for n in sorted(others)
            if rows[n].state == "live" and likeness.have_one_shape(size, (rows[n].width, rows[n].height))
        ]
        if alike:
            sketches = likeness.sketches([rows[each].signature for each in (key, *alike)])
            errors = likeness.sketch_errors(sketches[0], sketches[1:])
            for other in (alike[n] for n in best(-errors, MOST_VERIFIED) if errors[n] < likeness.MOST_SKETCH_ERROR):
                first, second = picture(key), picture(other)
                if first and second and likeness.detail_error(first, second) < likeness.MOST_DETAIL_ERROR:
                    yield key, other


def page(library: Library, collection_name: str, cursor: int | None, limit: int) -> Duplicates:
    """The one to keep is there, and has the most pixels; then people's tags; then the largest file."""
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name).key
        later = [group for group in twins.groups(db, collection) if group[0] > (cursor or 0)]
        keys = [key for group in later[:limit] for key in group]
        rows, named, judged = images.get(db, keys), names.of_images(db, keys), tags.judged(db, keys)
        hits = records.hits_by_key(db, dict.fromkeys(keys, 1))
        result = Duplicates(
            groups=[],
            cursor=str(later[limit - 1][0]) if later[limit:] else None,
            pending=twins.count_unhashed(db, collection),
        )
    sizes = {key: max(name.size or 0 for name in named[key]) for key in keys}
    for group in later[:limit]:
        group.sort(
            key=lambda k: (not hits[k].missing, rows[k].width * rows[k].height, k in judged, sizes[k], -k), reverse=True
        )
        members = [Duplicate(**dict(hits[k]), bytes=sizes[k] or None) for k in group]
        result.groups.append(DuplicateGroup(keep=members[0].id, images=members))
    return result


def tell_apart(library: Library, collection_name: str, references: list[Reference]) -> None:
    with library.catalog.write() as db:
        collection = collections.named(db, collection_name).key
        collections.lock(db, collection)
        if not 2 <= len(keys := {key for key, _ in resolve_all(db, collection, references)}) <= 200:
            raise Invalid("Name 2 to 200 different images that are not duplicates of one another.")
        twins.tell_apart(db, collection, keys)
