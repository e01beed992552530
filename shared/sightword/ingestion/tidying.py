"""The tidying stage: once all files are read, settle what became of those that vanished."""

from sqlalchemy import Connection

from sightword import naming
from sightword.catalog import collections, images, items, jobs, ledger, names, tags
from sightword.catalog.database import Row, chunks
from sightword.catalog.ledger import Lease
from sightword.images.folders import Absences
from sightword.library import Library
from sightword.vision.features.signature import same_picture


def run(library: Library, lease: Lease) -> None:
    with library.catalog.read() as db:
        job = jobs.get(db, lease.job)
        roots = [naming.for_path(job.request.get("host"), source) for source in job.request["sources"]]
        missing = {name for root in roots for name in names.under(db, job.collection, root, names.VANISHED)}
        heirs = _heirs(db, job, {name.image for name in missing if name.image})
        moved, vanished = _moves(db, job)
    missing -= moved
    pruned = {name for name in missing if name.state == "removed" and job.request["prune"]}

    with library.catalog.write() as db:
        ledger.hold(db, lease)
        names.set_presence(db, job.collection, dict.fromkeys(vanished, "missing"))
        if heirs or moved or pruned:
            seq = collections.next_seq(db, job.collection)
            for source, heir in heirs:
                tags.carry_over(db, source, heir)
            removed = names.unchanged(db, job.collection, [*moved, *pruned])
            names.remove(db, (name.key for name in removed))
            images.retire_nameless(db, seq, {*(n.image for n in removed if n.image), *(heir for _, heir in heirs)})
        jobs.count(db, job.key, {"moved": len(moved), "pruned": sum(bool(name.image) for name in pruned)})
        jobs.update(db, job.key, missing=sum(bool(name.image) for name in missing - pruned))
        ledger.finish(db, lease)


def _moves(db: Connection, job: Row) -> tuple[set[Row], list[Row]]:
    """Of the older names of images that were just seen again: those that they moved from, and those out of reach."""
    absences = Absences()
    moved, vanished = set(), []
    for some in chunks(items.images_read(db, job.key, "duplicate")):
        for named in (named for named in names.of_images(db, some).values() if named[1:]):
            states = {n: absences.state(n.path, n.volume_depth) if n.kind == "file" else n.state for n in named}
            inodes = {name.inode for name in named if states[name] == "present"}
            for name in (name for name in named if inodes and states[name] != "present"):
                if states[name] == "removed" or (name.inode and name.inode in inodes):
                    moved.add(name)
                else:
                    vanished.append(name)
    return moved, vanished


def _heirs(db: Connection, job: Row, vanished: set[int]) -> list[tuple[int, int]]:
    """Pairs of a vanished image with verdicts and a new one of the same picture: moved and rewritten at once."""
    pairs: list[tuple[int, int]] = []
    for old_keys, old_vectors in images.vectors(db, tags.judged(db, vanished)):
        for new_keys, new_vectors in images.vectors(db, items.images_read(db, job.key, "done")):
            old, new = (old_vectors @ new_vectors.T > 0.995).nonzero()
            pairs += zip(old_keys[old].tolist(), new_keys[new].tolist(), strict=True)
    rows = images.get(db, {key for pair in pairs for key in pair})
    return [(old, new) for old, new in pairs if same_picture(rows[old].signature, rows[new].signature)]
