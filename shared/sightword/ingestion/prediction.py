"""Tagging files without adding them to a collection."""

from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

from sightword.catalog import collections, models
from sightword.catalog.database import chunks
from sightword.errors import NotFound
from sightword.images.decoding import decode
from sightword.images.formats import BadImage
from sightword.library import Library
from sightword.models.default_tagger import MODEL
from sightword.schemas import Label, Model, Prediction
from sightword.vision.encoders.preprocessing import squash


def available(library: Library, collection_name: str) -> list[Model]:
    with library.catalog.read() as db:
        collection = collections.find(db, collection_name)
        return [Model(**row._asdict()) for row in models.every(db, collection.key)] if collection else [MODEL]


def predict(
    library: Library, collection_name: str, model: str, files: list[tuple[str, BinaryIO]], top: int | None
) -> list[Prediction]:
    """The built-in tagger needs no collection. With one, it gives the tags that an ingest there would."""
    if model not in (MODEL.name, f"{MODEL.name}@{MODEL.version}"):
        raise NotFound(f"There is no model named {model!r}. `sightword models list` shows them.")
    with library.catalog.read() as db:
        collection = collections.find(db, collection_name)
    encoders = library.encoders_for(collection) if collection else library.encoders
    encode = encoders.image(collection.profile if collection else library.settings.encoder, bulk=len(files) > 2)

    def label(uploads: list[tuple[str, BinaryIO]]) -> list[Prediction]:
        predictions, squares = [], []
        for name, file in uploads:
            predictions.append(Prediction(path=name, labels=[]))
            try:
                squares.append(squash(decode(file, name, library.settings).picture, encode.size))
            except BadImage as error:
                predictions[-1].error = str(error)
        if squares:
            stored = encode(squares).astype("f2").astype("f4")  # rounded as in the catalog
            sound = (prediction for prediction in predictions if not prediction.error)
            for prediction, labels in zip(sound, encoders.tagger().predict(stored, top), strict=True):
                prediction.labels = [Label(name=word, score=score) for word, score in labels]
        return predictions

    with ThreadPoolExecutor(encoders.cores) as pool:
        return [prediction for some in pool.map(label, chunks(files, encode.batch)) for prediction in some]
