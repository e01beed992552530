"""Images' stored features, as the methods take them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sightword.catalog import features, images
from sightword.catalog.database import Row, chunks
from sightword.library import Library
from sightword.storage import arrays

MOST_IN_A_ROW = 8000  # bytes; larger features are objects


def pack(sample: Any) -> bytes:
    """An array, or a tuple of them."""
    return arrays.pack(sample if isinstance(sample, tuple) else [sample])


def unpack(data: bytes) -> Any:
    found = arrays.unpack(bytearray(data))
    return found if found[1:] else found[0]


def packed(library: Library, row: Row) -> bytes:
    if row.object is None:
        return bytes(row.data)
    with library.objects.open(row.object) as file:
        return file.read()


def _unless_deleted(library: Library, row: Row) -> bytes | None:
    try:
        return packed(library, row)
    except FileNotFoundError:
        with library.catalog.read() as db:
            if features.get(db, row.maker, [row.image]):
                raise
        return None


def load(library: Library, collection: Row, maker: str, keys: Iterable[int]) -> tuple[list[int], Any]:
    """Those of the images that have the features, in the same order, and their features."""
    keys = list(keys)
    if maker != collection.maker:
        with library.catalog.read() as db:
            rows = features.get(db, maker, keys)
        keys = [key for key in keys if key in rows]
        data = library.side_by_side(lambda key: _unless_deleted(library, rows[key]), keys)
        kept = {key: unpack(each) for key, each in zip(keys, data, strict=True) if each}
        return list(kept), list(kept.values())

    found: list[int] = []
    vectors = np.zeros((0, 0), np.float32)
    for some in chunks(keys):
        with library.catalog.read() as db:
            for block_keys, block in images.vectors(db, some):
                vectors = vectors if found else np.empty((len(keys), block.shape[1]), np.float32)
                place_of = {key: place for place, key in enumerate(block_keys.tolist())}
                order = [place_of[key] for key in some if key in place_of]
                vectors[len(found) : len(found) + len(order)] = block[order]
                found += block_keys[order].tolist()
    return found, vectors[: len(found)]
