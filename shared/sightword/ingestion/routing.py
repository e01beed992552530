"""Where an image goes next. It is decided at each commit, from the results that the image still lacks."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection

from sightword.catalog import items, ledger, models
from sightword.catalog.database import Row, chunks

BATCH_SIZES = {"extraction": 16, "annotation": 1000}  # in the order in which they are passed


def stage_for(work: Row) -> str:
    """Takes a row of `models.outstanding`."""
    return "annotation" if work.has_features else "extraction"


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
    settle(db, job, bound.pop(None, []))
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
