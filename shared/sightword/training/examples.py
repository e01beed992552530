"""A job's labelled images: from its request, or from the collection's own tags."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import Connection

from sightword.catalog import collections, features, images, items, jobs, ledger, tags
from sightword.catalog.database import Row, chunks
from sightword.catalog.ledger import Lease
from sightword.errors import Conflict
from sightword.ingestion.backfill import add_images
from sightword.ingestion.routing import BATCH_SIZES
from sightword.library import Library
from sightword.models.methods import PIXELS
from sightword.schemas import MOST_FOR_A_VOCABULARY, Example, Examples, ListedWord, TrainRequest
from sightword.training.requests import REQUEST
from sightword.words import LEVEL, fold


@dataclass
class Labelled:
    image: int
    id: str
    path: str | None = None
    labels: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)
    is_held_out: bool = False
    mask: str | None = None


def request_of(library: Library, job: Row) -> Examples:
    try:
        with library.objects.open(job.object + REQUEST) as file:
            return (TrainRequest if job.task == "train" else Examples)(**json.load(file))
    except FileNotFoundError:
        raise Conflict("The job's examples have expired. Run the command again.") from None


def collect(db: Connection, job: Row, request: Examples) -> list[Labelled]:
    """Each image once, in the order of their ids, so that the order of a table's rows changes nothing."""
    found: dict[str, Labelled] = {}
    is_unlabelled = (job.task, job.request["kind"]) == ("train", "vocabulary")
    if request.examples is None and is_unlabelled:
        found = {id: Labelled(key, id) for key, id in images.ids(db, images.every(db, job.collection)).items()}
    elif request.examples is None:
        said = defaultdict(list)
        for row in tags.of_people(db, job.collection):
            said[row.image].append((row.spelling, row.accepted))
        for key, id in images.ids(db, said).items():
            yes, no = ([word for word, accepted in sorted(said[key]) if accepted == wanted] for wanted in (True, False))
            found[id] = Labelled(key, id, None, yes, no)
    validation = request.validation if isinstance(request, TrainRequest) else None
    found |= _given(db, job, request.examples or [], False) | _given(db, job, validation or [], True)
    return [found[id] for id in sorted(found)[: MOST_FOR_A_VOCABULARY if is_unlabelled else None]]


def _given(db: Connection, job: Row, examples: list[Example], is_held_out: bool) -> dict[str, Labelled]:
    family = collections.family(db, collections.get(db, job.collection))
    twins = images.live_by_id(db, family, {example.id for example in examples})
    described = features.present(db, job.request["maker"], (row.key for rows in twins.values() for row in rows))
    found: dict[str, Labelled] = {}
    for example in (example for example in examples if example.id in twins):
        key = max(twins[example.id], key=lambda row: row.key in described).key
        labelled = found.setdefault(
            example.id, Labelled(key, example.id, example.path, is_held_out=is_held_out, mask=example.mask)
        )
        labelled.labels += example.labels
    return found


def gather(library: Library, lease: Lease) -> None:
    """The gathering stage: have the features extracted that the job's images lack."""
    with library.catalog.read() as db:
        job = jobs.get(db, lease.job)
        keys = set()
        if job.request["maker"] not in (collections.get(db, job.collection).maker, PIXELS):
            keys = {each.image for each in collect(db, job, request_of(library, job))}
            keys -= features.present(db, job.request["maker"], keys) | items.images_of(db, job.key)
    for many in chunks(sorted(keys), 320):
        with library.catalog.write() as db:
            ledger.hold(db, lease)
            for some in chunks(many, BATCH_SIZES["extraction"]):
                add_images(db, job.key, some, ledger.enqueue(db, job.key, "extraction"))
    with library.catalog.write() as db:
        ledger.hold(db, lease)
        ledger.finish(db, lease)


def aliases_of(listed: list[ListedWord]) -> dict[str, str]:
    """For a house list: each word's path, and its synonyms and its path's endings where they mean nothing else."""
    meant = defaultdict(set)
    for each in listed:
        levels = each.word.split(LEVEL)
        for alias in (*each.synonyms, *(LEVEL.join(levels[start:]) for start in range(len(levels)))):
            meant[fold(alias)].add(fold(each.word))
    spellings = {fold(each.word): each.word for each in reversed(listed)}
    return {alias: spellings[min(words)] for alias, words in meant.items() if len(words) == 1} | spellings


def rename(examples: Iterable[Labelled], aliases: dict[str, str] | None, known: Iterable[str] = ()) -> Counter[str]:
    """Spell each word as the house list does, or as it is `known`, or most often. Returns those off the list."""
    examples = list(examples)
    outside: Counter[str] = Counter()
    counts = Counter(word for each in examples for word in (*each.labels, *each.rejected))
    spellings = {fold(word): word for word, _ in reversed(counts.most_common())} | {fold(word): word for word in known}
    names = {word: (spellings if aliases is None else aliases).get(fold(word)) for word in counts}
    for each in examples:
        outside.update({spellings[fold(word)] for word in each.labels if not names[word]})
        each.labels = sorted(set(filter(None, map(names.get, each.labels))))
        each.rejected = sorted(set(filter(None, map(names.get, each.rejected))).difference(each.labels))
    return outside


def digest(examples: Iterable[Labelled]) -> str:
    rows = [[each.id, each.labels, each.rejected, each.is_held_out, each.mask] for each in examples]
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()
