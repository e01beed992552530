"""Routes that read or reveal this machine's paths. They are never served over a network."""

from pathlib import Path

from fastapi import APIRouter, Response

from sightword.curation import diagnosis, relocation
from sightword.ingestion import submission
from sightword.schemas import Checks, FetchRequest, IngestRequest, Job, RelocateRequest, Relocation, Weights
from sightword_services.gateway.context import COLLECTION, CollectionName, Served, answer

router = APIRouter(tags=["local"])


@router.post(COLLECTION + "/ingest", response_model=Job, status_code=202)
def ingest(backend: Served, name: CollectionName, request: IngestRequest) -> Response:
    job = submission.submit(backend.library, name, request, backend.dispatcher.owner())
    backend.dispatcher.wake()
    return answer(job, 202, Location=f"/v1/jobs/{job.id}")


@router.post(COLLECTION + "/relocate", response_model=Relocation)
def relocate(backend: Served, name: CollectionName, request: RelocateRequest) -> Response:
    return answer(relocation.relocate(backend.library, name, request.old, request.new))


@router.post("/v1/weights", response_model=Weights)
def fetch_weights(backend: Served, request: FetchRequest) -> Response:
    encoders = backend.library.encoders
    if request.out:
        encoders.checkpoint().copy_to(Path(request.out), force=request.force)
    trial = encoders.trial(backend.library.settings.encoder)
    return answer(Weights(folder=request.out or str(encoders.checkpoint().folder), arithmetic=trial.arithmetic))


@router.get("/v1/doctor", response_model=Checks)
def doctor(backend: Served) -> Response:
    backend.dispatcher.refresh()
    return answer(Checks(checks=diagnosis.diagnose(backend.library)))
