"""Trained models in the object store: each is a folder with its arrays and its JSON, in format v1."""

import functools
import io
import json
import tempfile
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple, cast

import numpy as np

from sightword.catalog.database import Row
from sightword.errors import Conflict, Unavailable
from sightword.images import overlays
from sightword.models import default_tagger, methods
from sightword.models.encoders import Encoders
from sightword.schemas import Colour, Segment
from sightword.storage.objects import ObjectStore
from sightword.vision.arrays import Pixels, best
from sightword.vision.segmentation import masks

ARRAYS, DESCRIPTION, REPORT = "arrays.v1.npz", "model.v1.json", "report.v1.json"
_SEEN = "seen"

Scored = list[list[tuple[str, float]]]


def short_ids(ids: Iterable[str]) -> Any:
    return np.array([int(id[:15], 16) for id in ids], np.int64)


class Masked(NamedTuple):
    png: bytes  # at the working size
    segments: list[Segment]


@dataclass(frozen=True)
class Trained:
    estimator: Any
    labels: Sequence[str] = ()  # none for the built-in tagger, which names its own
    aliases: dict[str, str] | None = None  # with a house list: for each folded word that is on it, its label
    seen: Any = field(default_factory=lambda: short_ids([]))  # of the images that it has learnt from
    colours: Sequence[Colour] = ()  # a segmenter's

    def predict(self, samples: Any, top: int | None = None) -> Scored:
        """For each image, its labels with their scores, best first."""
        if not len(samples):
            return []
        found: list[list[Any]] = self.estimator.predict(samples, top)
        return [[(self.labels[n], round(score, 4)) for n, score in each] for each in found] if self.labels else found

    def segment(self, pixels: Pixels, size: tuple[int, int], source: str = "") -> Masked:
        """`size` is the whole image's."""
        mask, confidence = self.estimator.segment(pixels)
        counts, segments = np.bincount(mask.ravel()), []
        for number in best(counts, int(np.count_nonzero(counts))):
            score, share = float(confidence[mask == number].mean()), float(counts[number] / mask.size)
            facts: dict[str, Any] = {
                "score": round(score, 4),
                "share": round(share, 6),
                "boxes": masks.boxes(mask == number, size),
            }
            segments.append(Segment(name=self.labels[number], source=source, colour=self.colours[number], **facts))
        return Masked(overlays.to_png(mask, self.colours), segments)


def put_bytes(objects: ObjectStore, key: str, data: bytes) -> None:
    objects.put(key, io.BytesIO(data), len(data))


class Shelf:
    """Keeps the last few models at hand."""

    def __init__(self, encoders: Encoders, objects: Callable[[], ObjectStore]) -> None:
        self._encoders = encoders
        self._objects = objects
        self._loading = threading.Lock()
        self._load = functools.lru_cache(16)(self._read)

    def get(self, model: Row | None, collection_maker: str) -> Trained:
        if model is None or model.name == default_tagger.MODEL["name"]:
            return Trained(self._encoders.tagger())
        method = methods.of_model(model.kind, model.method)
        if model.maker != (maker := method.maker(collection_maker)):
            raise Conflict(f"{model.name} takes the features {model.maker}, and these are {maker}. Train it again.")
        with self._loading:
            try:
                return self._load(method, model.object)
            except FileNotFoundError:
                raise Unavailable(f"The files of {model.name}@{model.version} are lost. Train it again.") from None

    def description(self, folder: str) -> Any:
        with self._objects().open(folder + DESCRIPTION) as file:
            return json.load(file)

    def _read(self, method: methods.Method, folder: str) -> Trained:
        description = self.description(folder)
        if made := description["encoder"]:
            if made != (ours := self._encoders.patch_maker()):
                raise Conflict(f"The model takes the features {made}, and these are {ours}. Train it again.")
            description["settings"]["encoder"] = self._encoders.patches()
        with self._objects().open(folder + ARRAYS) as file:
            arrays = dict(np.load(file, allow_pickle=False))
        seen = arrays.pop(_SEEN)
        estimator = method.estimator(learnt=arrays, **description["settings"])
        return Trained(
            estimator, description["labels"], description["aliases"], seen, list(map(tuple, description["colours"]))
        )

    def put(self, folder: str, trained: Trained) -> None:
        with tempfile.TemporaryFile() as file:
            np.savez(file, allow_pickle=False, **trained.estimator.learnt, **{_SEEN: trained.seen})
            size = file.seek(0, io.SEEK_END)
            file.seek(0)
            self._objects().put(folder + ARRAYS, cast(BinaryIO, file), size)
        description = {"settings": trained.estimator.settings(), "labels": trained.labels, "aliases": trained.aliases}
        description |= {
            "colours": trained.colours,
            "encoder": self._encoders.patch_maker() if hasattr(trained.estimator, "encoder") else None,
        }
        put_bytes(self._objects(), folder + DESCRIPTION, json.dumps(description).encode())
