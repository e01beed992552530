"""The listing stage: go through a job's folders, prefixes and manifests, and batch the files that need reading."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from sightword import naming
from sightword.catalog import items, jobs, ledger, names
from sightword.catalog.database import Row, chunks
from sightword.catalog.ledger import Lease
from sightword.datasets import manifests
from sightword.errors import Forbidden
from sightword.images.archives import is_archive
from sightword.images.folders import Absences, Found, needs_reading, unread_counts, walk
from sightword.library import Library


def listed_sources(request: dict[str, Any]) -> list[str]:
    """Those that a worker goes through. A client on another host goes through its own files."""
    return [source for source in request["sources"] if naming.is_bucket(source) or not request.get("host")]


def run(library: Library, lease: Lease) -> None:
    """Safe to run again after a crash: files with an item are passed over, and the rest are counted anew."""
    with library.catalog.read() as db:
        job = jobs.get(db, lease.job)
    sources = listed_sources(job.request)
    local = [source for source in sources if not naming.is_bucket(source)]
    walks = [(local, walk(local, avoid=library.own_paths()))] if local else []
    for source in (source for source in sources if naming.is_bucket(source)):
        walks.append(
            ([], _manifest(library, job, source))
            if manifests.is_manifest(source)
            else ([source], library.buckets.walk(source))
        )

    unread: Counter[str] = Counter()
    for roots, found in walks:
        seen: set[int] = set()
        is_empty = True
        for files in chunks(found):
            is_empty = is_empty and not any(file.stamp for file in files)
            with library.catalog.write() as db:
                job = ledger.hold(db, lease)
                _sort_out(db, job, files, seen, unread)
                if local:
                    jobs.set_unread(db, job, unread)
        _mark_unseen(library, lease, job, roots, seen, is_empty)
    with library.catalog.write() as db:
        ledger.hold(db, lease)
        ledger.finish(db, lease)


def _name(file: Found) -> str:
    if file.problem:  # several bad rows of a manifest may have one path
        return f"{file.path}: {file.problem}"[-500:]
    return naming.for_ref(file.ref) if file.ref else file.path


def _manifest(library: Library, job: Row, source: str) -> Iterator[Found]:
    """Only the objects of known names are looked at, to see whether they have changed."""

    def examine(file: Found, is_known: bool) -> Found:
        try:
            library.buckets.locate(file.path)
            return replace(file, stamp=library.buckets.stamp(file.path)) if is_known else file
        except Forbidden as error:
            return replace(file, problem=str(error))
        except OSError:  # the features stage gives the reason
            return file

    refs: set[int] = set()
    for files in chunks(manifests.files(library.buckets, source)):
        for place, file in enumerate(files):
            if file.ref and hash(file.ref) in refs:
                files[place] = replace(file, ref=None, problem=f"an earlier row of the manifest has the ref {file.ref}")
            refs.add(hash(file.ref))
        with library.catalog.read() as db:
            known = names.at(db, job.collection, map(_name, files))
        yield from library.side_by_side(lambda file: examine(file, _name(file) in known), files)  # noqa: B023


def _sort_out(db: Connection, job: Row, files: list[Found], seen: set[int], unread: Counter[str]) -> None:
    by_name = {_name(file): file for file in files}
    known = names.at(db, job.collection, by_name)
    seen.update(name.key for name in known.values())
    already_listed = items.names_taken(db, job.key, by_name)
    rows: list[dict[str, Any]] = []
    present: dict[Row, str] = {}
    for key, file in ((key, file) for key, file in by_name.items() if key not in already_listed):
        name = known.get(key) if file.stamp else None
        kind = "object" if naming.is_bucket(file.path) else "file"
        row = {"kind": kind, "name": key, "path": file.path, "ref": file.ref, "named": file.named}
        if file.problem:
            rows.append(row | {"outcome": "failed", "reason": file.problem})
        elif file.named and is_archive(file.path):
            rows.append(row | {"unpacked": 0})
        elif file.stamp and needs_reading(file, name):
            rows.append(row | {"volume_depth": file.volume_depth, "sidecar_stamp": file.sidecar_stamp})
        else:
            present |= {name: "present"} if name else {}
            _, outcome, *excluded = counters = unread_counts(name)
            if kind == "file":  # a nightly scan of a large folder would fill the catalog with these
                unread.update(counters)
            else:
                image = None if excluded or not name else name.image
                reason = "a person deleted it" if excluded else "unchanged" if image else "not an image"
                rows.append(row | {"outcome": outcome, "image": image, "reason": reason})
                jobs.count(db, job.key, Counter(excluded))
    names.set_presence(db, job.collection, present)
    ledger.add_items(db, job.key, rows)


def _mark_unseen(library: Library, lease: Lease, job: Row, roots: list[str], seen: set[int], is_empty: bool) -> None:
    with library.catalog.read() as db:
        unseen = [name for root in roots for name in names.under(db, job.collection, root) if name.key not in seen]
    absences = Absences()
    in_bucket = "missing" if is_empty else "removed"
    states = {n: absences.state(n.path, n.volume_depth) if n.kind == "file" else in_bucket for n in unseen}
    for some in chunks(states):
        with library.catalog.write() as db:
            ledger.hold(db, lease)
            names.set_presence(db, job.collection, {name: states[name] for name in some})
