"""Routes that take files in."""

import json
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter, ValidationError

from sightword.curation import relocation, viewing
from sightword.errors import Forbidden, Invalid
from sightword.ingestion import submission, uploads
from sightword.schemas import (
    ClientFile,
    IngestRequest,
    Job,
    NamesRequest,
    Ref,
    RelocateRequest,
    Relocation,
    Report,
    Wanted,
)
from sightword_services.gateway import spooling
from sightword_services.gateway.context import (
    COLLECTION,
    Backend,
    IdempotencyKey,
    Readable,
    RefInPath,
    Served,
    Writable,
    WritableJob,
    answer,
    answer_lines,
)

router = APIRouter(tags=["ingestion"])
_BINARY = {"type": "string", "format": "binary"}


def _body(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


def _form(**fields: dict[str, Any]) -> dict[str, Any]:
    properties = {"files": {"type": "array", "items": _BINARY, "minItems": 1}, **fields}
    return _body("multipart/form-data", {"type": "object", "required": ["files"], "properties": properties})


def _checked(field: str, kind: Any, value: object) -> Any:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise RequestValidationError([each | {"loc": (field, *each["loc"])} for each in error.errors()]) from None


async def _accept(
    backend: Backend, name: str, spool: spooling.Spool, refs: list[str], token: str | None, dataset: bool = False
) -> Response:
    refs = _checked("refs", list[Ref], refs)
    job = await run_in_threadpool(uploads.accept, backend.library, name, spool.uploads, refs, token, dataset)
    return await run_in_threadpool(backend.accepted, job)


@router.post(
    COLLECTION + "/images",
    response_model=Job,
    status_code=202,
    openapi_extra=_form(refs={"type": "array", "items": {"type": "string"}, "examples": [["listing-17"]]}),
)
async def upload(
    backend: Served, name: Writable, request: Request, dataset: bool = False, idempotency_key: IdempotencyKey = None
) -> Response:
    """Images, or zip and tar archives. `refs`, if given, has one value for each file, in the same order.

    With `dataset`, they can be examples for training and evaluation, and do not join the collection.
    """
    await run_in_threadpool(submission.check_backlog, backend.library, name, idempotency_key)
    async with spooling.multipart(request, backend.library.settings.max_request_files, "refs") as spool:
        return await _accept(backend, name, spool, spool.fields["refs"], idempotency_key, dataset)


@router.put(
    COLLECTION + "/refs/{ref:path}",
    response_model=Job,
    status_code=202,
    openapi_extra=_body("application/octet-stream", _BINARY),
)
async def put_ref(
    backend: Served, name: Writable, ref: RefInPath, request: Request, idempotency_key: IdempotencyKey = None
) -> Response:
    """The body is an image, which takes the place of any that had this ref."""
    await run_in_threadpool(submission.check_backlog, backend.library, name, idempotency_key)
    async with spooling.whole_body(request, ref) as spool:
        return await _accept(backend, name, spool, [ref], idempotency_key)


@router.post(COLLECTION + "/ingest", response_model=Job, status_code=202)
def ingest(backend: Served, name: Writable, request: IngestRequest, idempotency_key: IdempotencyKey = None) -> Response:
    """Ingest from buckets that the operator has allowed. A worker does the listing."""
    return backend.accepted(submission.submit(backend.library, name, request, backend.sender(), idempotency_key))


@router.post(COLLECTION + "/names", response_class=Response)
def known_names(backend: Served, name: Readable, request: NamesRequest) -> Response:
    """For the command line: the files that it has sent from a folder, as JSON Lines."""
    return answer_lines(viewing.known_names(backend.library, name, request))


@router.post("/v1/jobs/{id}/report", response_model=Wanted)
def report(backend: Served, job: WritableJob, news: Report) -> Response:
    """For the command line: offer files to a job that waits for uploads, and close it."""
    wanted = uploads.report(backend.library, job, news)
    if news.last:
        backend.dispatcher.wake()
    return answer(wanted)


@router.post("/v1/jobs/{id}/files", response_model=Wanted, openapi_extra=_form(details={"type": "string"}))
async def add_files(backend: Served, job: WritableJob, request: Request) -> Response:
    """For the command line: the files that a report was told to send. `details` is their offers, as JSON."""
    await run_in_threadpool(submission.check_backlog, backend.library)
    async with spooling.multipart(request, backend.library.settings.max_request_files, "details") as spool:
        try:
            details = json.loads("".join(spool.fields["details"]))
        except (ValueError, RecursionError):
            raise Invalid("The field `details` must hold JSON.") from None
        files = _checked("details", list[ClientFile], details)
        await run_in_threadpool(uploads.add_to_job, backend.library, job, spool.uploads, files)
    await run_in_threadpool(backend.dispatcher.wake)
    return answer(Wanted())


@router.post(COLLECTION + "/relocate", response_model=Relocation)
def relocate(backend: Served, name: Writable, request: RelocateRequest) -> Response:
    """For the command line: files of its host have new paths."""
    if not (request.host or backend.in_process):
        raise Forbidden("The paths of the server's own files can be changed only on the server.")
    return answer(relocation.relocate(backend.library, name, request))
