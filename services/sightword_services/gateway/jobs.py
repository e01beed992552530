"""Routes that follow and steer jobs."""

import time
from typing import Annotated

import anyio
from fastapi import APIRouter, Path, Query, Response
from fastapi.concurrency import run_in_threadpool

from sightword.ingestion import submission
from sightword.schemas import Job, JobPage
from sightword_services.gateway.context import COLLECTION, CollectionName, Served, answer

router = APIRouter(tags=["jobs"])
JobId = Annotated[str, Path(pattern=r"^[\w-]+$")]


@router.get("/v1/jobs/{id}", response_model=Job)
async def get_job(backend: Served, id: JobId, wait: Annotated[float, Query(ge=0, le=300)] = 0) -> Response:
    """With `wait`, answers as soon as the job has finished, or after that many seconds."""
    start = time.monotonic()
    await run_in_threadpool(backend.dispatcher.refresh)
    while (waited := time.monotonic() - start) < wait:
        if await run_in_threadpool(submission.is_finished, backend.library, id):
            break
        await anyio.sleep(min(wait - waited, 0.05 + waited / 50))
    return answer(await run_in_threadpool(submission.describe, backend.library, id))


@router.get(COLLECTION + "/jobs", response_model=JobPage)
def list_jobs(
    backend: Served,
    name: CollectionName,
    cursor: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    backend.dispatcher.refresh()
    return answer(submission.page(backend.library, name, cursor, limit))


@router.post("/v1/jobs/{id}/cancel", response_model=Job)
def cancel(backend: Served, id: JobId) -> Response:
    return answer(submission.cancel(backend.library, id))


@router.post("/v1/jobs/{id}/retry", response_model=Job, status_code=202)
def retry(backend: Served, id: JobId) -> Response:
    backend.dispatcher.refresh()
    job = submission.retry(backend.library, id, backend.dispatcher.owner())
    backend.dispatcher.wake()
    return answer(job, 202, Location=f"/v1/jobs/{job.id}")
