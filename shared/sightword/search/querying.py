"""Answering a query from words, an example picture, filters, or any of them together."""

import functools
from typing import Any, BinaryIO

import numpy as np
from PIL import Image
from sqlalchemy import Connection

from sightword import samples
from sightword.catalog import collections, filters, images, names, records, tags
from sightword.catalog.database import Row
from sightword.errors import Invalid
from sightword.images.decoding import LEAST_SIDE, decode
from sightword.images.formats import BadImage
from sightword.library import Library
from sightword.lookup import open_original, resolve
from sightword.models import methods
from sightword.models.default_tagger import phrase_vectors
from sightword.schemas import Box, Hit, Query, SearchRequest
from sightword.search import copies, facets, snapshots
from sightword.search.index import EmbeddingIndex
from sightword.vision.arrays import Floats, unit
from sightword.vision.encoders.preprocessing import squash
from sightword.vision.retrieval import relevance
from sightword.vision.scoring import Flags

# Cosines to a text vary about a third as much as those to an image; this gives each an equal say.
TEXT_WEIGHT = 3
SPARE_CANDIDATES = 200  # judged for relevance beyond the limit, as some of the nearest will not pass
MOST_TRIED = 2000  # of the nearest, against the filters


class Searcher:
    """Keeps each collection's indexes between queries."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._embeddings = snapshots.Keeper(library, EmbeddingIndex)
        # People ask again, for more hits or with a filter.
        self._text = functools.lru_cache(256)(lambda text: phrase_vectors(library.encoders.text(), [text])[0])
        self.counter = facets.Counter(library)
        self._words = snapshots.Keeper(library, copies.WordIndex)

    def index_of(self, db: Connection, collection: Row) -> EmbeddingIndex:
        return self._embeddings.get(db, collection)

    def search(self, collection_name: str, request: SearchRequest) -> list[Hit]:
        with self._library.catalog.read() as db:
            collection = collections.named(db, collection_name)
            if not request.image_id:
                return self._by_meaning(db, collection, request, None)
            key, _ = resolve(db, collection.key, request.image_id)
            if not (request.box or request.copies):
                return self._by_meaning(db, collection, request, unit(next(images.vectors(db, [key]))[1][0]))
            image = images.get(db, [key])[key]
            if not request.box and (
                stored := samples.load(self._library, collection, methods.KEYPOINTS.maker, [key])[1]
            ):
                return self._copies(db, collection, request, stored[0], (image.width, image.height))
            with open_original(self._library, image, names.of_images(db, [key])[key]) as file:
                return self._by_file(db, collection, request, file, "the original")

    def search_by_file(self, collection_name: str, query: Query, file: BinaryIO, name: str) -> list[Hit]:
        with self._library.catalog.read() as db:
            return self._by_file(db, collections.named(db, collection_name), query, file, name)

    def _by_file(self, db: Connection, collection: Row, query: Query, file: BinaryIO, name: str) -> list[Hit]:
        if query.copies:
            copies.vocabulary(db, collection)
            picture = self._decode(file, name, query.box, methods.KEYPOINTS.side)
            return self._copies(db, collection, query, methods.KEYPOINTS(np.asarray(picture)), picture.size)
        picture = self._decode(file, name, query.box, LEAST_SIDE)
        encode = self._library.encoders_for(collection).image(collection.profile)
        return self._by_meaning(db, collection, query, encode([squash(picture, encode.size)])[0])

    def _decode(self, file: BinaryIO, name: str, box: Box | None, side: int) -> Image.Image:
        try:
            return decode(file, name, self._library.settings, box, side).picture
        except BadImage as error:
            raise Invalid(f"Cannot search by {name}: {error}.") from None

    def _copies(self, db: Connection, collection: Row, query: Query, points: Any, size: tuple[int, int]) -> list[Hit]:
        index = self._words.get(db, collection, model := copies.vocabulary(db, collection))
        eligible = _eligible(index, filters.matching(db, collection.key, query))
        ranked = dict.fromkeys(index.nearest(points, copies.MOST_VERIFIED, eligible)[0].tolist())
        found = copies.verified(self._library, collection, model, points, list(ranked), query.limit)
        return copies.hits(db, found, size)

    def _by_meaning(self, db: Connection, collection: Row, query: Query, example: Floats | None) -> list[Hit]:
        if example is not None and not query.text:
            return records.hits(db, list(self._nearest(db, collection, query, example, query.limit).items()))
        if not query.text:
            scored = filters.matching(db, collection.key, query) or {}
            return records.hits(db, sorted(scored.items(), key=lambda hit: (-hit[1], hit[0]))[: query.limit])

        self._library.encoders_for(collection)
        text = self._text(query.text)
        if example is not None:
            vector = unit(example + TEXT_WEIGHT * unit(text))
            return records.hits(db, list(self._nearest(db, collection, query, vector, query.limit).items()))

        # People know best: "grandma" finds what they tagged so, and never what they said is not.
        verdicts = tags.verdicts_on(db, collection.key, query.text)
        accepted = sorted(key for key in verdicts if verdicts[key])
        passing = filters.matching(db, collection.key, query, accepted)
        found = dict.fromkeys((key for key in accepted if passing is None or key in passing), 1.0)
        if (room := query.limit - len(found)) > 0:
            near = self._nearest(db, collection, query, unit(text), room + SPARE_CANDIDATES * query.cutoff, verdicts)
            relevant = self._relevant(db, collection, query.text, text, [*found, *near]) if query.cutoff else near
            found |= {key: score for key, score in near.items() if key in relevant}
        return records.hits(db, list(found.items())[: query.limit])

    def _nearest(
        self, db: Connection, collection: Row, query: Query, vector: Floats, count: int, barred: Any = ()
    ) -> dict[int, float]:
        """The best of those that pass the filters."""
        index = self.index_of(db, collection)
        is_open = index.live & ~np.isin(index.keys, list(barred)) if barred else index.live

        def among(eligible: Flags, most: int) -> dict[int, float]:
            keys, scores = index.nearest(vector, most, eligible)
            return dict(zip(keys.tolist(), scores.clip(-1, 1).tolist(), strict=True))

        if not query.has_filter:
            return among(is_open, count)
        # A broad filter is slow to list in full, and enough of the very nearest are likely to pass it.
        if len(index.keys) > 10 * MOST_TRIED > 40 * count:
            near = among(is_open, min(MOST_TRIED, 100 + 4 * count))
            if len(passing := filters.matching(db, collection.key, query, list(near)) or {}) >= count:
                return dict([(key, score) for key, score in near.items() if key in passing][:count])
        return among(is_open & _eligible(index, filters.matching(db, collection.key, query)), count)

    def _relevant(self, db: Connection, collection: Row, words: str, text: Floats, keys: list[int]) -> set[int]:
        """Those of the images that show the text, or have it as a tag."""
        lexicon = self._library.encoders.tagger().lexicon
        blocks = [(found, relevance.strengths(lexicon, text, block)) for found, block in images.vectors(db, keys)]
        passed = set(tags.having(db, collection.key, words, keys))
        if blocks:
            found, strengths = (np.concatenate(part) for part in zip(*blocks, strict=True))
            passed.update(found[relevance.relevant(strengths)].tolist())
        return passed


def _eligible(index: snapshots.Index, passing: dict[int, float] | None) -> Flags:
    return index.live if passing is None else index.live & np.isin(index.keys, np.fromiter(passing, np.int64))
