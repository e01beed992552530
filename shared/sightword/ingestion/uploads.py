"""Taking uploads in. A request's files are all stored before any row names them, so it is accepted whole or not."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, BinaryIO

from sqlalchemy import Connection

from sightword import naming
from sightword.catalog import collections, images, items, jobs, ledger, litter, names
from sightword.catalog.database import Row
from sightword.errors import Conflict, Invalid
from sightword.images import sidecars
from sightword.images.archives import is_archive
from sightword.images.decoding import admit, too_large
from sightword.images.formats import BadImage, NotAnImage
from sightword.ingestion import submission
from sightword.ingestion.reading import Reading
from sightword.ingestion.registration import register
from sightword.library import Library
from sightword.schemas import ClientFailure, ClientFile, KnownName, Report, Wanted


@dataclass(frozen=True)
class Upload:
    name: str
    size: int
    id: str
    open: Callable[[], BinaryIO]


def accept(
    library: Library, collection_name: str, uploads: list[Upload], refs: list[str], token: str | None, dataset: bool
) -> int:
    """Make a job of one request's files, and return its key. An empty ref is none."""
    if not uploads:
        raise Invalid("Send at least one file, in a multipart field named `files`.")
    if refs and len(refs) != len(uploads):
        raise Invalid(f"There are {len(uploads)} files and {len(refs)} refs. Give one ref for each file, in order.")
    if repeated := [ref for ref, count in Counter(filter(None, refs)).items() if count > 1]:
        raise Invalid(f"The ref {repeated[0]} is given to more than one file.")
    rows = []
    beside = sidecars.Loose(upload.name for upload in uploads)
    for upload in (upload for upload in uploads if sidecars.is_sidecar(upload.name)):
        beside.add(upload.name, upload.open)
    for upload, ref in zip(uploads, refs or [""] * len(uploads), strict=True):
        row = _examine(library, upload, upload.name, named=True) | beside.columns(upload.name)
        if ref and "unpacked" in row:
            raise Invalid(f"{upload.name} is an archive, and a ref names one image.")
        rows.append(row | ({"ref": ref, "name": naming.for_ref(ref)} if ref else {}))

    collection = library.ensure_collection(collection_name)
    if dataset:
        with library.catalog.write() as db:
            collection = collections.use_dataset(db, collection)
    fingerprint = hashlib.sha256(repr([refs, [(each.name, each.id) for each in uploads]]).encode()).hexdigest()
    with library.catalog.read() as db:
        if earlier := submission.replayed(db, collection.key, token, fingerprint):
            return earlier
    stored = _store(library, collection, uploads, rows)

    def create() -> Row:
        job = jobs.create(db, collection.key, {"sources": []}, task="dataset" if dataset else "ingest")
        litter.keep(db, stored)
        ledger.add_items(db, job.key, rows)
        ledger.advance(db, job.key, found_files=True)
        return job

    with library.catalog.write() as db:
        return submission.once(db, collection.key, token, fingerprint, create)


def _examine(library: Library, upload: Upload, path: str, *, named: bool) -> dict[str, Any]:
    """An item's columns. What is plainly no image is settled here, and never stored."""
    row = {"kind": "upload", "path": path, "named": named}
    with upload.open() as file:
        if named and is_archive(path, file.read(512)):
            return row | {"unpacked": 0}
        try:
            admit(file, path, library.settings)
        except BadImage as error:
            return row | {"outcome": "skipped" if isinstance(error, NotAnImage) else "failed", "reason": str(error)}
    return row


def _store(library: Library, collection: Row, uploads: list[Upload], rows: list[dict[str, Any]]) -> list[str]:
    """Even known bytes are stored: their image may be deleted before a worker gets to them."""
    wanted = [(upload, row) for upload, row in zip(uploads, rows, strict=True) if "outcome" not in row]
    keys = library.reserve_originals(collection, len(wanted))
    for (_, row), key in zip(wanted, keys, strict=True):
        row["object"] = key

    def put(each: tuple[Upload, dict[str, Any]]) -> None:
        with each[0].open() as file:
            library.objects.put(each[1]["object"], file, each[0].size)

    library.side_by_side(put, wanted)
    return keys


