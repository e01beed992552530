"""A round of teaching a word, from what people have said of it so far."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sightword import samples
from sightword.catalog import collections, records, tags
from sightword.catalog.database import Row
from sightword.library import Library
from sightword.schemas import Lesson, SuggestionRequest, Suggestions
from sightword.search.index import EmbeddingIndex
from sightword.search.querying import Searcher
from sightword.vision.arrays import Floats, best

if TYPE_CHECKING:
    from sightword.vision.tagging.feedback import TaughtWord

MOST_JUDGED, CANDIDATES, BACKGROUND = 400, 1500, 1000  # the first for each answer, the second for each lead


class Learnt(NamedTuple):
    word: "TaughtWord"
    collection: Row
    loaded: EmbeddingIndex
    said: dict[int, bool]
    background: list[int]


def vectors(library: Library, collection: Row, keys: Iterable[int], width: int) -> tuple[list[int], Floats]:
    found, loaded = samples.load(library, collection, collection.maker, keys)
    return found, loaded.reshape(-1, width)


def learn(library: Library, searcher: Searcher, collection_name: str, lesson: Lesson) -> Learnt:
    """Rounds and applying both start here, so the model that is applied is the one whose ranking was shown."""
    from sightword.vision.tagging.feedback import TaughtWord  # SciPy would slow every search's start

    with library.catalog.read() as db:
        collection = collections.named(db, collection_name)
        said = tags.verdicts_on(db, collection.key, lesson.word)
        index = searcher.index_of(db, collection)
    meaning = library.encoders_for(collection).meanings([lesson.description or lesson.word])[0]
    random = np.random.default_rng(0)
    drawn = random.permutation(np.sort(index.keys[index.live]))[: BACKGROUND + len(said)].tolist()
    others, background = vectors(library, collection, [k for k in drawn if k not in said][:BACKGROUND], len(meaning))
    groups = ([key for key in sorted(said) if said[key] == answer] for answer in (True, False))
    some = [key for group in groups for key in random.permutation(group)[:MOST_JUDGED].tolist()]
    keys, judged = vectors(library, collection, some, len(meaning))
    peak = float(index.nearest(meaning, 1, index.live)[1].max(initial=0))
    word = TaughtWord(meaning=meaning, peak=peak, background=background)
    return Learnt(word.fit(judged, np.array([said[key] for key in keys], bool)), collection, index, said, others)


def suggest(library: Library, searcher: Searcher, collection_name: str, request: SuggestionRequest) -> Suggestions:
    word, collection, index, said, background = learn(library, searcher, collection_name, request)
    is_open = index.live & ~np.isin(index.keys, list(said))
    # The doubtful images of a common word lie far beyond its nearest, so the random ones are candidates too.
    near = {key for lead in word.leads() for key in index.nearest(lead, CANDIDATES, is_open, roughly=True)[0].tolist()}
    keys, candidates = vectors(library, collection, sorted(near.union(background)), len(word.meaning))
    questions, scores = word.questions(candidates, request.questions or request.limit)
    with library.catalog.read() as db:
        asked, likeliest = (
            records.hits(db, [(keys[place], float(scores[place])) for place in places])
            for places in (questions, best(scores, request.limit))
        )
    accepted = sum(said.values())
    return Suggestions(accepted=accepted, rejected=len(said) - accepted, candidates=asked, best=likeliest)
