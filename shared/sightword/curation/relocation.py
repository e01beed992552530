"""Following originals to another folder, without reading them. The client looks at the files; see `client.moving`."""

from typing import Any

from sightword import naming
from sightword.catalog import collections, images, names, tags
from sightword.catalog.database import Row
from sightword.library import Library
from sightword.schemas import Move, RelocateRequest, Relocation
from sightword.vision.features.signature import same_picture


def relocate(library: Library, collection_name: str, request: RelocateRequest) -> Relocation:
    wanted = {naming.for_path(request.host, move.old): move for move in request.moves if move.old != move.new}
    with library.catalog.write() as db:
        collection = collections.named(db, collection_name).key
        seq = collections.next_seq(db, collection)
        movable = (name for name in names.at(db, collection, wanted).values() if name.kind != "object" and not name.ref)
        moves = {name: _columns(name, wanted[name.name], request.host) for name in movable}
        moves = dict({columns["name"]: (name, columns) for name, columns in moves.items()}.values())

        # The new folder may have been ingested already. Its names then stand, and inherit what people did.
        there = names.at(db, collection, (columns["name"] for columns in moves.values()))
        taken = {name: there[columns["name"]] for name, columns in moves.items() if columns["name"] in there}
        pictures = images.get(db, {name.image for pair in taken.items() for name in pair if name.image})
        superseded = []
        for name, heir in taken.items():
            if name.image == heir.image:
                superseded.append(name)
            elif name.image and heir.image and same_picture(*(pictures[n.image].signature for n in (name, heir))):
                tags.carry_over(db, name.image, heir.image)
                superseded.append(name)
        names.remove(db, (name.key for name in superseded))
        names.update(db, {name.key: columns for name, columns in moves.items() if name not in taken})
        images.retire_nameless(db, seq, {name.image for name in (*moves, *taken.values()) if name.image})

    followed = [name for name in (*(moves.keys() - taken), *superseded) if name.image and name.state != "deleted"]
    return Relocation(relocated=len(followed), missing=sum(not wanted[name.name].file for name in followed))


def _columns(name: Row, move: Move, host: str | None) -> dict[str, Any]:
    """A file with the old size and date is taken for unchanged. Any other is read by the next ingest."""
    file = move.file or name
    is_unchanged = (file.size, file.modified_ns) == (name.size, name.modified_ns)
    return {
        "name": naming.for_path(host, move.new),
        "path": move.new,
        "state": "deleted" if name.state == "deleted" else "present" if move.file else "missing",
        "changed_ns": file.changed_ns if is_unchanged else name.changed_ns,
        "inode": file.inode,
        "volume_depth": file.volume_depth,
    }
