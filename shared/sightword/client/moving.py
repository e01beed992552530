"""Working out where files have gone when their folder has moved."""

import os
from collections.abc import Callable, Iterable

from sightword.client.uploading import describe
from sightword.errors import Invalid, NotFound
from sightword.images.folders import canonical, examine, volume_depth
from sightword.schemas import KnownName, Move


def plan(old: str, new: str, names_under: Callable[[str], Iterable[KnownName]]) -> list[Move]:
    new = canonical(new)
    named = list(names_under(old := os.path.normpath(old)))
    if not named:  # a link left in the old folder's place leads to the new one, so this comes second
        named = list(names_under(old := canonical(old)))
    if not named:
        raise NotFound(f"No file in the collection was under {old}. `sightword export` shows their paths.")
    if old == new:
        raise Invalid("The old and the new folder are the same.")

    depths: dict[str, int] = {}
    moves = []
    for name in named:
        target = os.path.normpath(os.path.join(new, os.path.relpath(name.path, old)))
        if os.path.isfile(target):
            if (folder := os.path.dirname(target)) not in depths:
                depths[folder] = volume_depth(target)
            moves.append(Move(old=name.path, new=target, file=describe(examine(target, depths[folder], named=False))))
        elif not os.path.isfile(name.path):
            moves.append(Move(old=name.path, new=target, file=None))
    if not any(move.file for move in moves):
        raise Invalid(f"None of the {len(named):,} files that were under {old} is under {new}. Nothing was changed.")
    return moves
