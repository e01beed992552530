"""Accepting the jobs that train and evaluate."""

import secrets
from collections.abc import Mapping, Sequence

from sightword.catalog import collections, images, items, jobs, ledger, litter, models
from sightword.catalog import features as stored
from sightword.catalog.database import Row
from sightword.errors import Conflict, Invalid, NotFound, TooLarge
from sightword.ingestion import submission
from sightword.ingestion.submission import Sender
from sightword.library import Library
from sightword.models import methods
from sightword.models.default_tagger import MODEL
from sightword.models.shelf import put_bytes
from sightword.schemas import DatasetQuery, Example, Examples, TrainRequest
from sightword.words import PEOPLE

REQUEST = "request.v1.json"


def lacking(library: Library, collection_name: str, query: DatasetQuery) -> list[str]:
    """The ids that have to be put in the dataset before that method can learn from them, or be judged on them."""
    method = None if query.model else methods.find(query.kind or "tagger", query.method)
    with library.catalog.read() as db:
        if not (collection := collections.find(db, collection_name)):
            if query.model not in (None, MODEL["name"]):
                raise NotFound(f"There is no model {query.model!r}. `sightword models list` shows them.")
            return query.ids
        maker = method.maker(collection.maker) if method else models.named(db, collection.key, query.model or "").maker
        known = images.live_by_id(db, collections.family(db, collection), set(query.ids))
        if maker != collection.maker:  # an original in a folder may have vanished
            described = stored.present(db, maker, (row.key for rows in known.values() for row in rows))
            known = {
                id: rows for id, rows in known.items() if any(row.original or row.key in described for row in rows)
            }
    return [id for id in query.ids if id not in known]


def check(library: Library, collection_name: str, request: TrainRequest) -> methods.Method:
    """All that can be told without the examples."""
    method = methods.find(request.kind, request.method)
    if request.settings:
        method.parse(request.settings)
    if request.name.lower() in (*PEOPLE, MODEL["name"]):
        raise Invalid(f"The name {request.name} is reserved. Choose another.")
    if request.words and request.kind == "segmenter":
        raise Invalid("A segmenter takes its classes from DATA, and no list of words.")
    if request.kind == "vocabulary" and (request.words or request.validation):
        raise Invalid("A vocabulary learns from pictures alone, and takes no list of words and no validation data.")
    if request.kinds and method.name != "wdvrm":
        raise Invalid("Only the method wdvrm takes kinds of words.")
    with library.catalog.read() as db:
        collection = collections.find(db, collection_name)
        for model in models.every(db, collection.key) if collection else ():
            if model.name == request.name and model.kind != request.kind:
                raise Conflict(f"{model.name} is a {model.kind}, and a name keeps its kind. Choose another.")
    return method


def train(library: Library, collection_name: str, request: TrainRequest, sender: Sender, token: str | None) -> int:
    method = check(library, collection_name, request)
    if (count := len(request.examples or ())) > method.most_examples:
        raise TooLarge(f"There are {count:,} examples, and {method.name} takes up to {method.most_examples:,}.")
    collection = library.ensure_collection(collection_name)
    library.encoders_for(collection)
    given = [*(request.examples or ()), *(request.validation or ())]
    summary = {"kind": method.kind, "maker": method.maker(collection.maker), "sources": []}
    return _submit(library, collection, request, given, summary, sender, token, task="train", model=request.name)


def evaluate(
    library: Library, collection_name: str, name: str, request: Examples, sender: Sender, token: str | None
) -> int:
    collection = library.ensure_collection(collection_name)
    with library.catalog.read() as db:
        model = models.named(db, collection.key, name)
    summary = {"kind": model.kind, "maker": model.maker, "sources": []}
    columns = {"task": "evaluate", "model": models.title(model)}
    return _submit(library, collection, request, request.examples or [], summary, sender, token, **columns)


def _submit(
    library: Library,
    collection: Row,
    request: Examples,
    given: Sequence[Example],
    summary: Mapping[str, object],
    sender: Sender,
    token: str | None,
    **columns: str,
) -> int:
    if summary["kind"] == "segmenter" and not (request.examples and request.classes):
        raise Invalid("A segmenter needs masks. Give DATA: images/, masks/ and classes.csv, or COCO JSON.")
    with library.catalog.read() as db:
        known = images.live_by_id(db, collections.family(db, collection), {example.id for example in given})
    if unknown := [example.id for example in given if example.id not in known]:
        raise NotFound(f"The image {unknown[0]} is neither in the collection nor in its dataset. Upload it first.")
    folder, data = f"{collection.folder}/jobs/{secrets.token_hex(8)}/", request.to_json().encode()
    with library.catalog.write() as db:
        litter.add(db, [folder], jobs.KEPT_SECONDS)
    put_bytes(library.objects, folder + REQUEST, data)

    def create() -> Row:
        described = {**summary, "role": methods.ROLES[str(summary["kind"])]}
        job = jobs.create(db, collection.key, described, owner=sender.owner, object=folder, **columns)
        items.add(
            db, job.key, [{"kind": "upload", "outcome": "failed", **each.model_dump()} for each in request.failures]
        )
        ledger.advance(db, job.key, found_files=False)
        return job

    with library.catalog.write() as db:
        key = submission.once(db, collection.key, token, submission.fingerprint(request), create)
        if any(row.collection != collection.key for rows in known.values() for row in rows):
            collections.use_dataset(db, collection)
        return key
