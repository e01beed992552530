"""The tidying stage: once all files are read, settle what became of those that vanished."""

import os

from sqlalchemy import Connection

from sightword.catalog import collections, images, jobs, ledger, names, tags
from sightword.catalog.database import Row
from sightword.catalog.ledger import Lease
from sightword.images.folders import Absences
from sightword.ingestion.listing import set_presence
from sightword.library import Library
from sightword.vision.features.signature import same_picture


def run(library: Library, lease: Lease) -> None:
    with library.catalog.read() as db:
        job = jobs.get(db, lease.job)
        seen_again = names.of_images(db, jobs.images_with_outcome(db, job.key, "duplicate"))
        sources = job.request["sources"]
        missing = {name.key: name for path in sources for name in names.under(db, job.collection, path, "missing")}
        heirs = _heirs(db, job, {name.image for name in missing.values() if name.image})

    absences = Absences()
    vanished, moved = [], {}
    for named in seen_again.values():
        present = {name.key for name in named if len(named) == 1 or os.path.isfile(name.path)}
        inodes = {name.inode for name in named if name.key in present}
        for name in (name for name in named if present and name.key not in present):
            if name.inode in inodes or absences.is_removed(name.path, name.volume_depth):
                moved[name.key] = name
            elif name.state == "present":
                vanished.append(name)
    missing = {key: name for key, name in missing.items() if key not in moved}
    prunable = missing.values() if job.request["prune"] else []
    pruned = [name for name in prunable if absences.is_removed(name.path, name.volume_depth)]

    with library.catalog.write() as db:
        ledger.hold(db, lease)
        set_presence(db, job.collection, vanished, "missing")
        if heirs or moved or pruned:
            seq = collections.next_seq(db, job.collection)
            for source, heir in heirs:
                tags.carry_over(db, source, heir)
            removed = names.remove_unchanged(db, job.collection, [*moved.values(), *pruned])
            images.retire_nameless(db, seq, {*removed, *(heir for _, heir in heirs)})
        pruned_images = sum(bool(name.image) for name in pruned)
        jobs.count(db, job.key, {"moved": len(moved), "pruned": pruned_images})
        jobs.update(db, job.key, missing=sum(bool(name.image) for name in missing.values()) - pruned_images)
        ledger.finish(db, lease)


def _heirs(db: Connection, job: Row, vanished: set[int]) -> list[tuple[int, int]]:
    """Pairs of a vanished image with verdicts and a new one of the same picture: moved and rewritten at once."""
    pairs: list[tuple[int, int]] = []
    for old_keys, old_vectors in images.vectors(db, tags.judged(db, vanished)):
        for new_keys, new_vectors in images.vectors(db, jobs.images_with_outcome(db, job.key, "done")):
            old, new = (old_vectors @ new_vectors.T > 0.995).nonzero()
            pairs += zip(old_keys[old].tolist(), new_keys[new].tolist(), strict=True)
    rows = images.get(db, {key for pair in pairs for key in pair})
    return [(old, new) for old, new in pairs if same_picture(rows[old].signature, rows[new].signature)]
