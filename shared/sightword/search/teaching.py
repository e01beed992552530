"""A round of teaching a word, from what people have said of it so far."""

import numpy as np

from sightword import samples
from sightword.catalog import collections, records, tags
from sightword.library import Library
from sightword.schemas import SuggestionRequest, Suggestions
from sightword.search.querying import Searcher
from sightword.vision.arrays import best

MOST_JUDGED, CANDIDATES, BACKGROUND = 400, 1500, 1000  # the first for each answer, the second for each lead


def suggest(library: Library, searcher: Searcher, collection_name: str, request: SuggestionRequest) -> Suggestions:
    from sightword.vision.tagging import feedback  # SciPy would slow every search's start

    with library.catalog.read() as db:
        collection = collections.named(db, collection_name)
        said = tags.verdicts_on(db, collection.key, request.word)
        index = searcher.index_of(db, collection)
    yes, no = ([key for key in sorted(said) if said[key] == answer] for answer in (True, False))
    result = Suggestions(accepted=len(yes), rejected=len(no), candidates=[], best=[])
    is_open = index.live & ~np.isin(index.keys, list(said))
    if not is_open.any():
        return result

    def load(keys: object) -> tuple[list[int], np.ndarray]:
        return samples.load(library, collection, collection.maker, np.unique(keys).tolist())  # type: ignore[call-overload]

    random, others = np.random.default_rng(0), index.keys[is_open]
    meaning = library.encoders_for(collection).meanings([request.word])[0]
    background = load(random.permutation(others)[:BACKGROUND])[1]
    keys, judged = load([key for group in (yes, no) for key in random.permutation(group)[:MOST_JUDGED].tolist()])
    judged, answers = judged.reshape(-1, len(meaning)), np.array([said[key] for key in keys], bool)
    leads = feedback.leads(meaning, judged, answers, background.mean(axis=0))
    keys, candidates = load([index.nearest(lead, CANDIDATES, is_open)[0] for lead in leads])
    _, scores, questions = feedback.teach(meaning, judged, answers, candidates, background, request.limit)
    with library.catalog.read() as db:
        result.candidates, result.best = (
            records.hits(db, [(keys[place], float(scores[place].clip(0, 1))) for place in places])
            for places in (questions, best(scores, request.limit))
        )
    return result
