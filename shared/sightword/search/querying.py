"""Answering a query from words, an example picture, tags, or any of them together."""

from typing import BinaryIO

import numpy as np
from sqlalchemy import Connection

from sightword.catalog import collections, filters, images, names, records, tags
from sightword.catalog.database import Row
from sightword.errors import Invalid
from sightword.images.decoding import decode
from sightword.images.formats import BadImage
from sightword.library import Library
from sightword.lookup import open_original, resolve
from sightword.models.default_tagger import phrase_vectors
from sightword.schemas import Box, Hit, Query, Reference, SearchRequest
from sightword.search import index
from sightword.vision.arrays import Floats, Integers, best, unit
from sightword.vision.encoders.preprocessing import squash
from sightword.vision.retrieval import relevance

# Cosines to a text vary about a third as much as those to an image; this gives each an equal say.
TEXT_WEIGHT = 3
SPARE_CANDIDATES = 200  # judged for relevance beyond the limit, as some of the nearest will not pass


class Searcher:
    """Keeps each collection's index between queries."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._indexes: dict[str, index.Index] = {}

    def search(self, collection_name: str, request: SearchRequest) -> list[Hit]:
        with self._library.catalog.read() as db:
            collection = collections.named(db, collection_name)
            example = self._stored_example(db, collection, request.image_id, request.box) if request.image_id else None
            return self._answer(db, collection, request, example)

    def search_by_file(self, collection_name: str, query: Query, file: BinaryIO, name: str) -> list[Hit]:
        with self._library.catalog.read() as db:
            collection = collections.named(db, collection_name)
            return self._answer(db, collection, query, self._embed(collection, file, name, query.box))

    def _stored_example(self, db: Connection, collection: Row, reference: Reference, box: Box | None) -> Floats:
        key, _ = resolve(db, collection.key, reference)
        if box is None:
            return unit(next(images.vectors(db, [key]))[1][0])
        with open_original(self._library, images.get(db, [key])[key], names.of_images(db, [key])[key]) as file:
            return self._embed(collection, file, "the original", box)

    def _embed(self, collection: Row, file: BinaryIO, name: str, box: Box | None) -> Floats:
        try:
            picture = decode(file, name, self._library.settings, box).picture
        except BadImage as error:
            raise Invalid(f"Cannot search by {name}: {error}.") from None
        encode = self._library.encoders_for(collection).image(collection.profile)
        vector: Floats = encode([squash(picture, encode.size)])[0]
        return vector

    def _answer(self, db: Connection, collection: Row, query: Query, example: Floats | None) -> list[Hit]:
        tagged = filters.matching(db, collection.key, query)
        if example is None and not query.text:
            return records.hits(db, sorted((tagged or {}).items(), key=lambda hit: (-hit[1], hit[0]))[: query.limit])

        text = None
        if query.text:
            text = phrase_vectors(self._library.encoders_for(collection).text(), [query.text])[0]
        parts = [
            vector for vector in (example, None if text is None else TEXT_WEIGHT * unit(text)) if vector is not None
        ]
        loaded = self.index_of(db, collection)
        eligible = loaded.live if tagged is None else loaded.live & np.isin(loaded.keys, list(tagged))
        keys, scores = loaded.keys[eligible], loaded.similarities(unit(np.sum(parts, axis=0)))[eligible]

        if example is None and text is not None and query.text:
            # People know best: "grandma" finds what they tagged so, and never what they said is not.
            verdicts = tags.verdicts_on(db, collection.key, query.text)
            scores[np.isin(keys, [key for key, accepted in verdicts.items() if accepted])] = 1
            kept = ~np.isin(keys, [key for key, accepted in verdicts.items() if not accepted])
            keys, scores = keys[kept], scores[kept]
            if query.cutoff:
                near = best(scores, query.limit + SPARE_CANDIDATES)
                near = near[self._relevant(db, collection, query.text, text, keys[near])]
                keys, scores = keys[near], scores[near]
        top = best(scores, query.limit)
        return records.hits(db, list(zip(keys[top].tolist(), scores[top].clip(-1, 1).tolist(), strict=True)))

    def _relevant(self, db: Connection, collection: Row, words: str, text: Floats, keys: Integers) -> Integers:
        """Places in `keys` of the images that show the text, or have it as a tag."""
        lexicon = self._library.encoders.tagger().lexicon
        blocks = [
            (found, relevance.strengths(lexicon, text, block)) for found, block in images.vectors(db, keys.tolist())
        ]
        passed = list(tags.having(db, collection.key, words))
        if blocks:
            found, strengths = (np.concatenate(part) for part in zip(*blocks, strict=True))
            passed += found[relevance.relevant(strengths)].tolist()
        return np.flatnonzero(np.isin(keys, passed))

    def index_of(self, db: Connection, collection: Row) -> index.Index:
        loaded = index.load(self._library, db, collection, self._indexes.get(collection.folder))
        self._indexes[collection.folder] = loaded
        return loaded
