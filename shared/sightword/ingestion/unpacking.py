"""The unpacking stage: store an archive's images as objects, and make an item of each entry."""

import shutil
import tempfile
from contextlib import ExitStack, suppress
from itertools import islice
from typing import Any, BinaryIO, cast

from sightword.catalog import collections, items, jobs, ledger, litter
from sightword.catalog.database import Row
from sightword.catalog.ledger import Lease
from sightword.images import archives, sidecars
from sightword.images.decoding import too_large
from sightword.images.folders import is_clutter
from sightword.images.formats import BadImage, NotAnImage, identify
from sightword.ingestion.reading import Reading
from sightword.library import Library

GROUP_FILES, GROUP_BYTES = 128, 64 * 2**20  # of entries that are stored and committed together


def run(library: Library, lease: Lease) -> None:
    """After a crash it goes on behind the last group that was committed."""
    with library.catalog.read() as db:
        collection = collections.get(db, jobs.get(db, lease.job).collection)
        held = items.in_batch(db, lease.batch)
    if not held:
        raise ledger.LeaseLost
    archive = Reading(held[0])
    with ExitStack() as stack:
        if file := archive.open(library, stack):
            _unpack(library, lease, collection, archive, file)

    with library.catalog.write() as db:
        ledger.hold(db, lease)
        if archive.problem:
            items.settle(db, lease.job, {archive.item: archive.problem})
        else:
            items.remove(db, [archive.item.key])
            litter.add(db, filter(None, [archive.item.object]))
        ledger.finish(db, lease)


def _unpack(library: Library, lease: Lease, collection: Row, archive: Reading, file: BinaryIO) -> None:
    unpacked = archive.item.unpacked
    beside = _sidecars(library, file)
    entries = islice(archives.entries(file, library.settings), unpacked, None)
    is_finished = False
    while not is_finished:
        rows: list[dict[str, Any]] = []
        with ExitStack() as stack:
            with archive.noting_errors(BadImage):
                for entry in entries:
                    rows.append(
                        _extract(library, archive.item.path, entry, stack) | beside.columns("/".join(entry.parts))
                    )
                    if len(rows) == GROUP_FILES or sum(row.get("size", 0) for row in rows) > GROUP_BYTES:
                        break
            is_finished = not rows or archive.problem is not None
            stored = [(row, row.pop("file")) for row in rows if "file" in row]
            for (row, _), key in zip(stored, library.reserve_originals(collection, len(stored)), strict=True):
                row["object"] = key
            library.side_by_side(lambda each: library.objects.put(each[0]["object"], each[1], each[0]["size"]), stored)
        unpacked += len(rows)
        with library.catalog.write() as db:
            ledger.hold(db, lease)
            litter.keep(db, (row["object"] for row, _ in stored))
            ledger.add_items(db, lease.job, rows)
            items.update(db, {archive.item.key: {"unpacked": unpacked}})


def _sidecars(library: Library, file: BinaryIO) -> sidecars.Loose:
    """A pass of its own, as a sidecar may come anywhere after its image."""
    found = sidecars.Loose()
    with suppress(BadImage):  # the second pass reports it
        for entry in archives.entries(file, library.settings):
            if entry.open and sidecars.is_sidecar(entry.parts[-1]) and not is_clutter(entry.parts):
                found.add("/".join(entry.parts), entry.open)
    return found


def _extract(library: Library, archive_path: str, entry: archives.Entry, stack: ExitStack) -> dict[str, Any]:
    row = {"kind": "upload", "path": "/".join([archive_path, *entry.parts]), "named": True}
    file = cast(BinaryIO, stack.enter_context(tempfile.SpooledTemporaryFile(2**19)))  # noqa: SIM115
    try:
        source = entry.open() if entry.open and not is_clutter(entry.parts) else None
        if source is None:
            raise NotAnImage("not an image")
        file.write(source.read(64))
        identify(file, entry.parts[-1])
        if reason := too_large(entry.size, library.settings):
            raise BadImage(reason)
        file.seek(0, 2)
        shutil.copyfileobj(source, file)
    except BadImage as error:
        return row | {"outcome": "skipped" if isinstance(error, NotAnImage) else "failed", "reason": str(error)}
    except archives.DAMAGE as error:
        if isinstance(error, OSError) and error.errno:  # our own disk, not the archive
            raise
        return row | {"outcome": "failed", "reason": f"cannot be unpacked: {error}"}
    size = file.tell()
    file.seek(0)
    return row | {"file": file, "size": size}
