"""Listing, activating, deactivating and deleting models."""

import json
from contextlib import suppress

from sightword.catalog import collections, jobs, ledger, models
from sightword.catalog.database import Row
from sightword.catalog.ledger import Lease
from sightword.errors import Conflict, Outage
from sightword.ingestion.submission import Sender
from sightword.library import Library
from sightword.models.default_tagger import MODEL
from sightword.schemas import FINAL_STATES, Backlog, Model


def _describe(model: Row) -> Model:
    columns = {name: getattr(model, name) for name in ("name", "version", "kind", "method")}
    return Model(
        **json.loads(model.facts or "{}"), **columns, active=model.state == "active", pending=model.state == "pending"
    )


def listed(library: Library, collection_name: str) -> list[Model]:
    with library.catalog.read() as db:
        if collection := collections.find(db, collection_name):
            return list(map(_describe, models.every(db, collection.key)))
    return [Model(**MODEL, version=1, active=True)]


def get(library: Library, collection_name: str, name: str) -> Model:
    with library.catalog.read() as db:
        return _describe(models.named(db, collections.named(db, collection_name).key, name))


def backlog(library: Library, collection_name: str, name: str) -> Backlog:
    with library.catalog.read() as db:
        lacking, described = models.count_backlog(
            db, models.named(db, collections.named(db, collection_name).key, name)
        )
    return Backlog(images=lacking, originals=lacking - described)


def activate(library: Library, collection_name: str, name: str, sender: Sender) -> int:
    """Returns the key of the job that backfills the version. The one in service goes on serving until that ends."""
    originals = backlog(library, collection_name, name).originals
    with library.catalog.write() as db:
        collection = collections.named(db, collection_name)
        collections.lock(db, collection.key)
        model = models.named(db, collection.key, name)
        if model.state == "pending":
            return int(model.job)
        request = {"sources": [], "originals": originals, "kind": model.kind}
        job = jobs.create(db, collection.key, request, task="activate", model=models.title(model), owner=sender.owner)
        models.begin_activation(db, model, job.key)
        ledger.advance(db, job.key, found_files=False)
    _cancel_overtaken(library, collection.key)
    return int(job.key)


def take_over(library: Library, lease: Lease) -> None:
    """The last stage of an activation. Any image that still lacks a result is on its way to one in another job."""
    with library.catalog.write() as db:
        job = ledger.hold(db, lease)
        collections.lock(db, job.collection)
        model = models.named(db, job.collection, job.model)
        if model.state == "stored":
            raise Conflict(f"{job.model} was deactivated, or another version was activated meanwhile.")
        if model.state == "pending":
            models.take_over(db, model)
        ledger.finish(db, lease)


def withdraw(library: Library, collection_name: str, name: str, state: str) -> list[Model]:
    """Make NAME@VERSION `stored` or `deleted`. A bare NAME deactivates any version, and deletes the newest."""
    with library.catalog.write() as db:
        collection = collections.named(db, collection_name).key
        collections.lock(db, collection)
        chosen = models.versions(db, collection, name)
        if state == "deleted" and not (chosen := chosen[-1:])[0].object:
            raise Conflict("The built-in tagger cannot be deleted. `sightword models deactivate default` turns it off.")
        if state == "deleted" and chosen[0].state == "active":
            raise Conflict(f"{models.title(chosen[0])} is active. Deactivate it first.")
        models.withdraw(db, chosen, state)
    _cancel_overtaken(library, collection)
    with suppress(Outage):
        library.sweep()
    return [_describe(model).model_copy(update={"active": False, "pending": False}) for model in chosen]


def _cancel_overtaken(library: Library, collection: int) -> None:
    """Stop the activations whose versions are no longer wanted. Apart, as a job is locked before its collection."""
    with library.catalog.read() as db:
        wanted = {models.title(model) for model in models.every(db, collection) if model.state in models.WANTED}
        mine = [job for job in jobs.unfinished(db) if (job.collection, job.task) == (collection, "activate")]
    for job in (job for job in mine if job.model not in wanted):
        with library.catalog.write() as db:
            if jobs.get(db, job.key, lock=True).state not in FINAL_STATES:
                ledger.stop(db, job.key, "cancelled", f"{job.model} was withdrawn, or another version was activated.")
