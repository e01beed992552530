"""Where an image goes next. It is decided at each commit, from the results that the image still lacks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

from sqlalchemy import Connection

from sightword.catalog import collections, images, items, jobs, ledger, models
from sightword.catalog.database import Row, chunks

BATCH_SIZES = {"extraction": 16, "annotation": 1000, "segmentation": 8, "wording": 200}  # in the order of the stages
SNAPSHOT_EVERY = 5000  # images of one job, so that searches stay quick during a long ingest

T = TypeVar("T")


def stage_for(work: Row) -> str:
    """Takes a row of `models.outstanding`."""
    if work.kind == "segmenter":
        return "segmentation"
    return "extraction" if not work.has_features else "wording" if work.kind == "vocabulary" else "annotation"


def wanted(db: Connection, collection: int, keys: list[int], stage: str) -> dict[Row, list[int]]:
    """The versions that this stage applies, each with those of the images that lack its result."""
    versions, lacking = {model.key: model for model in models.every(db, collection)}, defaultdict(list)
    for work in models.outstanding(db, collection, keys):
        if stage_for(work) == stage:
            lacking[versions[work.model]].append(work.image)
    return lacking


def still_wanted(
    db: Connection, collection: int, keys: list[int], found: Mapping[int, Mapping[int, T]]
) -> dict[int, dict[int, T]]:
    """Open the commit of results, by model and image. Returns those to store: an image may have been deleted
    meanwhile, or done by another job."""
    seq, new = collections.next_seq(db, collection), defaultdict[int, dict[int, T]](dict)
    for work in models.outstanding(db, collection, keys):
        if work.image in found.get(work.model, ()):
            new[work.model][work.image] = found[work.model][work.image]
    active = (model.key for model in models.every(db, collection) if model.state == "active")
    images.touch(db, seq, {image for model in active for image in new.get(model, ())})
    return new


def note_unreadable(db: Connection, collection: int, lease: ledger.Lease, reasons: Mapping[int, str]) -> list[Row]:
    """Give up this stage's work on those images. Returns the batch's items."""
    if reasons:
        own = images.get(db, reasons).values()  # and not the dataset's
        stuck = models.outstanding(db, collection, [image.key for image in own if image.collection == collection])
        models.record_failures(db, (work for work in stuck if stage_for(work) == lease.stage))
        held = items.in_batch(db, lease.batch)
        items.update(db, {item.key: {"reason": reasons[item.image]} for item in held if item.image in reasons})
    return items.in_batch(db, lease.batch)


def send_on(db: Connection, job: int, collection: int, stage: str | None, held: Sequence[Row]) -> None:
    """Move items from `stage` to their next, or settle them. Call it under the collection's lock.

    As a version becomes pending under that lock too, every image is either sent to it here or found by its backfill.
    """
    needs = defaultdict(set)
    for work in models.outstanding(db, collection, [item.image for item in held]):
        needs[work.image].add(stage_for(work))
    bound = defaultdict(list)
    for item in held:
        bound[next((each for each in BATCH_SIZES if each in needs[item.image]), None)].append(item)
    if stage:
        ledger.count_waiting(db, job, stage, held, -1)
    settle(db, job, finished := bound.pop(None, []))
    if (
        finished
        and (now := jobs.get(db, job)).task == "ingest"
        and now.done % SNAPSHOT_EVERY < min(len(finished), now.done)
    ):
        ledger.enqueue(db, job, "indexing")
    for next_stage, group in bound.items():
        assert next_stage
        ledger.count_waiting(db, job, next_stage, group)
        for some in chunks(group, BATCH_SIZES[next_stage]):
            items.put_in_batch(db, [item.key for item in some], ledger.enqueue(db, job, next_stage))


def settle(db: Connection, job: int, held: Sequence[Row]) -> None:
    """An item has a reason if its original could not be read on the way."""
    if held:
        outcomes = {item: items.Outcome("failed" if item.reason else "done", item.image, item.reason) for item in held}
        items.settle(db, job, outcomes)
