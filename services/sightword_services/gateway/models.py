"""Routes that list and apply models."""

from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile

from sightword.ingestion import prediction
from sightword.schemas import Models, Predictions
from sightword_services.gateway.context import COLLECTION, Readable, Served, answer

router = APIRouter(prefix=COLLECTION, tags=["models"])


@router.get("/models", response_model=Models)
def list_models(backend: Served, name: Readable) -> Response:
    return answer(Models(models=prediction.available(backend.library, name)))


@router.post("/models/{model}/predict", response_model=Predictions)
def predict(
    backend: Served,
    name: Readable,
    model: str,
    files: list[UploadFile],
    top: Annotated[int | None, Form(ge=1, le=500)] = None,
) -> Response:
    named = [(file.filename or "", file.file) for file in files]
    return answer(Predictions(predictions=prediction.predict(backend.library, name, model, named, top)))
