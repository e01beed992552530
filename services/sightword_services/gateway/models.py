"""Routes that train, judge, apply and activate models."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Path, Response, UploadFile

from sightword.catalog.database import Row
from sightword.ingestion import prediction, submission
from sightword.schemas import (
    Backlog,
    DatasetQuery,
    DatasetRequest,
    Evaluation,
    Examples,
    Job,
    Lacking,
    Model,
    Models,
    Predictions,
    TrainRequest,
)
from sightword.training import activation, reports, requests
from sightword_services.gateway.context import (
    COLLECTION,
    Backend,
    IdempotencyKey,
    Readable,
    ReadableJob,
    Served,
    Writable,
    answer,
)

router = APIRouter(tags=["models"])
MODEL = COLLECTION + "/models/{model}"
Named = Annotated[str, Path(description="NAME, for the newest version, or NAME@VERSION.", examples=["default"])]
Format = Literal["json", "html"]


@router.get(COLLECTION + "/models", response_model=Models)
def list_models(backend: Served, name: Readable) -> Response:
    backend.dispatcher.refresh()
    return answer(Models(models=activation.listed(backend.library, name)))


@router.post(COLLECTION + "/models", response_model=Job, status_code=202)
def train(backend: Served, name: Writable, request: TrainRequest, idempotency_key: IdempotencyKey = None) -> Response:
    """Trains a new version, which the finished job names in `model`. It is not activated."""
    return backend.accepted(requests.train(backend.library, name, request, backend.sender(), idempotency_key))


@router.post(COLLECTION + "/training-check", status_code=204)
def check_training(backend: Served, name: Writable, request: TrainRequest) -> None:
    """Whether the name, the method and the settings would be accepted."""
    requests.check(backend.library, name, request)


@router.post(COLLECTION + "/dataset/lacking", response_model=Lacking)
def lacking(backend: Served, name: Writable, query: DatasetQuery) -> Response:
    """Which of these images have to be sent to the dataset before they can be examples."""
    return answer(Lacking(ids=requests.lacking(backend.library, name, query)))


@router.post(COLLECTION + "/dataset", response_model=Job, status_code=202)
def fill_dataset(backend: Served, name: Writable, request: DatasetRequest) -> Response:
    """For the command line: as an ingest, into the dataset."""
    return backend.accepted(submission.submit_dataset(backend.library, name, request, backend.sender()))


@router.get(MODEL, response_model=Model)
def get_model(backend: Served, name: Readable, model: Named) -> Response:
    return answer(activation.get(backend.library, name, model))


@router.delete(MODEL, response_model=Model)
def delete_model(backend: Served, name: Writable, model: Named) -> Response:
    return answer(activation.withdraw(backend.library, name, model, "deleted")[0])


@router.get(MODEL + "/backlog", response_model=Backlog)
def backlog(backend: Served, name: Readable, model: Named) -> Response:
    """What activating it would take."""
    return answer(activation.backlog(backend.library, name, model))


@router.post(MODEL + "/activate", response_model=Job, status_code=202)
def activate(backend: Served, name: Writable, model: Named) -> Response:
    """The version in service keeps serving until the job is done."""
    backend.dispatcher.refresh()
    return backend.accepted(activation.activate(backend.library, name, model, backend.sender()))


@router.post(MODEL + "/deactivate", response_model=Models)
def deactivate(backend: Served, name: Writable, model: Named) -> Response:
    return answer(Models(models=activation.withdraw(backend.library, name, model, "stored")))


@router.post(MODEL + "/evaluate", response_model=Job, status_code=202)
def evaluate(
    backend: Served, name: Writable, model: Named, request: Examples, idempotency_key: IdempotencyKey = None
) -> Response:
    return backend.accepted(requests.evaluate(backend.library, name, model, request, backend.sender(), idempotency_key))


def _report(backend: Backend, report: Evaluation, collection: Row, format: Format) -> Response:
    if format == "json":
        return answer(report)
    page = reports.page(backend.library, report, collection).encode(errors="backslashreplace")
    return Response(page, headers={"Content-Security-Policy": "sandbox"}, media_type="text/html")


@router.get(MODEL + "/evaluation", response_model=Evaluation)
def held_out_report(backend: Served, name: Readable, model: Named, format: Format = "json") -> Response:
    """The report on the images that training held out."""
    return _report(backend, *reports.of_model(backend.library, name, model), format)


@router.get("/v1/jobs/{id}/evaluation", response_model=Evaluation)
def job_report(backend: Served, job: ReadableJob, format: Format = "json") -> Response:
    return _report(backend, *reports.of_job(backend.library, job), format)


@router.post(MODEL + "/predict", response_model=Predictions)
def predict(
    backend: Served,
    name: Readable,
    model: Named,
    files: list[UploadFile],
    top: Annotated[int | None, Form(ge=1, le=500)] = None,
) -> Response:
    named = [(file.filename or "", file.file) for file in files]
    return answer(Predictions(predictions=prediction.predict(backend.library, name, model, named, top)))
