"""Routes that follow and steer jobs."""

import time
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from sightword.ingestion import progress, submission
from sightword.schemas import FilePage, Job, JobPage
from sightword_services.gateway.context import (
    COLLECTION,
    Limit,
    Readable,
    ReadableJob,
    RowCursor,
    Served,
    WritableJob,
    answer,
)

router = APIRouter(tags=["jobs"])


@router.get("/v1/jobs/{id}", response_model=Job)
async def get_job(backend: Served, job: ReadableJob, wait: Annotated[float, Query(ge=0)] = 0) -> Response:
    """With `wait`, answers as soon as the job has finished, or after that many seconds, at most 300."""
    start, wait = time.monotonic(), min(wait, 300)
    await run_in_threadpool(backend.dispatcher.refresh)
    while (waited := time.monotonic() - start) < wait and not backend.stopping.is_set():
        left = await run_in_threadpool(progress.files_left, backend.library, job)
        if left is None:
            break
        # Look often only when the end may be near: each look takes time from the workers beside us.
        await anyio.sleep(min(wait - waited, 0.015 + waited / 30 + left / 1000, 0.5))
    return answer(await run_in_threadpool(progress.describe, backend.library, job))


@router.get("/v1/jobs/{id}/files", response_model=FilePage)
def list_files(
    backend: Served,
    job: ReadableJob,
    outcome: Literal["done", "duplicate", "skipped", "failed"] | None = None,
    cursor: RowCursor = None,
    limit: Limit = 100,
) -> Response:
    """What became of each file, with its ref and its image's id."""
    return answer(progress.files(backend.library, job, cursor, limit, outcome))


@router.get(COLLECTION + "/jobs", response_model=JobPage)
def list_jobs(backend: Served, name: Readable, cursor: RowCursor = None, limit: Limit = 100) -> Response:
    backend.dispatcher.refresh()
    return answer(progress.page(backend.library, name, cursor, limit))


@router.post("/v1/jobs/{id}/cancel", response_model=Job)
def cancel(backend: Served, job: WritableJob) -> Response:
    submission.cancel(backend.library, job)
    return answer(progress.describe(backend.library, job))


@router.post("/v1/jobs/{id}/retry", response_model=Job, status_code=202)
def retry(backend: Served, job: WritableJob) -> Response:
    """Takes up the files that failed or were never finished."""
    backend.dispatcher.refresh()
    submission.retry(backend.library, job, backend.sender())
    return backend.accepted(job)
