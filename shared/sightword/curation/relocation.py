"""Following originals to another folder, without reading them."""

import os
from typing import Any

from sightword.catalog import collections, images, names, tags
from sightword.catalog.database import Row
from sightword.errors import Invalid, NotFound
from sightword.images.folders import Stamp, canonical, inode, volume_depth
from sightword.library import Library
from sightword.schemas import Relocation
from sightword.vision.features.signature import same_picture

_COLUMNS = ("state", "changed_ns", "inode", "volume_depth")


def relocate(library: Library, collection_name: str, old: str, new: str) -> Relocation:
    new = canonical(new)
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name).key
        named = list(names.under(db, collection, old := os.path.normpath(old)))
        if not named:  # a link left in the old folder's place leads to the new one, so this comes second
            named = list(names.under(db, collection, old := canonical(old)))
    if not named:
        raise NotFound(f"No file in the collection was under {old}. `sightword export` shows their paths.")
    if old == new:
        raise Invalid("The old and the new folder are the same.")

    depths: dict[str, int] = {}
    moves, arrived = {}, set()
    for name in named:
        target = os.path.normpath(os.path.join(new, os.path.relpath(name.path, old)))
        if os.path.isfile(target):
            moves[name] = _arrival(name, target, depths)
            arrived.add(name.key)
        elif not os.path.isfile(name.path):
            state = "deleted" if name.state == "deleted" else "missing"
            moves[name] = {column: getattr(name, column) for column in _COLUMNS} | {
                "path": target,
                "state": state,
            }
    if not arrived:
        raise Invalid(f"None of the {len(named):,} files that were under {old} is under {new}. Nothing was changed.")

    with library.catalog.write() as db:
        seq = collections.next_seq(db, collection)
        now = names.at(db, collection, [*(name.path for name in moves), *(move["path"] for move in moves.values())])
        moves = {name: move for name, move in moves.items() if now.get(name.path) == name}
        # The new folder may have been ingested already. Its names then stand, and inherit what people did.
        taken = {name: now[move["path"]] for name, move in moves.items() if move["path"] in now}
        pictures = images.get(db, {name.image for pair in taken.items() for name in pair if name.image})
        superseded = []
        for name, heir in taken.items():
            if name.image == heir.image:
                superseded.append(name)
            elif name.image and heir.image and same_picture(*(pictures[n.image].signature for n in (name, heir))):
                tags.carry_over(db, name.image, heir.image)
                superseded.append(name)
        names.remove(db, (name.key for name in superseded))
        names.update(db, {name.key: move for name, move in moves.items() if name not in taken})
        images.retire_nameless(db, seq, {name.image for name in (*moves, *taken.values()) if name.image})

    followed = [name for name in (*(moves.keys() - taken), *superseded) if name.image and name.state != "deleted"]
    return Relocation(relocated=len(followed), missing=sum(name.key not in arrived for name in followed))


def _arrival(name: Row, target: str, depths: dict[str, int]) -> dict[str, Any]:
    """A file with the old size and date is taken for unchanged. Any other is read by the next ingest."""
    status = os.stat(target)
    stamp = Stamp.of(status)
    folder = os.path.dirname(target)
    if folder not in depths:
        depths[folder] = volume_depth(target)
    return {
        "path": target,
        "state": "deleted" if name.state == "deleted" else "present",
        "changed_ns": stamp.changed_ns if stamp[:2] == (name.size, name.modified_ns) else name.changed_ns,
        "inode": inode(status),
        "volume_depth": depths[folder],
    }
