"""Labelling files without adding them to a collection."""

import base64
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

import numpy as np

from sightword import samples
from sightword.catalog import collections, images, models
from sightword.catalog.database import Row, chunks
from sightword.errors import Invalid, NotFound
from sightword.images import overlays
from sightword.images.decoding import decode
from sightword.images.folders import content_id
from sightword.images.formats import BadImage
from sightword.library import Library
from sightword.models import methods
from sightword.models.default_tagger import MODEL
from sightword.models.encoders import PROFILES
from sightword.models.shelf import Trained
from sightword.schemas import Label, Prediction
from sightword.vision.encoders.preprocessing import squash


def predict(
    library: Library, collection_name: str, name: str, files: list[tuple[str, BinaryIO]], top: int | None
) -> list[Prediction]:
    """The built-in tagger needs no collection. With one, it gives the labels that an ingest there would."""
    with library.catalog.read() as db:
        collection = collections.find(db, collection_name)
        if not collection and name not in (MODEL["name"], f"{MODEL['name']}@1"):
            raise NotFound(f"There is no model {name!r}. `sightword models list` shows them.")
        model = models.named(db, collection.key, name) if collection else None
    if model and model.kind == "vocabulary":
        raise Invalid(f"{model.name} is a vocabulary, and gives no labels. `sightword search --copies` uses it.")
    trained = library.models.get(model, collection.maker if collection else "")
    if model and model.kind == "segmenter":
        with ThreadPoolExecutor(library.encoders.cores) as pool:
            return list(pool.map(lambda each: _segment(library, trained, model.name, *each), files))
    extractor = methods.of_model(model.kind, model.method).extractor if model and model.object else None
    profile = collection.profile if collection else library.settings.encoder

    predictions = [Prediction(path=path, labels=[]) for path, _ in files]
    found = _stored(library, collection, model.maker, [file for _, file in files]) if collection and model else {}
    unknown = [place for place in range(len(files)) if place not in found]

    def describe(places: list[int]) -> None:
        pictures = {}
        for place in places:
            try:
                pictures[place] = decode(files[place][1], files[place][0], library.settings).picture
            except BadImage as error:
                predictions[place].error = str(error)
        if extractor:
            found.update((place, extractor(np.asarray(picture))) for place, picture in pictures.items())
        elif pictures:
            encoders = library.encoders_for(collection) if collection else library.encoders
            squares = [squash(picture, PROFILES[profile].size) for picture in pictures.values()]
            vectors = encoders.image(profile, bulk=len(unknown) > 2)(squares)
            found.update(zip(pictures, vectors.astype("f2").astype("f4"), strict=True))  # rounded as in the catalog

    with ThreadPoolExecutor(library.encoders.cores) as pool:
        list(pool.map(describe, chunks(unknown, 2)))
    features = list(found.values())
    for place, labels in zip(found, trained.predict(features if extractor else np.array(features), top), strict=True):
        predictions[place].labels = [Label(name=word, score=score) for word, score in labels]
        predictions[place].unsure = not labels and model is not None and model.kind == "classifier"
    return predictions


def _segment(library: Library, trained: Trained, source: str, name: str, file: BinaryIO) -> Prediction:
    try:
        image = decode(file, name, library.settings, side=trained.estimator.SIDE * 3 // 4)
    except BadImage as error:
        return Prediction(path=name, labels=[], error=str(error))
    png, segments = trained.segment(np.asarray(image.picture), size := (image.width, image.height), source)
    return Prediction(
        path=name, labels=[], segments=segments, mask=base64.b64encode(overlays.at_size(png, size)).decode()
    )


def _stored(library: Library, collection: Row, maker: str, files: list[BinaryIO]) -> dict[int, Any]:
    """By their places, the features of those files that the collection or its dataset has."""
    ids = list(map(content_id, files))
    with library.catalog.read() as db:
        twins = images.live_by_id(db, collections.family(db, collection), set(ids))
    id_of = {row.key: id for id, rows in twins.items() for row in rows}
    by_id = {id_of[key]: sample for key, sample in zip(*samples.load(library, collection, maker, id_of), strict=True)}
    return {place: by_id[id] for place, id in enumerate(ids) if id in by_id}
