"""Models and their predictions."""

from sightword.schemas.base import Schema
from sightword.schemas.images import Label


class Prediction(Schema):
    path: str
    labels: list[Label]
    error: str | None = None


class Predictions(Schema):
    predictions: list[Prediction]


class Model(Schema):
    name: str
    version: int
    kind: str
    method: str
    active: bool


class Models(Schema):
    models: list[Model]