def _open_job(library: Library, db: Connection, job_key: int) -> tuple[Row, ledger.Lease]:
    job = jobs.get(db, job_key, lock=True)
    lease = ledger.upload_lease(db, job.key)
    if lease is None:
        raise Conflict(f"Job {job.id} takes no more files. {job.error or ''}".strip())
    ledger.renew(db, lease, submission.UPLOAD_LEASES * library.settings.lease_seconds)
    return job, lease


def _client_columns(job: Row, file: ClientFile) -> dict[str, Any]:
    columns = file.model_dump(exclude={"id"}) | {"sidecar": file.sidecar and file.sidecar.compact()}
    return columns | {"kind": "upload", "name": naming.for_path(job.request["host"], file.path)}


def _new(db: Connection, job: Row, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Leave out what an earlier try of the same request has added."""
    taken = items.names_taken(db, job.key, (row["name"] for row in rows))
    return list({row["name"]: row for row in rows if row["name"] not in taken}.values())


def add_to_job(library: Library, job_key: int, uploads: list[Upload], files: list[ClientFile]) -> None:
    """Take some of the files that a client is sending from its folders."""
    if len(files) != len(uploads):
        raise Invalid("The field `details` needs one entry for each file.")
    with library.catalog.write() as db:
        job, _ = _open_job(library, db, job_key)
        collection = collections.get(db, job.collection)
    rows = [
        _examine(library, upload, file.path, named=file.named) | _client_columns(job, file)
        for upload, file in zip(uploads, files, strict=True)
    ]
    _store(library, collection, uploads, rows)
    with library.catalog.write() as db:
        _open_job(library, db, job_key)
        rows = _new(db, job, rows)
        litter.keep(db, (row["object"] for row in rows if "object" in row))
        ledger.add_items(db, job.key, rows)


def report(library: Library, job_key: int, news: Report) -> Wanted:
    """Take a client's word on its files."""
    with library.catalog.write() as db:
        if news.last and not jobs.get(db, job_key, lock=True).uploading:  # the answer to the first try was lost
            return Wanted()
        job, lease = _open_job(library, db, job_key)
        host = job.request["host"]
        if news.unread:
            jobs.set_unread(db, job, dict(news.unread))
        # An image past the limit is refused before it is sent. An archive has no id, and no such limit.
        refused = {o.path: reason for o in news.offers if o.id and (reason := too_large(o.size, library.settings))}
        offers = [offer for offer in news.offers if offer.path not in refused]
        failed = [
            {"kind": "upload", "name": naming.for_path(host, each.path), "outcome": "failed", **each.model_dump()}
            for each in (*news.failures, *(ClientFailure(path=path, reason=why) for path, why in refused.items()))
        ]
        items.add(db, job.key, _new(db, job, failed))
        states = {naming.for_path(host, path): state for path, state in news.states.items()}
        names.set_presence(
            db, job.collection, {n: states[n.name] for n in names.at(db, job.collection, states).values()}
        )
        wanted = _name_known(db, job, offers) if offers else Wanted()
        if news.last:
            jobs.update(db, job.key, uploading=False)
            ledger.finish(db, lease)
    return wanted


def _name_known(db: Connection, job: Row, offers: list[ClientFile]) -> Wanted:
    """Under the collection's lock, so that no image can be deleted between the look and the naming."""
    collections.lock(db, job.collection)
    known = images.latest_by_id(db, job.collection, {offer.id for offer in offers if offer.id})

    def is_known(offer: ClientFile) -> bool:
        image = known.get(offer.id or "")
        is_stored = image is not None and image.state == "live" and image.original is not None
        return is_stored or (image is not None and image.state == "deleted" and not offer.named)

    ids = {offer.path: offer.id for offer in offers if is_known(offer)}
    older = names.of_images(db, {known[id].key for id in ids.values() if id}).values()
    on_host = naming.for_path(job.request["host"], "")
    twins = [KnownName(**name._asdict()) for named in older for name in named if name.name.startswith(on_host)]
    if rows := _new(db, job, [_client_columns(job, offer) for offer in offers if offer.path in ids]):
        batch = ledger.enqueue(db, job.key, "features")
        items.add(db, job.key, [row | {"batch": batch} for row in rows])
        register(db, job.key, job.collection, [Reading(item, id=ids[item.path]) for item in items.in_batch(db, batch)])
        ledger.finish(db, ledger.Lease(batch, 0, job.key, job.id, "features", suspect=False))
    return Wanted(paths=[offer.path for offer in offers if offer.path not in ids], twins=twins)
