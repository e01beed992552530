"""A taught word as a model, and the measure of its precision.

Each word is a model of its own, so teaching one never changes another, and each has its own versions to roll back.
"""

import hashlib
import json
import re
from datetime import UTC, datetime
from itertools import takewhile

import numpy as np

from sightword.catalog import collections, images, models, records, tags
from sightword.catalog.database import Row, chunks
from sightword.errors import Conflict, Invalid
from sightword.library import Library
from sightword.models.methods import TAUGHT
from sightword.models.shelf import Trained, short_ids
from sightword.schemas import Evaluation, Training, WordCheck, WordRequest
from sightword.search import teaching
from sightword.search.querying import Searcher
from sightword.training import versions
from sightword.vision.arrays import Integers
from sightword.words import fold

SAMPLE, LEAST_SCANNED = 10, 20_000


def model_name(word: str) -> str:
    """Words that differ only in what a name cannot hold are told apart by a hash."""
    slug = re.sub(r"\W+", "-", (folded := fold(word))).strip("-")[:40]
    is_whole = slug.replace("-", " ") == folded
    return f"taught-{slug}" if is_whole else f"taught-{slug}.{hashlib.sha256(folded.encode()).hexdigest()[:8]}"


def store(library: Library, searcher: Searcher, collection_name: str, request: WordRequest) -> str:
    """Returns the title of a new version, which is not active. It takes a moment, so it needs no job."""
    word, collection, _, said, _ = teaching.learn(library, searcher, collection_name, request)
    if not any(said.values()):
        raise Invalid(f"No image has a yes for {request.word!r} yet. Mark at least one.")
    with library.catalog.read() as db:
        seen = short_ids(images.ids(db, said).values())
    trained = Trained(word.but(threshold=request.threshold), [request.word], {fold(request.word): request.word}, seen)
    note = "A taught word holds no example out. Its precision comes from the check of a random sample."
    folder = versions.put(
        library, collection, trained, Evaluation(model="", kind=TAUGHT.kind, held_out=True, images=0, notes=[note])
    )
    facts = Training(
        settings={"threshold": request.threshold},
        examples=len(said),
        labels=1,
        created_at=datetime.now(UTC),
        word=request.word,
        description=request.description,
    )
    name = model_name(request.word)
    with library.catalog.write() as db:
        collections.lock(db, collection.key)
        if any(each.name == name and each.method != TAUGHT.name for each in models.every(db, collection.key)):
            raise Conflict(f"Another model has the name {name}, which this word needs. Delete that one first.")
        return models.title(versions.add(db, collection.key, name, TAUGHT, collection.maker, folder, facts))


def _shuffled(keys: Integers, seed: int) -> Integers:
    """By a hash, so that the order of any two holds while images come and go."""
    mixed = (keys.astype(np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    order: Integers = np.argsort((mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9))
    return keys[order]


def _passing(library: Library, collection: Row, trained: Trained, keys: list[int]) -> dict[int, float]:
    """Those that it would tag, without those that were judged when it was made."""
    word = trained.estimator
    keys, vectors = teaching.vectors(library, collection, keys, len(word.learnt["mean"]))
    passed = {
        key: score for key, score in zip(keys, word.scores(vectors).tolist(), strict=True) if score > word.threshold
    }
    with library.catalog.read() as db:
        ids = images.ids(db, passed)
    old = {key for key, was in zip(ids, np.isin(short_ids(ids.values()), trained.seen), strict=True) if was}
    return {key: score for key, score in passed.items() if key not in old}


def _wilson(right: int, count: int, z: float = 1.959964) -> tuple[float, float]:
    """The 95% interval of a share. SciPy has it, in a module that takes longer to import than the whole check."""
    middle, reach = right + z**2 / 2, z * (right * (count - right) / count + z**2 / 4) ** 0.5
    return max(0, (middle - reach) / (count + z**2)), min(1, (middle + reach) / (count + z**2))


def check(library: Library, searcher: Searcher, collection_name: str, name: str) -> WordCheck:
    """The images that it would tag have one random order, and the judged start of that is the sample.

    Answers given while teaching were on the hardest images, and corrections on those that caught the eye. Neither
    says how often the model is right.
    """
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name)
        model = models.named(db, collection.key, name)
        facts = Training(**json.loads(model.facts or "{}"))
        if not facts.word:
            raise Invalid(f"{model.name} is not a taught word. `sightword evaluate` judges other models.")
        said = tags.verdicts_on(db, collection.key, facts.word)
        index = searcher.index_of(db, collection)
    trained = library.models.get(model, collection.maker)
    order, scanned = _shuffled(index.keys[index.live], model.key).tolist(), 0
    passing: dict[int, float] = {}
    for some in chunks(order, 5000):
        passing |= _passing(library, collection, trained, some)
        if (scanned := scanned + len(some)) >= LEAST_SCANNED and len(passing.keys() - said.keys()) >= SAMPLE:
            break

    answers = [said[key] for key in takewhile(said.__contains__, passing)]
    if len(answers) < len(passing):
        del answers[len(answers) // SAMPLE * SAMPLE :]  # a part of a sample may be just those that stood out
    unjudged = {key: score for key, score in passing.items() if key not in said}
    wanted = [key for key in list(passing)[len(answers) : len(answers) + SAMPLE] if key in unjudged]
    precision = sum(answers) / len(answers) if answers else None
    has_noes = not trained.estimator.learnt["lacks_noes"]  # else its own guess is far too high
    if precision is not None:
        facts.scores, facts.checked = {"precision": round(precision, 4)}, len(answers)
        with library.catalog.write() as db:
            models.set_facts(db, model, facts.to_json())
    with library.catalog.read() as db:
        return WordCheck(
            images=round(len(unjudged) * len(order) / max(scanned, 1)),
            is_exact=scanned == len(order),
            expected=float(np.mean(list(passing.values()))) if passing and has_noes else None,
            sample=records.hits(db, [(key, passing[key]) for key in wanted]),
            checked=len(answers),
            right=sum(answers),
            precision=precision,
            interval=_wilson(sum(answers), len(answers)) if answers else None,
        )
